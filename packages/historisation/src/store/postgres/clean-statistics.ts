import { type Column, type Fragment, identifier, type SqlTransaction, sql } from '@red/core';
import { codecs, decodeFields, raw } from '@red/core/internal';
import type { StoredTable } from '../../model/table/stored-table.js';
import { purgeStatistics } from './purge-statistics.js';
import { awaitSampling, hasOtherStatistics, idOf, quotingColumns } from './statistics/statistics-sql.js';
import { relationsWithColumns } from './table-statements.js';

/** Fills every column of RED's own that cannot be NULL. */
const blankRow = {
  ...Object.fromEntries(['bsk', 'parent_bsk', 'opened_run', 'stated_run'].map((name) => [name, 0])),
  ...Object.fromEntries(
    ['tdate_from', 'tdate_to', 'bdate_from', 'bdate_to', 'stated_date'].map((name) => [name, '2000-01-01']),
  ),
  bdomain: '',
  ht_reference: '',
  stated_kind: 'silent',
};

/**
 * Purges the statistics of a table's history. ANALYZE is slow. So if the removed rows are known, it runs only for the
 * columns whose statistics have a value that was in those rows and is in no other.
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

/** The columns that need ANALYZE. Gives nothing if somebody has added statistics of their own, which cannot be checked. */
async function staleColumns(
  tx: SqlTransaction,
  table: StoredTable,
  relation: Fragment,
  removed: readonly (string | null)[][],
): Promise<string[] | undefined> {
  awaitSampling(tx, relation);
  const names = table.columns.map(({ name }) => name);
  const quoting = sql`select attname, quotes from (${quotingColumns(idOf(relation))}) quoting`;
  const [others, quoted] = await Promise.all([
    tx.query(sql`select where ${hasOtherStatistics(relation)}`),
    tx.query<{ attname: string; quotes: string }>(sql`${quoting} where attname = any(${names}::name[])`),
  ]);
  if (others.length > 0) return undefined;
  const stale: string[] = [];
  for (const { attname, quotes } of quoted) {
    const position = names.indexOf(attname);
    const column = table.columns[position] as Column;
    const identify = (text: string): string => identityOf(column, text);
    const values = new Set(removed.flatMap((fields) => fields[position] ?? []).map(identify));
    const suspects = (JSON.parse(quotes) as string[]).filter((quote) => values.has(identify(quote)));
    if (suspects.length === 0) continue;
    // Only the first rows count. A common value is among them, and for a rare one ANALYZE is faster than a search.
    const [row] = await tx.query(sql`
      select bool_and(exists (select from (select ${identifier(attname)} as held from ${relation} limit 20000) as first
                              where held = value::${raw(codecs[column.type].sqlType)})) as present
      from unnest(${suspects}::text[]) as value`);
    if (row?.present !== 't') stale.push(attname);
  }
  return stale;
}

function identityOf({ type }: Column, text: string): string {
  const { parse, identity } = codecs[type];
  const stored = parse(text, { decimalMark: '.' });
  return typeof stored === 'string' ? (identity?.(stored) ?? stored) : text;
}
