import { type Column, type Fragment, identifier, type SqlTransaction, sql } from '@red/core';
import { codecs, decodeFields, raw } from '@red/core/internal';
import type { StoredTable } from '../../model/table/stored-table.js';
import {
  awaitSampling,
  hasOtherStatistics,
  idOf,
  purgeStatistics,
  quotingColumns,
} from './purge-statistics.js';
import { relationsWithColumns } from './table-statements.js';

/** Fills every column of RED's own that cannot be NULL. */
const blankRow = {
  ...{
    bsk: 0,
    parent_bsk: 0,
    opened_run: 0,
    stated_run: 0,
    bdomain: '',
    ht_reference: '',
    stated_kind: 'silent',
  },
  ...Object.fromEntries(
    ['tdate_from', 'tdate_to', 'bdate_from', 'bdate_to', 'stated_date'].map((name) => [name, '2000-01-01']),
  ),
};

/**
 * Purges the statistics of a table's history. Taking a new sample is slow, so where the removed rows are known, it is
 * done only for columns that quote a value which those had and no other row has.
 */
export async function cleanStatistics(
  tx: SqlTransaction,
  table: StoredTable,
  removedRows: readonly string[] | undefined,
): Promise<void> {
  const removed = table.distributed ? undefined : removedRows?.map(decodeFields);
  for (const relation of relationsWithColumns(tx.db, table)) {
    const columns = removed && (await staleColumns(tx, table, relation, removed));
    if (columns?.length !== 0) await purgeStatistics(tx, relation, { blankRow, columns: columns ?? [] });
  }
}

/** Nothing where that cannot be told, because somebody has added statistics of their own. */
async function staleColumns(
  tx: SqlTransaction,
  table: StoredTable,
  relation: Fragment,
  removed: readonly (string | null)[][],
): Promise<string[] | undefined> {
  awaitSampling(tx, relation);
  const names = table.columns.map(({ name }) => name);
  const [others, quoted] = await Promise.all([
    tx.query(sql`select where ${hasOtherStatistics(relation)}`),
    tx.query<{ attname: string; quotes: string }>(
      sql`select attname, quotes from (${quotingColumns(idOf(relation))}) quoting where attname = any(${names}::name[])`,
    ),
  ]);
  if (others.length > 0) return undefined;
  const stale: string[] = [];
  for (const { attname, quotes } of quoted) {
    const position = names.indexOf(attname);
    const column = table.columns[position] as Column;
    const values = new Set(
      removed.flatMap((fields) => fields[position] ?? []).map((v) => identityOf(column, v)),
    );
    const suspects = (JSON.parse(quotes) as string[]).filter((quote) =>
      values.has(identityOf(column, quote)),
    );
    if (suspects.length > 0 && (await lacksAny(tx, relation, column, suspects))) stale.push(attname);
  }
  return stale;
}

function identityOf({ type }: Column, text: string): string {
  const { parse, identity } = codecs[type];
  const stored = parse(text, { decimalMark: '.' });
  return typeof stored === 'string' ? (identity?.(stored) ?? stored) : text;
}

/** Looks at the table's first rows only: a common value is among them, and for a rare one a sample is quicker. */
async function lacksAny(
  tx: SqlTransaction,
  relation: Fragment,
  column: Column,
  values: string[],
): Promise<boolean> {
  const [row] = await tx.query(sql`
    select bool_and(exists (select from (select ${identifier(column.name)} as held from ${relation} limit 20000) as first
                            where held = value::${raw(codecs[column.type].sqlType)})) as present
    from unnest(${values}::text[]) as value`);
  return row?.present !== 't';
}
