import { RedError, type Table } from '@red/core';

/** Catches a bare definition, or a name, where the result of `defineTable` belongs. */
export function checkTable(table: Table): void {
  if (Array.isArray(table?.columns)) return;
  throw new RedError(
    'INVALID_DEFINITION',
    'Pass the table as defineTable() returns it. Nothing was changed.',
  );
}
