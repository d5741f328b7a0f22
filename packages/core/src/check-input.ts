import type { z } from 'zod';
import { RedError } from './red-error.js';

/** Checks what a caller passed against a schema, and reports each problem with its path. */
export function checkInput<Schema extends z.ZodType>(
  schema: Schema,
  input: unknown,
  subject: string,
  code: string = 'INVALID_OPTIONS',
): z.output<Schema> {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  const problems = result.error.issues.map(({ path, message }) =>
    path.length > 0 ? `${path.join('.')}: ${message}` : message,
  );
  throw new RedError(code, `${subject}: ${problems.join('; ')}. Nothing was changed.`);
}

/** For a problem with a call that no schema can see. */
export function invalidOptions(problem: string): RedError {
  return new RedError('INVALID_OPTIONS', `${problem}. Nothing was changed.`);
}
