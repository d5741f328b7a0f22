import type { SqlTransaction } from '../database/database.js';
import { tableSuffixes } from '../definition/reserved-names.js';
import { hasCitus, viewPlacement } from '../sql/citus.js';
import { type Fragment, raw, sql, withLiterals } from '../sql/fragment.js';
import { findPostgis } from '../sql/use-postgis.js';
import { attempt, problemOfAttempt } from './attempt.js';
import { problemOnShards } from './problem-on-shards.js';
import { isShielded, type MartReads, type StoredMart } from './stored-mart.js';
import { unpinnedFunctions } from './unpinned-functions.js';

/** A column of a relation that a mart reads. `layer` is unset outside the warehouse's PSA, PSB and APB. */
interface ColumnRead {
  readonly layer: 'psa' | 'psb' | 'apb' | undefined;
  /** The table or the mart, or else the qualified name. */
  readonly source: string;
  readonly column: string | null;
}

export interface MartProbe {
  /** With the names that `pg_type` has for their types. */
  readonly columns: readonly { readonly name: string; readonly typeName: string }[];
  readonly columnsRead: readonly ColumnRead[];
  readonly reads: MartReads;
}

/** The line end closes a comment at the end of the SQL. */
export function fromMartSql(text: string): Fragment {
  return raw(`from (${text}\n) m`);
}

/** Asks Postgres what a mart's SQL gives and reads, without running it. Gives the reason if it is not valid. */
export async function probeMart(
  tx: SqlTransaction,
  mart: Pick<StoredMart, 'sql' | 'materialised' | 'inline'>,
): Promise<MartProbe | string> {
  const { db } = tx;
  const probe = db.name('adm', 'mart_probe');
  await findPostgis(tx);
  const placed = await viewPlacement(tx);
  const create = sql`create view ${probe} as select m.* ${fromMartSql(mart.sql)}`;
  await tx.script(placed(probe, attempt(create)));
  const invalid = await problemOfAttempt(tx);
  if (invalid) return invalid;

  const columns = await tx.query<{ name: string; typeName: string }>(sql`
    select attname as name, typname as "typeName" from pg_attribute join pg_type t on t.oid = atttypid
    where attrelid = ${withLiterals(probe)}::regclass and attnum > 0 order by attnum`);
  const layers = new Map((['psa', 'psb', 'apb'] as const).map((layer) => [db.schema(layer), layer]));
  const ours = sql`n.nspname = any(${[...layers.keys()]}::name[])`;
  // The search goes on through views of others, down to tables or to the warehouse's own relations.
  const found = await tx.query<{ schema: string; name: string; column: string | null }>(sql`
    with recursive used (relation, number) as (
      select ${withLiterals(probe)}::regclass::oid, 0
      union
      select d.refobjid, d.refobjsubid
      from used
      join pg_class c on c.oid = used.relation and c.relkind = 'v'
      join pg_namespace n on n.oid = c.relnamespace and not ${ours}
      join pg_rewrite rule on rule.ev_class = c.oid
      join pg_depend d on d.classid = 'pg_rewrite'::regclass and d.objid = rule.oid
                      and d.refclassid = 'pg_class'::regclass
    )
    select n.nspname as schema, c.relname as name, a.attname as "column"
    from used
    join pg_class c on c.oid = used.relation
    join pg_namespace n on n.oid = c.relnamespace
    left join pg_attribute a on (a.attrelid, a.attnum) = (c.oid, used.number)
    where ${ours} or c.relkind <> 'v'
    order by 1, 2, 3`);
  const unpinned = isShielded(mart) ? await unpinnedFunctions(tx, probe) : [];
  const onShards = (await hasCitus(tx)) && (await problemOnShards(tx, probe, mart));
  await tx.script(sql`drop view ${probe}`);
  if (onShards) return onShards;
  if (unpinned.length > 0)
    return `it calls ${unpinned.join(', ')}, which must set a search_path that ends in pg_temp unless the mart is materialised`;

  const read = found.map(({ schema, name, column }) => {
    const layer = layers.get(schema);
    const suffix = (layer === 'apb' ? ['_sql'] : tableSuffixes).find((each) => name.endsWith(each)) ?? '';
    const source = layer ? name.slice(0, name.length - suffix.length) : `${schema}.${name}`;
    return { layer, source, column, today: layer === 'psb' && suffix === '' };
  });
  const sources = (test: (each: (typeof read)[number]) => boolean): string[] => [
    ...new Set(read.filter(test).map(({ source }) => source)),
  ];
  return {
    columns,
    columnsRead: read,
    reads: {
      tables: sources(({ layer }) => layer === 'psa' || layer === 'psb'),
      marts: sources(({ layer }) => layer === 'apb'),
      others: sources(({ layer }) => !layer),
      today: sources(({ today }) => today),
    },
  };
}
