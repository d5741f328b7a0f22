import { type Fragment, type SqlTransaction, sql, type ValueType } from '@red/core';
import { findPostgis, hasCitus, raw, tableSuffixes, withLiterals } from '@red/core/internal';
import { allowJoinsAcrossShards, viewPlacement } from '../ddl/citus-views.js';
import { unpinnedFunctions } from '../secured/unpinned-functions.js';
import { storedDefinitions } from '../sql/stored-definitions.js';
import { hasDimension, tableOfDimension } from '../table-views/dimension-view.js';
import { attempt } from './attempt.js';
import { runsAsOwner } from './mart-source.js';
import { type KnownFunction, objectsUsed } from './objects-used.js';
import { type ColumnRead, personalReads } from './personal-reads.js';
import { type MartReads, type StoredMart, storedMarts } from './stored-mart.js';

interface RelationColumn {
  readonly name: string;
  /** The type's name in `pg_type`. */
  readonly typeName: string;
  /** Unset if RED has no such type. */
  readonly type: ValueType | undefined;
}

export interface MartProbe {
  readonly columns: readonly RelationColumn[];
  readonly reads: MartReads;
}

const typeNames: Readonly<Record<ValueType, readonly string[]>> = {
  text: ['text', 'varchar', 'bpchar', 'name'],
  integer: ['int2', 'int4'],
  bigint: ['int8'],
  numeric: ['numeric'],
  double: ['float4', 'float8'],
  boolean: ['bool'],
  date: ['date'],
  timestamp: ['timestamptz'],
  uuid: ['uuid'],
  json: ['json', 'jsonb'],
  geometry: ['geometry'],
};

/** The columns of a table or a view, in order. */
export async function columnsOf(tx: SqlTransaction, relation: Fragment): Promise<RelationColumn[]> {
  const columns = await tx.query<{ name: string; typeName: string }>(sql`
    select attname as name, typname as "typeName" from pg_attribute join pg_type t on t.oid = atttypid
    where attrelid = ${withLiterals(relation)}::regclass and attnum > 0 order by attnum`);
  const types = Object.keys(typeNames) as ValueType[];
  return columns.map((column) => ({
    ...column,
    type: types.find((type) => typeNames[type].includes(column.typeName)),
  }));
}

/** The line break ends a `--` comment that the SQL may end with. */
export function fromMartSql(text: string): Fragment {
  return raw(`from (${text}\n) m`);
}

/** A date is often today's, so a mart that calls `t_on` or `t_changes` counts as reading the view of today. */
function functionsOf({ name }: { name: string }): KnownFunction[] {
  return [
    { name: `${name}_on`, view: name, readsAll: false },
    { name: `${name}_changes`, view: name, readsAll: true },
    { name: `${name}_periods`, view: `${name}_ta`, readsAll: false },
  ];
}

/**
 * Asks Postgres which columns a mart's SQL gives and what it reads, without running it. For invalid SQL, returns the
 * reason.
 */
export async function probeMart(
  tx: SqlTransaction,
  mart: Pick<StoredMart, 'sql' | 'materialised' | 'inline'>,
): Promise<MartProbe | string> {
  const { db } = tx;
  const probe = db.name('adm', 'mart_probe');
  await findPostgis(tx);
  const placed = await viewPlacement(tx);
  const create = sql`create view ${probe} as select m.* ${fromMartSql(mart.sql)}`;
  const invalid = await attempt(tx, create, (block) => placed(probe, block));
  if (invalid) return invalid;

  const columns = await columnsOf(tx, probe);
  const layers = new Map((['tsa', 'psa', 'psb', 'apb'] as const).map((layer) => [db.schema(layer), layer]));
  const tables = await storedDefinitions(tx);
  const {
    columns: found,
    opaque,
    calls,
  } = await objectsUsed(tx, probe, [...layers.keys()], tables.flatMap(functionsOf));
  const unpinned = runsAsOwner(mart) ? await unpinnedFunctions(tx, probe) : [];
  const onShards = (await hasCitus(tx)) && (await problemOnShards(tx, probe, mart));
  await tx.script(sql`drop view ${probe}`);
  if (onShards) return onShards;
  if (mart.inline && !mart.materialised && calls.length > 0)
    return `it is inline, so ${calls.join(', ')} would run as the reader, who may not read PSB`;
  if (unpinned.length > 0)
    return `it calls ${unpinned.join(', ')}, which must set a search_path that ends in pg_temp unless the mart is materialised`;

  const read = found.flatMap(({ schema, name, column }): (ColumnRead & { today: boolean })[] => {
    const layer = layers.get(schema);
    const ofDimension = layer === 'psb' && tableOfDimension(name, tables);
    if (ofDimension && hasDimension(ofDimension.name, tables)) {
      // There a column gets `_` at its end if RED uses its name.
      const names = [column, column?.replace(/_+$/, '') ?? null];
      return names.map((each) => ({
        layer,
        source: ofDimension.name,
        column: each,
        today: column === 'is_current',
      }));
    }
    const suffix = (layer === 'apb' ? ['_sql'] : tableSuffixes).find((each) => name.endsWith(each)) ?? '';
    const source = layer ? name.slice(0, name.length - suffix.length) : `${schema}.${name}`;
    return [{ layer, source, column, today: layer === 'psb' && suffix === '' }];
  });
  const sources = (test: (each: (typeof read)[number]) => boolean): string[] => [
    ...new Set(read.filter(test).map(({ source }) => source)),
  ];
  const personal = personalReads(read, opaque.length > 0, tables, await storedMarts(tx));
  return {
    columns,
    reads: {
      tables: sources(({ layer }) => layer !== undefined && layer !== 'apb'),
      marts: sources(({ layer }) => layer === 'apb'),
      others: sources(({ layer }) => !layer),
      today: sources(({ today }) => today),
      ...(opaque.length > 0 && { opaque }),
      ...(personal.length > 0 && { personal }),
    },
  };
}

/** The reason why a mart cannot work on Citus, if there is one. `view` holds the mart's SQL. */
async function problemOnShards(
  tx: SqlTransaction,
  view: Fragment,
  { inline }: Pick<StoredMart, 'inline'>,
): Promise<string | undefined> {
  const [distributed] = await tx.query(sql`
    with recursive used (relation) as (
      select ${withLiterals(view)}::regclass::oid
      union
      select d.refobjid
      from used
      join pg_rewrite rule on rule.ev_class = used.relation
      join pg_depend d on d.classid = 'pg_rewrite'::regclass and d.objid = rule.oid
                      and d.refclassid = 'pg_class'::regclass
    )
    select logicalrelid as name from pg_dist_partition join used on relation = logicalrelid order by 1 limit 1`);
  if (!distributed) return undefined;
  if (inline)
    return `it is inline, so it would run as the reader, who may not read the shards of ${distributed.name}`;

  tx.query(allowJoinsAcrossShards);
  tx.query(sql`set local citus.explain_distributed_queries = off`);
  const problem = await attempt(tx, sql`explain table ${view}`);
  return problem && `Citus cannot run it: ${problem}`;
}
