import { type Fragment, identifier, type SqlDatabase, sql } from '@red/core';
import { join, raw } from '@red/core/internal';
import { securedTable } from '../../model/table/secured-table.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import type { SecuredSource } from '../secured/secured-source.js';
import { relationsOf } from '../sql/relations.js';
import { technicalColumns } from '../table-views/view-columns.js';
import { securedComputed } from './computed-functions.js';
import { joinParents, readsShards } from './parent-joins.js';

interface TableSource extends SecuredSource {
  readonly columns: readonly (SecuredSource['columns'][number] & { exposeAs: string; hidden: boolean })[];
}

/**
 * A table as the source of a secured query. It reads PSA and not PSB, because a grant may filter on a column that PSB
 * hides. `frame` says which versions the query shows, and with which of RED's columns.
 */
export function securedSource(
  db: SqlDatabase,
  table: StoredTable,
  tables: readonly StoredTable[],
  frame: Pick<SecuredSource, 'technical' | 'where'>,
): TableSource {
  const { relation, columns, filters } = securedTable(table, tables);
  const onShards = readsShards(table, tables);
  const found = filters.map((filter, position) => joinParents(db, filter, position, onShards));
  const computed = securedComputed(db, table, tables);
  const publicKey = columns
    .filter((column) => column.inKey && !column.protected)
    .map(({ exposeAs }) => exposeAs);
  return {
    ...frame,
    relation,
    columns: columns.map((column, position) => {
      const expression = computed[position - table.columns.length]?.expression;
      return { ...column, expression: expression ?? identifier('v', column.name), mayFail: !!expression };
    }),
    filters: found,
    subject: { table: table.name, bsk: raw('v.bsk') },
    publicColumns: table.keyIsPublic ? ['bsk', ...publicKey] : [],
    readsShards: onShards,
    hasJoins: filters.some(({ hops }) => hops.length > 0),
    rows(rights) {
      const joins = found.flatMap((filter) => filter.joins.map((joinWith) => joinWith(rights)));
      return join([sql`${relationsOf(db, table).versions} v`, ...joins], ' ');
    },
  };
}

/** The source behind `readAs`: `bsk`, the domain and the stored columns of the versions `v` that meet a condition. */
export function readAsSource(
  db: SqlDatabase,
  table: StoredTable,
  tables: readonly StoredTable[],
  condition: Fragment,
  moreTechnical?: string,
): SecuredSource {
  const technical = technicalColumns(
    table,
    'v',
    moreTechnical ? `bsk bdomain ${moreTechnical}` : 'bsk bdomain',
  );
  const source = securedSource(db, table, tables, { technical, where: () => condition });
  return { ...source, columns: source.columns.slice(0, table.columns.length) };
}
