import { RedError, type RemedyWording, reword } from '@red/core';
import { type Advice, isError, sqlStateOf } from '@red/core/internal';
import { type ExitCode, exitCodes } from '../exit-codes.js';

const codes: readonly (readonly [RegExp, ExitCode])[] = [
  [/^CANCELLED$/, exitCodes.cancelled],
  [/^DELIVERY_(?:HELD|CHANGED)$/, exitCodes.attention],
  [/^(?:CONNECTION_FAILED|FOLDER_LOCKED|MIRROR_RUNNING)$/, exitCodes.unavailable],
  [/^INVALID_(?:OPTIONS|DEFINITION|CONFIG|GRANT)$|_NOT_FOUND$|^CONFIRMATION_NEEDED$/, exitCodes.usage],
];

/** The server refuses the login, has no such database, or has no connection to spare. */
const refusedConnection = /^(?:28|3D|53300)/;

export function usageError(problem: string | Advice): RedError {
  return new RedError('INVALID_OPTIONS', problem);
}

/** The message and exit code for an error. Only an error that RED did not expect gets a stack trace. */
export function explainError(error: unknown, wording: RemedyWording): [message: string, ExitCode] {
  if (error instanceof RedError) {
    const exitCode = refusedConnection.test(sqlStateOf(error) ?? '')
      ? exitCodes.unavailable
      : (codes.find(([pattern]) => pattern.test(error.code))?.[1] ?? exitCodes.failed);
    return [`error ${error.code}: ${reword(error, wording)}`, exitCode];
  }
  // An error of the operating system, such as a full disk or a folder that cannot be written.
  if (isError(error) && 'syscall' in error) return [`error ${error.message}`, exitCodes.failed];
  const trace = isError(error) ? error.stack : String(error);
  return [`RED met an error that it did not expect. Please report it.\n${trace}`, exitCodes.bug];
}
