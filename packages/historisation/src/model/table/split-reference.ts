import type { Table } from '@red/core';
import type { ParseError } from '@red/core/internal';

/**
 * A partial statement must name all columns of a reference or none, besides those of the key. With only some, an
 * erasure could not tell whose key it holds. This gives those that it lacks.
 */
export function lackingInReferences(
  { references, key }: Table,
  named: readonly string[],
): (ParseError & { column: string })[] {
  return references.flatMap(({ name, columns }) => {
    const own = columns.filter((column) => !key.includes(column));
    const lacking = own.filter((column) => !named.includes(column));
    const reason = `is missing; give all columns of the reference "${name}", or none`;
    return lacking.length < own.length
      ? lacking.map((column) => ({ column, code: 'MISSING_FIELD', reason }))
      : [];
  });
}
