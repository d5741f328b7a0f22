import { type Fragment, identifier, type SqlDatabase, sql } from '@red/core';
import { codecs, raw } from '@red/core/internal';
import type { StoredColumn } from '../../model/table/stored-table.js';
import { relationsOf } from '../../views/sql/relations.js';
import { startOfDay } from '../../views/sql/time-zones.js';
import type { DefinitionChange } from '../ports/catalog.js';
import { declaration } from './table-statements.js';

/** Drops, renames, widens and adds columns, both in the versions and in the stored statements. */
export function alterColumns(
  db: SqlDatabase,
  { previous, next, origins }: Omit<DefinitionChange, 'newLinks'>,
): Fragment[] {
  const earlier = previous?.columns ?? [];
  const dropped = earlier.filter((_, position) => !origins.includes(position));
  const changes = [
    ...dropped.map(({ name }) => sql`drop column ${identifier(name)}`),
    ...next.columns.flatMap((column, position) =>
      columnChanges(earlier[origins[position] as number], column, next.timeZone),
    ),
  ];
  const { versions, storedStatements } = relationsOf(db, next);
  return [versions, storedStatements].flatMap((relation) =>
    changes.map((change) => sql`alter table ${relation} ${change}`),
  );
}

function columnChanges(before: StoredColumn | undefined, column: StoredColumn, timeZone: string): Fragment[] {
  if (!before) return [sql`add column ${declaration(column)}`];
  const name = identifier(column.name);
  const changes =
    before.name === column.name ? [] : [sql`rename column ${identifier(before.name)} to ${name}`];
  if (before.type === column.type) return changes;
  const value = column.type === 'timestamp' ? startOfDay(name, timeZone) : name;
  return [...changes, sql`alter column ${name} type ${raw(codecs[column.type].sqlType)} using ${value}`];
}
