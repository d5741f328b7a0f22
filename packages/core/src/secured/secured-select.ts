import type { SqlDatabase } from '../database/database.js';
import { type Fragment, identifier, join, raw, sql } from '../sql/fragment.js';
import type { View, ViewColumn } from '../sql/views.js';
import { codecs } from '../values/codecs.js';
import { maskExpression } from './mask-expression.js';
import { givenRights, isCovered, isCoveredByConstant, right, rightsFunction } from './reader-rights.js';
import { type RowFilter, type SecuredColumn, type SecuredShape, sightsOf } from './secured-shape.js';

interface SourceColumn extends SecuredColumn {
  readonly expression: Fragment;
  /** It is somebody's own SQL, whose error could quote a hidden row. */
  readonly mayFail?: boolean;
}

/** A shape with the SQL that gives its values. */
export interface SecuredSource extends SecuredShape {
  /** Shown with every row that is. */
  readonly technical: readonly ViewColumn[];
  readonly columns: readonly SourceColumn[];
  readonly filters: readonly (RowFilter & { readonly expression: Fragment })[];
  /** Whose rows these are, for the restriction of processing. */
  readonly subject: { readonly table: string; readonly bsk: Fragment } | undefined;
  readonly indexedBsk?: Fragment;
  /** A relation and its joins, which may use `right`. */
  readonly rows: Fragment;
  readonly where: Fragment;
}

type Select = Pick<View, 'columns' | 'from'>;

/** One way to ask about the reader's rights. */
interface Judge {
  readonly from: Fragment;
  covers(set: string): Fragment;
  /** For a row that is visible. */
  gives(set: string): Fragment;
  isUnrestricted(table: string, bsk: Fragment): Fragment;
  secret(column: Fragment): Fragment;
}

/**
 * The rows and values that the current role may see: the SQL twin of `visibleRow`.
 *
 * The fresh branch has the rights that held when the query was planned, as constants, so it gets the plan of a query
 * that was filtered by hand. A plan can outlive them, in a prepared statement. So that branch runs only if they still
 * hold, and otherwise the outdated one does, which reads them now. That one must have no scalar subquery, or Postgres
 * would not aggregate the other in parallel. It comes first, so that both decide at the start: memberships have no
 * snapshot, and one that changed during the fresh branch would make it give the rows again.
 */
export function securedSelect(db: SqlDatabase, source: SecuredSource): Select {
  const planned = plannedRights(db, source, null);
  const reader = sql`array[current_user::text], ${rightsArguments(source)}`;
  const state = sql`${rightsFunction(db, 'rights_state')}(${reader})`;
  const live = sql`${rightsFunction(db, 'rights_of')}(${reader}, true)`;
  const plannedState = sql`${rightsFunction(db, 'planned_state')}(${rightsArguments(source)})`;
  const fresh = branch(source, byConstant(db, source, planned), sql`${right('state')} = ${state}`);
  const isOutdated = sql`${plannedState} <> ${state} and ${seemsRare(source)}`;
  const outdated = branch(source, byLookup(db, source, live), isOutdated);
  return {
    columns: fresh.columns.map((column) => ({ ...column, expression: identifier('seen', column.name) })),
    from: sql`from (${selectText(outdated)}\nunion all\n${selectText(fresh)}) seen`,
  };
}

/**
 * True of every row, but estimated to pass few, and by way of the index on `bsk` where there is one. The planner counts
 * the branch that will not run, and would otherwise expect twice the rows, and compile the query for its cost.
 */
function seemsRare({ subject, filters, indexedBsk }: SecuredSource): Fragment {
  if (indexedBsk) {
    // Each bound that the planner cannot know counts as a third.
    const inRange = sql`${indexedBsk} between ${right('bsks', '0')}::bigint and ${right('bsks', '1')}::bigint`;
    return join([inRange, inRange, inRange], ' and ');
  }
  const column = subject?.bsk ?? filters[0]?.expression;
  return column ? sql`num_nulls(${column}) between 0 and 1` : raw('true');
}

/** What the holder of these roles may see, for a statement that is planned and run once. */
export function securedSelectFor(db: SqlDatabase, source: SecuredSource, roles: readonly string[]): Fragment {
  return selectText(branch(source, byConstant(db, source, plannedRights(db, source, roles)), raw('true')));
}

/** The rights of the holder of these roles, which are an array, as a JSON value for `securedSelectUnder`. */
export function rightsOf(db: SqlDatabase, source: SecuredSource, roles: Fragment): Fragment {
  return sql`${rightsFunction(db, 'rights_of')}(${roles}::text[], ${rightsArguments(source)}, false)`;
}

