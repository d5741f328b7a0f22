import type { Table } from '@red/core';
import type { Target } from '../model/mirror-record.js';
import type { SourceColumn } from '../model/source-table.js';
import type { Field } from '../source/read-rows.js';
import { converterOf } from '../source/source-values.js';
import type { MirroredTable, MirrorRun } from './mirror-run.js';

/** How these columns of a source table fill the table that they go to. Its other columns, the `blanks`, are NULL. */
export function tableFields(
  { definitions, server }: MirrorRun,
  target: Target,
  columns: readonly SourceColumn[],
): { table: Table; fields: Field[]; blanks: string[] } {
  const { table, stored } = definitions.get(target.name) as MirroredTable;
  const names = new Map(stored.columns.map(({ id, name }) => [id, name]));
  const fields = columns.flatMap((column) => {
    const name = names.get(target.columns[column.number] ?? '');
    return name === undefined ? [] : { name, column, convert: converterOf(column, server.moneyScale) };
  });
  const filled = new Set(fields.map(({ name }) => name));
  const blanks = table.columns
    .filter(({ name, retired }) => !retired && !filled.has(name))
    .map(({ name }) => name);
  return { table, fields, blanks };
}
