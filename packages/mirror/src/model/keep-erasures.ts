import { referencesOf } from '@red/connectors/internal';
import type { Column, Table, ValueType } from '@red/core';
import type { TableSummary } from '@red/historisation/internal';
import { blocked } from './mirror-errors.js';
import { labelOf, type SourceTable } from './source-table.js';

/**
 * A new history of the same rows refers to the former one by its key, so that erasures there reach it. Erasure only
 * takes personal columns from a row that refers to somebody, so all count as that where none is declared.
 */
export function withErasures(table: Table, former: TableSummary | undefined, source: SourceTable): Table {
  if (!former) return table;
  const { name, key, columns } = former.table;
  const hasPersonal = columns.some(({ personal }) => personal);
  if (!former.hasErased && !hasPersonal) return table;
  const typeIn = (list: readonly Column[], part: string): ValueType | undefined =>
    list.find((column) => column.name === part)?.type;
  const foreignKey = { name: 'former_key', columns: key.map((_, place) => place) };
  const [reference] = referencesOf(
    [foreignKey],
    (place) => table.columns.find((column) => column.name === key[place]),
    () => ({ name, keyTypes: key.map((part) => typeIn(columns, part) as ValueType) }),
  );
  if (!reference && !former.hasErased) return table;
  if (!reference)
    throw blocked(
      `People have been erased from table "${name}", and ${labelOf(source)} lacks its key (${key.join(', ')}), so a new history would bring them back. ` +
        `Exclude the table. Or delete them in the source, drop "${name}" with dropTable, and start the mirror again`,
    );
  return {
    ...table,
    columns: table.columns.map((column) => ({
      ...column,
      personal: column.personal || (!hasPersonal && !table.key.includes(column.name)),
    })),
    references: [...table.references, reference],
  };
}
