import { type Fragment, identifier, type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import { codecs, join, raw, withLiterals } from '@red/core/internal';
import { hasAnyOf, narrowedBy, narrowValues, withoutFilters } from './narrowing.js';
import { digest, dropOwnerFunctions } from './owner-functions.js';
import { partOf, rightsCall } from './reader-rights.js';
import { fixedSettings } from './rows-functions.js';
import { givenRights, selectWithRights } from './secured-select.js';
import type { SecuredSource, SourceFilter } from './secured-source.js';

/** The function from which one secured view gets its rows. It takes the name of a database role. */
export interface ViewFunction {
  readonly name: Fragment;
  readonly create: Fragment;
}

/**
 * The methods that the kept plan does without. It does not know how few rows each reader has, and must read no whole
 * table. Without joins it does without index scans too. Every plan that is left gives the rows in their stored order.
 */
function avoidedMethods({ hasJoins }: SecuredSource): string[] {
  return ['enable_seqscan', 'enable_hashjoin', 'enable_mergejoin', ...(hasJoins ? [] : ['enable_indexscan'])];
}

const namePrefix = (relation: string): string => `rows_${digest(relation)}_`;

/**
 * A view cannot use the index of a filter itself: its estimates, and the rows that EXPLAIN ANALYZE counts, would tell of
 * hidden rows. So it calls this function, which keeps a plan for the readers whose rows the `indexed` filters find.
 * The query of any other reader is planned for their rights. Rows come in their stored order under every plan.
 */
export function viewFunction(
  db: SqlDatabase,
  view: string,
  source: SecuredSource,
  indexed: readonly SourceFilter[],
): ViewFunction {
  // The label keeps these variables apart from columns, which computed columns use without a qualifier.
  const variable = (name: string): Fragment => identifier('view function', name);
  const rights = variable('rights');
  const lists = indexed.map(
    (filter, index) =>
      sql`${identifier(`values ${index}`)} ${raw(codecs[filter.type].sqlType)}[] := ${narrowValues(rights, filter)};`,
  );
  const byIndex = indexed.map((filter, index) => sql`(${hasAnyOf(filter, variable(`values ${index}`))})`);
  // IS TRUE keeps the planner from taking the index of the times instead.
  const where: SecuredSource['where'] = (once) => sql`(${source.where(once)}) is true`;
  const inStoredOrder = raw(source.hasJoins ? ' order by v.ctid' : '');
  const forAnyRights = sql`${selectWithRights(db, source, raw('$1'))} and ${narrowedBy(givenRights, source.filters)}${inStoredOrder}`;
  const avoided = avoidedMethods(source);
  const allowedAgain = source.hasJoins ? avoided : ['enable_seqscan'];
  const byIndexFrom = (rows: SecuredSource): Fragment => sql`
    return query ${selectWithRights(db, { ...rows, where }, rights, { isPrepared: true })}
    and (${join(byIndex, ' or ')})${inStoredOrder};`;
  const body = sql`
    #variable_conflict use_column
    <<"view function">> declare
      rights jsonb := ${rightsCall(db, source, { role: raw('database_role') })};
      ${join(lists, ' ')}
    begin
      if nullif(${partOf(rights, 'narrow')}, 'null') - ${indexed.map(({ id }) => id)}::text[] = '{}' then
        ${source.hasJoins ? raw('') : sql`if rights ? 'exact' then ${byIndexFrom(withoutFilters(source))} return; end if;`}
        ${byIndexFrom(source)}
      elsif rights is not null then
        perform set_config(method, 'on', true) from unnest(${allowedAgain}::text[]) method;
        return query execute ${withLiterals(forAnyRights)} using rights;
      end if;
    end`;
  // A reader could have the plan sent to them as a message. Only a user's SQL depends on the other fixed settings.
  const settings = source.columns.some(({ mayFail }) => mayFail)
    ? sql`${fixedSettings} set standard_conforming_strings = on`
    : raw('set client_min_messages = error');
  const name = db.name('psa', namePrefix(source.relation) + digest(view));
  return {
    name,
    create: sql`
      create or replace function ${name}(database_role name) returns setof record
      language plpgsql stable security definer ${settings} set search_path from current
      set jit = off set max_parallel_workers_per_gather = 0 set plan_cache_mode = force_generic_plan
      ${raw(avoided.map((method) => `set ${method} = off`).join(' '))}
      as ${withLiterals(body)}`,
  };
}

/** Drops the functions of a relation's views, except `kept`. */
export function dropViewFunctions(
  tx: SqlTransaction,
  relation: string,
  kept: readonly Fragment[] = [],
): Promise<void> {
  return dropOwnerFunctions(tx, namePrefix(relation), kept);
}
