import { limits } from '../limits.js';
import { RedError } from '../red-error.js';
import { isStorable } from '../values/is-storable.js';

/** Says why Postgres cannot store this name exactly, if it cannot. `spare` bytes are left free for a suffix. */
export function identifierProblem(name: string, spare: number = 0): string | undefined {
  if (name === '') return 'is empty';
  if (!isStorable(name)) return 'holds a character that Postgres cannot store';
  const maxBytes = limits.identifierBytes - spare;
  return Buffer.byteLength(name) > maxBytes ? `is longer than ${maxBytes} bytes` : undefined;
}

export function quoteIdentifier(name: string): string {
  const problem = identifierProblem(name);
  if (problem)
    throw new RedError('INVALID_NAME', `The name ${JSON.stringify(name)} ${problem}. Choose another.`);
  return `"${name.replaceAll('"', '""')}"`;
}

export function quoteLiteral(value: string | null): string {
  if (value === null) return 'null';
  if (value.includes('\0')) throw new RedError('INVALID_VALUE', 'Postgres cannot store a NUL character.');
  const quoted = `'${value.replaceAll("'", "''")}'`;
  // An escape string reads the same whatever standard_conforming_strings says.
  return value.includes('\\') ? `E${quoted.replaceAll('\\', '\\\\')}` : quoted;
}
