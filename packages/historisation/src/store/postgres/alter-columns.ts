import { type Fragment, identifier, type SqlDatabase, sql } from '@red/core';
import { codecs, join, raw } from '@red/core/internal';
import { retypedColumns } from '../../model/table/retyped-columns.js';
import type { StoredColumn } from '../../model/table/stored-table.js';
import { relationsOf } from '../../views/sql/relations.js';
import { startOfDay } from '../../views/sql/time-zones.js';
import type { DefinitionChange } from '../ports/catalog.js';
import { declaration } from './table-statements.js';

/** Drops, renames, retypes and adds columns, both in the versions and in the stored statements. */
export function alterColumns(
  db: SqlDatabase,
  { previous, next, origins }: Omit<DefinitionChange, 'newLinks'>,
): Fragment[] {
  const earlier = previous?.columns ?? [];
  const dropped = earlier.filter((_, position) => !origins.includes(position));
  const retyped = retypedColumns(previous, next, origins).map(({ column }) => column);
  const changes = [
    ...dropped.map(({ name }) => sql`drop column ${identifier(name)}`),
    ...next.columns.flatMap((column, position) =>
      columnChanges(earlier[origins[position] as number], column),
    ),
  ];
  // Each statement that changes a type rewrites the table, so one statement changes them all.
  const types = next.columns.flatMap((column, position) => {
    const before = earlier[origins[position] as number];
    return before && before.type !== column.type
      ? typeChange(column, next.timeZone, retyped.includes(column))
      : [];
  });
  if (types.length > 0) changes.push(join(types));
  const { versions, storedStatements } = relationsOf(db, next);
  return [versions, storedStatements].flatMap((relation) =>
    changes.map((change) => sql`alter table ${relation} ${change}`),
  );
}

function columnChanges(before: StoredColumn | undefined, column: StoredColumn): Fragment[] {
  if (!before) return [sql`add column ${declaration(column)}`];
  if (before.name === column.name) return [];
  return [sql`rename column ${identifier(before.name)} to ${identifier(column.name)}`];
}

/** The values that are left in a retyped column have the same text in both types. See `retypeHistory`. */
function typeChange(column: StoredColumn, timeZone: string, isRetyped: boolean): Fragment {
  const [name, type] = [identifier(column.name), raw(codecs[column.type].sqlType)];
  const widened = column.type === 'timestamp' ? startOfDay(name, timeZone) : name;
  return sql`alter column ${name} type ${type} using ${isRetyped ? sql`${name}::text::${type}` : widened}`;
}
