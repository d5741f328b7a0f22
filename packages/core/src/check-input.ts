import { z } from 'zod';
import { isDate } from './across-realms.js';
import type { ErrorCode } from './error-code.js';
import { RedError } from './red-error.js';
import { type Advice, advise, joinAdvice } from './remedies/advice.js';
import type { Remedy } from './remedies/remedy.js';

/** Checks what a caller passed against a schema, and reports each problem with its path. */
export function checkInput<Schema extends z.ZodType>(
  schema: Schema,
  input: unknown,
  subject: string,
  code: ErrorCode = 'INVALID_OPTIONS',
): z.output<Schema> {
  // Most schemas are used once or twice, which is faster than compiling them.
  const result = schema.safeParse(input, { jitless: true });
  if (result.success) return result.data;
  const problems = joinAdvice(result.error.issues.map(describeIssue), '; ');
  throw new RedError(code, advise`${subject}: ${problems}. Nothing was changed.`);
}

function describeIssue(issue: z.ZodError['issues'][number]): Remedy | string {
  if (issue.path.length > 0) return { kind: 'fixOption', name: issue.path.join('.'), problem: issue.message };
  return issue.code === 'unrecognized_keys' ? { kind: 'removeOptions', names: issue.keys } : issue.message;
}

/** For a problem with a call that no schema can see. */
export function invalidOptions(problem: string | Advice): RedError {
  return new RedError('INVALID_OPTIONS', advise`${problem}. Nothing was changed.`);
}

/** A valid `Date`, of any realm. */
export const dateOption = z.custom<Date>(
  (given) => isDate(given) && !Number.isNaN(given.getTime()),
  'expected a valid Date',
);

export const signalOption = z.instanceof(AbortSignal).optional();

/** Unlike `z.function()`, it returns the caller's function without wrapping it. */
export const callbackOption = z
  .custom<never>((given) => typeof given === 'function', 'expected a function')
  .optional();