/** What these rights show. They are a literal or a parameter, since a shard cannot look them up. */
export function securedSelectUnder(db: SqlDatabase, source: SecuredSource, rights: Fragment): Fragment {
  return selectText(branch(source, onShards(db, source, rights), raw('true')));
}

function selectText({ columns, from }: Select): Fragment {
  const list = columns.map(({ name, expression }) => sql`${expression} as ${identifier(name)}`);
  return sql`select ${join(list, ',\n')}\n${from}`;
}

function rightsArguments({ relation, filters, subject }: SecuredSource): Fragment {
  const types = JSON.stringify(Object.fromEntries(filters.map(({ id, type }) => [id, type])));
  return sql`${relation}::text, ${types}::jsonb, ${subject?.table ?? null}::text`;
}

function plannedRights(db: SqlDatabase, source: SecuredSource, roles: readonly string[] | null): Fragment {
  return sql`${rightsFunction(db, 'planned_rights')}(${roles}::text[], ${rightsArguments(source)})`;
}

function restrictedKeys(db: SqlDatabase, table: string): Fragment {
  return sql`select k.bsk from ${db.name('adm', 'restricted_key')} k where k.table_name = ${table}`;
}

/** What a constant rules out never reaches the plan, subqueries included. */
function byConstant(db: SqlDatabase, { filters }: SecuredSource, rights: Fragment): Judge {
  const covers = (set: string): Fragment => isCoveredByConstant(db, filters, set);
  return {
    from: sql`${rights} "reader rights"`,
    covers,
    gives: (set) => sql`case when ${right('sets', set, 'all')} = 'true' then true else ${covers(set)} end`,
    // NOT IN is hashed in parallel, but only while the keys fit in memory.
    isUnrestricted: (table, bsk) => sql`
      case ${right('restricted')} when 'none' then true
      when 'few' then (${bsk} in (${restrictedKeys(db, table)})) is not true
      else not exists (${restrictedKeys(db, table)} and k.bsk = ${bsk}) end`,
    secret: (column) => sql`(select ${column} from ${db.name('adm', 'mask_secret')})`,
  };
}

/** Citus sends each subquery on the coordinator's tables to the workers, so one has all that is needed of them. */
function onShards(db: SqlDatabase, source: SecuredSource, rights: Fragment): Judge {
  const judge = byConstant(db, source, givenRights(rights));
  const keys = restrictedKeys(db, source.subject?.table ?? '');
  return {
    ...judge,
    from: sql`${judge.from} cross join (
      select *, (select range_agg(int8range(bsk, bsk + 1)) from (${keys}) k) as "restricted keys"
      from ${db.name('adm', 'mask_secret')} limit 1
    ) "mask secret"`,
    isUnrestricted: (_table, bsk) => sql`("restricted keys" @> ${bsk}) is not true`,
    secret: (column) => sql`"mask secret".${column}`,
  };
}

function byLookup(db: SqlDatabase, { filters }: SecuredSource, rights: Fragment): Judge {
  const covers = (set: string): Fragment => isCovered(filters, set);
  return {
    from: sql`${rights} "reader rights" cross join ${db.name('adm', 'mask_secret')} "mask secret"`,
    covers,
    gives: covers,
    isUnrestricted: (table, bsk) => sql`not exists (${restrictedKeys(db, table)} and k.bsk = ${bsk})`,
    secret: (column) => sql`"mask secret".${column}`,
  };
}

function branch(source: SecuredSource, judge: Judge, gate: Fragment): Select {
  const { subject } = source;
  const unrestricted = subject ? judge.isUnrestricted(subject.table, subject.bsk) : raw('true');
  const visible = sql`${judge.covers('rows')} and ${unrestricted}`;
  const columns = source.columns.map((column) => {
    const seen = seenValue(column, judge);
    // Postgres may test a reader's condition before ours.
    const expression = column.mayFail ? sql`case when ${visible} then ${seen} end` : seen;
    return { name: column.name, sqlType: codecs[column.type].sqlType, expression };
  });
  return {
    columns: [...source.technical, ...columns],
    from: sql`from ${judge.from} cross join ${source.rows}\nwhere ${gate} and ${visible} and ${source.where}`,
  };
}

/** A value is seen through the best sight that a grant covering this very row gives. */
function seenValue({ id, type, expression, ...column }: SourceColumn, judge: Judge): Fragment {
  if (!column.protected) return expression;
  const choices = sightsOf(type).map((sight) => {
    const value = maskExpression(sight, type, sql`(${expression})`, judge.secret);
    return sql`when ${judge.gives(`${sight} ${id}`)} then ${value}`;
  });
  return sql`case ${join(choices, '\n')} end`;
}
