import { type Fragment, identifier, type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import { awaitAnyWorkers, codecs, join, raw } from '@red/core/internal';
import type { CheckedReader } from '../../model/access/reader.js';
import type { ViewColumn } from '../ddl/view.js';
import { hashMask, hashMaskFunction } from './acting-reader.js';
import { narrowedBy } from './narrowing.js';
import { readerOf, rightsOf } from './reader-rights.js';
import type { OncePerQuery, SecuredSource } from './secured-source.js';
import { type RightsInQuery, seenValue, visibleRowConditions } from './visibility.js';

/**
 * The FROM clause of a secured view. `seen` has the rows and values that the current role may see.
 *
 * `security_barrier` alone does not keep a reader's conditions away from hidden rows. Postgres still pushes leakproof
 * conditions down, and may run them first or estimate them from the statistics of all rows. The outer OFFSET 0 prevents
 * that. The OFFSET 0 in `seen` turns the rights into parameters of a single scan, which removes all hidden rows in one
 * step. The rights are read when the query runs, so a prepared statement is never out of date.
 */
export function viewFrom(db: SqlDatabase, source: SecuredSource): Fragment {
  const groups = new Map<string, Map<string, Fragment>>();
  const once: OncePerQuery = (group, name, expression) => {
    groups.set(group, (groups.get(group) ?? new Map()).set(name, expression));
    return identifier(group, name);
  };
  const secret = (column: string): Fragment =>
    once('query', column, sql`(select ${raw(column)} from ${db.name('adm', 'mask_secret')})`);
  const query = {
    rights: raw('rights.granted'),
    filters: source.filters,
    once,
    hash: (value: Fragment) => hashMask(value, secret),
  };
  const visible = allOf([
    ...visibleRowConditions(query),
    ...unrestricted(source, (table) => once('query', 'restricted_keys', restrictedRanges(db, table))),
  ]);
  const rows = source.rows(query.rights);
  const where = source.where(once);
  const columns = seenColumns(source, query);

  const allSecret = source.publicColumns.length === 0;
  const seen = allSecret
    ? sql`${selectList(columns)}\n  from ${rows}\n  where ${visible}\n    and ${where}\n  offset 0`
    : withPublicColumns(source.publicColumns, columns, rows, sql`${visible}\n    and ${where}`);
  const perQuery = [...groups].map(([group, values]) => {
    const list = [...values].map(([name, expression]) => ({ name, expression }));
    return sql`lateral (\n  ${selectList(list)}\n  offset 0) ${identifier(group)}`;
  });
  const rights = sql`${rightsOf(db, source, { role: raw('current_user') })} rights (granted)`;
  return sql`\nfrom ${join([rights, ...perQuery, sql`lateral (\n  ${seen}) seen`], ',\n')}${raw(allSecret ? '\noffset 0' : '')}`;
}

/**
 * For a table with `keyIsPublic`, a reader's conditions are pushed down to reach the key's index. They then meet hidden
 * rows, so every other column is NULL there. COALESCE keeps the planner from splitting the test into parts, for which
 * EXPLAIN ANALYZE would count rows separately.
 */
function withPublicColumns(
  names: readonly string[],
  columns: readonly ViewColumn[],
  rows: Fragment,
  visible: Fragment,
): Fragment {
  // This name must differ from all column names, which computed columns use without a qualifier.
  const guarded = onlyIf(raw('"row is visible"'), columns, ({ name }) => !names.includes(name));
  return sql`${selectList(guarded)}
  from ${rows}, lateral (select coalesce(${visible}, false)) checked ("row is visible")
  where "row is visible"`;
}

/** The rights within a query of `selectWithRights`. No column has this name: computed columns use those without a qualifier. */
export const givenRights: Fragment = identifier('reader rights', 'reader rights');

interface SelectOptions {
  /** With false, a query on shards leaves out the secret of the hash mask, which an application may not read. */
  readonly hashes?: boolean;
  /** The plan is to serve all rights, so what follows from them is computed once in each run. */
  readonly isPrepared?: boolean;
}

/**
 * A query for what these rights show. They are a literal or a parameter, so the planner reduces a revealed column to
 * the stored one, and conditions on the result can use indexes. That would leak hidden values through the plan, so only
 * RED may add conditions, and only where no reader can see the plan. It ends in its WHERE clause.
 */
export function selectWithRights(
  db: SqlDatabase,
  source: SecuredSource,
  given: Fragment,
  { hashes = true, isPrepared = false }: SelectOptions = {},
): Fragment {
  const secrets = hashes
    ? db.name('adm', 'mask_secret')
    : raw('(select null::bytea inner_key, null::bytea outer_key) none');
  const from = [sql`(select ${given}::jsonb as "reader rights") "reader rights"`];
  const query: RightsInQuery = {
    rights: givenRights,
    filters: source.filters,
    once: (_group, _name, expression) => (isPrepared ? sql`(select ${expression})` : expression),
    hash: (value) =>
      source.readsShards
        ? hashMask(value, (column) => identifier('for shards', column))
        : sql`${hashMaskFunction(db)}(${value})`,
  };
  const conditions = visibleRowConditions(query);
  const { subject } = source;
  if (subject && source.readsShards) {
    // Citus sends each subquery on the coordinator's tables to the workers, so one subquery reads all that they need.
    const keys = restrictedRanges(db, subject.table);
    from.push(sql`(select *, ${keys} as "restricted keys" from ${secrets} limit 1) "for shards"`);
    conditions.push(...unrestricted(source, () => identifier('restricted keys')));
  } else if (subject) {
    conditions.push(sql`not exists (select ${restrictedKeys(db, subject.table)} and k.bsk = ${subject.bsk})`);
  }
  const visible = allOf(conditions);
  const mayFail = new Set(source.columns.filter((column) => column.mayFail).map(({ name }) => name));
  const columns = onlyIf(visible, seenColumns(source, query), ({ name }) => mayFail.has(name));
  return sql`${selectList(columns)}
  from ${join([...from, source.rows(sql`${given}::jsonb`)], ' cross join ')}
  where ${visible} and ${source.where(query.once)}`;
}

/** A query for what a reader may see. If it `isNarrow`, it reads only their rows. */
export async function selectForReader(
  tx: SqlTransaction,
  source: SecuredSource,
  reader: CheckedReader,
): Promise<{ select: Fragment; isNarrow: boolean }> {
  const rights = rightsOf(tx.db, source, { reader: sql`${readerOf(source, reader)}` });
  const [held] = await tx.query<{ granted: string; narrow: string }>(
    sql`select granted, granted ->> 'narrow' is not null as narrow from ${rights} rights (granted)`,
  );
  if (source.readsShards) await awaitAnyWorkers(tx);
  const granted = held?.granted ?? '{}';
  const select = selectWithRights(tx.db, source, sql`${granted}`, { hashes: granted.includes('"hash"') });
  if (held?.narrow === 'f') return { select, isNarrow: false };
  return {
    select: sql`${select} and ${held ? narrowedBy(givenRights, source.filters) : raw('false')}`,
    isNarrow: true,
  };
}

function seenColumns({ technical, columns }: SecuredSource, query: RightsInQuery): ViewColumn[] {
  const declared = columns.map((column) => ({
    name: column.name,
    sqlType: codecs[column.type].sqlType,
    expression: seenValue(query, column),
  }));
  return [...technical, ...declared];
}

/** Makes the chosen columns NULL where the condition does not hold. */
function onlyIf(
  condition: Fragment,
  columns: readonly ViewColumn[],
  isChosen: (column: ViewColumn) => boolean,
): ViewColumn[] {
  return columns.map((column) =>
    isChosen(column)
      ? { ...column, expression: sql`case when ${condition} then ${column.expression} end` }
      : column,
  );
}

function selectList(columns: readonly Pick<ViewColumn, 'name' | 'expression'>[]): Fragment {
  const list = columns.map(({ name, expression }) => sql`${expression} as ${identifier(name)}`);
  return sql`select ${join(list, ',\n    ')}`;
}

function allOf(conditions: readonly Fragment[]): Fragment {
  return conditions.length > 0 ? join(conditions, '\n    and ') : raw('true');
}

function restrictedKeys(db: SqlDatabase, table: string): Fragment {
  return sql`from ${db.name('adm', 'restricted_key')} k where k.table_name = ${table}`;
}

/** A table's restricted keys as one value, which is NULL if there are none. */
function restrictedRanges(db: SqlDatabase, table: string): Fragment {
  return sql`(select range_agg(int8range(k.bsk, k.bsk + 1)) ${restrictedKeys(db, table)})`;
}

function unrestricted({ subject }: SecuredSource, rangesOf: (table: string) => Fragment): Fragment[] {
  return subject ? [sql`(${rangesOf(subject.table)} @> ${subject.bsk}) is not true`] : [];
}
