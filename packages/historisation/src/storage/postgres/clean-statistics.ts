import {
  type Column,
  codecs,
  decodeFields,
  type Fragment,
  hasCitus,
  identifier,
  join,
  raw,
  type SqlTransaction,
  sql,
  withLiterals,
} from '@red/core';
import type { StoredTable } from '../../definition/stored-table.js';
import { isAmong } from './relations.js';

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
 * Statistics quote sampled values. Taking a new sample is slow, so it is done only where they quote a value that the
 * removed rows had and no other row has, or where somebody has added statistics of their own.
 */
export async function cleanStatistics(
  tx: SqlTransaction,
  table: StoredTable,
  relations: readonly Fragment[],
  removedRows: readonly string[],
): Promise<void> {
  if (table.distributed && (await hasCitus(tx))) return analyseShards(tx, relations);
  const removed = removedRows.map(decodeFields);
  // An ANALYZE that is under way has sampled the removed rows, and must end first.
  tx.script(sql`lock table ${join(relations)} in share update exclusive mode`);
  const quoted = await tx.query<{ place: string; attname: string | null; quotes: string }>(sql`
    with given as (
      select place, c.oid, c.relname from unnest(${relations.map(withLiterals)}::regclass[]) with ordinality as r (id, place)
      join pg_class c on c.oid = r.id
    )
    select place, attname, to_json(most_common_vals::text::text[] || histogram_bounds::text::text[]) as quotes
    from given, lateral (select * from pg_stats where schemaname = ${tx.db.schema('psa')} and tablename = relname
                           and attname = any(${table.columns.map(({ name }) => name)}::name[]) offset 0) as stats
    union all
    select place, null, null from given
    where exists (select from pg_index where indrelid = oid and indexprs is not null)
       or exists (select from pg_statistic_ext where stxrelid = given.oid)`);

  for (const [index, relation] of relations.entries()) {
    const own = quoted.filter(({ place }) => Number(place) === index + 1);
    const stale: string[] = [];
    for (const [position, column] of table.columns.entries()) {
      const quotes: string[] = JSON.parse(own.find(({ attname }) => attname === column.name)?.quotes ?? '[]');
      if (quotes.length === 0) continue;
      const values = new Set(
        removed.flatMap((fields) => fields[position] ?? []).map((v) => identityOf(column, v)),
      );
      const suspects = quotes.filter((quote) => values.has(identityOf(column, quote)));
      if (suspects.length > 0 && (await lacksAny(tx, relation, column, suspects))) stale.push(column.name);
    }
    if (own.some(({ attname }) => attname === null)) await analyse(tx, relation, []);
    else if (stale.length > 0) await analyse(tx, relation, stale);
  }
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

/** ANALYZE leaves the statistics of an empty table as they are, so that gets a blank row meanwhile. No `columns` are all. */
function analyse(tx: SqlTransaction, relation: Fragment, columns: readonly string[]): Promise<void> {
  return tx.script(sql`
    insert into ${relation} select * from json_populate_record(null::${relation}, ${JSON.stringify(blankRow)});
    select ${tx.db.name('adm', 'renew_statistics')}(${withLiterals(relation)}::regclass, ${columns}::name[]);
    delete from ${relation} where bsk = 0`);
}

/**
 * Each shard has statistics of its own, which the coordinator can neither read nor lock. So all take a new sample, and
 * each gets a blank row meanwhile, under a negative `bsk` that belongs to it.
 */
async function analyseShards(tx: SqlTransaction, relations: readonly Fragment[]): Promise<void> {
  for (const relation of relations) {
    const id = sql`${withLiterals(relation)}::regclass`;
    const blanks = await tx.query(sql`
      select max(bsk) as bsk
      from generate_series(-100 * (select count(*) from pg_dist_shard where logicalrelid = ${id}), -1) bsk
      group by get_shard_id_for_distribution_column(${id}, bsk)`);
    const keys = blanks.map(({ bsk }) => Number(bsk));
    const rows = JSON.stringify(keys.map((bsk) => ({ ...blankRow, bsk })));
    await tx.script(sql`
      insert into ${relation} select * from json_populate_recordset(null::${relation}, ${rows});
      analyze ${relation};
      delete from ${relation} where ${isAmong(keys)}`);
  }
}
