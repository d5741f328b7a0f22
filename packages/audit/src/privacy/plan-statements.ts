import { type Fragment, identifier, type SqlDatabase, sql } from '@red/core';
import { join, raw } from '@red/core/internal';
import { stepSequence, writingRole } from '../storage/names.js';
import { keyColumns } from '../storage/tracked-table.js';
import type { OpenTable } from './owned-rows.js';
import { isAmong } from './read-states.js';
import type { StateChange, TablePlan } from './rules/plan-erasure.js';
import { isLive, type RowState } from './rules/row-states.js';

/** A statement, with the number of rows that it must change. */
export interface PlannedStatement {
  readonly statement: Fragment;
  readonly rows: number;
}

function remove(from: Fragment, states: readonly RowState[]): PlannedStatement[] {
  if (states.length === 0) return [];
  return [{ statement: sql`delete from ${from} t where ${isAmong('t', states)}`, rows: states.length }];
}

/** `types` has the type of each column that can be set. */
function update(
  table: Fragment,
  types: ReadonlyMap<string, string>,
  changes: readonly Pick<StateChange, 'state' | 'values'>[],
): PlannedStatement[] {
  const due = changes.filter(({ values }) => values.size > 0);
  if (due.length === 0) return [];
  const names = [...new Set(due.flatMap(({ values }) => [...values.keys()]))];
  const assignments = names.map((name) => {
    const value = sql`(c.next ->> ${name}::text)::${raw(types.get(name) as string)}`;
    return sql`${identifier(name)} = case when jsonb_exists(c.next, ${name}) then ${value} else ${identifier('t', name)} end`;
  });
  const records = due.map(({ state: { address }, values }) => ({
    relation: address[0],
    place: address[1],
    next: Object.fromEntries(values),
  }));
  const statement = sql`
    update ${table} t set ${join(assignments)}
    from jsonb_to_recordset(${JSON.stringify(records)}) as c (relation oid, place tid, next jsonb)
    where t.ctid = any(${records.map(({ place }) => place)}::tid[]) and (t.tableoid, t.ctid) = (c.relation, c.place)`;
  return [{ statement, rows: due.length }];
}

/** The statements that change the table itself. */
export function rowStatements(
  { table, relation }: OpenTable,
  { deleted, changed }: TablePlan,
): PlannedStatement[] {
  const types = new Map(relation.columns.map(({ name, type }) => [name, type]));
  const live = changed.filter(({ state }) => isLive(state));
  return [...remove(table, deleted.filter(isLive)), ...update(table, types, live)];
}

/** The statements that change its history. */
export function entryStatements(
  { history, tracked, relation, fallbacks }: OpenTable,
  { deleted, changed }: TablePlan,
): PlannedStatement[] {
  if (!history) return [];
  const changes = changed
    .filter(({ state }) => !isLive(state))
    .map(({ state, values, isOwn }) => {
      const stored = tracked.columns.flatMap(({ name, historyName, dropped }): [string, string | null][] => {
        // A dropped column may have been personal, and a generated one may repeat a personal value.
        if (dropped || relation.generated.includes(name)) return isOwn ? [[historyName, null]] : [];
        return values.has(name) ? [[historyName, values.get(name) ?? null]] : [];
      });
      const former = [...values.keys()].flatMap((name) => fallbacks?.get(name) ?? []);
      return {
        state,
        values: new Map([...stored, ...former.map(({ historyName }) => [historyName, null] as const)]),
      };
    });
  const types = new Map(tracked.columns.map(({ historyName, historyType }) => [historyName, historyType]));
  return [
    ...remove(
      history,
      deleted.filter((state) => !isLive(state)),
    ),
    ...update(history, types, changes),
  ];
}

/** Records the deletion of rows that have also had another owner, with nothing but their keys. */
export function endingStatement(
  db: SqlDatabase,
  { history, tracked }: OpenTable,
  { ended }: TablePlan,
): Fragment | undefined {
  if (!history || !tracked.hasHistory || ended.length === 0) return undefined;
  const key = keyColumns(tracked);
  return sql`
    insert into ${history} (history_step, history_position, history_at, history_began, history_transaction,
                            history_operation, history_role, ${join(key.map(({ historyName }) => identifier(historyName)))})
    select nextval(${stepSequence(db)}), 1, clock_timestamp(), now(), pg_current_xact_id(), 'delete', ${writingRole},
           ${join(key.map(({ historyType }, index) => sql`(ended.key ->> ${index}::integer)::${raw(historyType)}`))}
    from jsonb_array_elements(${JSON.stringify(ended)}) as ended (key)`;
}
