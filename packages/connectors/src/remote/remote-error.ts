import { type ErrorCode, RedError } from '@red/core';
import { type Advice, advise } from '@red/core/internal';

/** It has no cause, because a client's own error can hold a password, a statement or a row. */
export function remoteError(
  code: ErrorCode,
  subject: string,
  problem: string,
  advice: string | Advice,
  details: Readonly<Record<string, unknown>> = {},
): RedError {
  return new RedError(code, advise`${subject}: ${problem}. Nothing was loaded. ${advice}.`, { details });
}

/** For a client's error. Pass a `reason` only where it can quote neither a row nor a credential. */
export function readFailure(subject: string, code: unknown, reason?: string): RedError {
  const sourceCode = /^\w{1,60}$/.test(String(code ?? '')) ? String(code) : 'unknown';
  return remoteError(
    'SOURCE_FAILED',
    subject,
    `reading failed with the code ${sourceCode}${reason ? ` (${reason})` : ''}`,
    "Check the server, the login and the source's options, and run the load again",
    { sourceCode },
  );
}
