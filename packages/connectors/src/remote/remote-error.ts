import { type ErrorCode, RedError } from '@red/core';
import { type Advice, advise } from '@red/core/internal';

/** The error has no `cause`, because a client's own error can hold a password, a statement or a row. */
export function remoteError(
  code: ErrorCode,
  label: string,
  problem: string,
  advice: string | Advice,
  details: Readonly<Record<string, unknown>> = {},
): RedError {
  return new RedError(code, advise`${label}: ${problem}. Nothing was loaded. ${advice}.`, { details });
}

/** Replaces a client's error. Pass a `reason` only if it can quote neither a row nor a credential. */
export function readFailure(label: string, code: unknown, reason?: string): RedError {
  const sourceCode = /^\w{1,60}$/.test(String(code ?? '')) ? String(code) : 'unknown';
  const problem = `reading failed with the code ${sourceCode}${reason ? ` (${reason})` : ''}`;
  const advice = "Check the server, the login and the source's options, and run the load again";
  return remoteError('SOURCE_FAILED', label, problem, advice, { sourceCode });
}

export function invalidCursorColumn(label: string, column: string): RedError {
  const problem = `"${column}" is not among the columns read, or holds neither times nor numbers`;
  return remoteError('INVALID_CURSOR', label, problem, 'Name another cursor column');
}
