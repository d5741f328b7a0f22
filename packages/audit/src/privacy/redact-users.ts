import { type Fragment, identifier, type SqlTransaction, sql } from '@red/core';
import { join } from '@red/core/internal';
import {
  asUser,
  changeableColumns,
  type Redactor,
  redactColumns,
  type SearchedTable,
  type TextPlace,
} from '@red/surrogate-keys/internal';
import { withApplicationTriggers, withoutTriggers } from '../capture/trigger-scopes.js';
import { userColumns } from '../storage/audit-fields.js';
import { isWrite, userHash } from '../storage/history-indexes.js';
import { adm } from '../storage/names.js';
import { keyNames } from '../storage/tracked-table.js';
import { droppedHistories, openTrackedOrDropped } from './dropped-tables.js';
import { withoutRowValues } from './erasure-blocked.js';
import { belongs, keyTextsOf, type OpenTable, type Owners } from './owned-rows.js';

/** Where to look for erased people among the users of tracked tables. */
export interface UserSearch {
  /** Names that may be a person's. Every tracked table is searched for them. */
  readonly names: readonly string[];
  /** Tables in which every user is checked, so that a person is also found within a longer name. */
  readonly whole: readonly string[];
}

/**
 * Removes erased people from the columns that say who changed a tracked table. Audit fields have no index, but the users
 * of a history have one, and lead to the rows. Call it before the runs are redacted.
 */
export async function redactUsers(
  tx: SqlTransaction,
  redactor: Redactor,
  search: UserSearch,
): Promise<SearchedTable[]> {
  const { db } = tx;
  if ((await changeableColumns(tx, adm(db, 'batch_write'))).size === 0) return [];
  const ofBatches = await tx.query<{ name: string }>(sql`
    select distinct user_name as name from ${adm(db, 'run')}
    where run_group in (select batch from ${adm(db, 'batch_write')}) and user_name ~* ${redactor.pattern}`);
  const candidates = new Set([...search.names, ...ofBatches.map(({ name }) => name)]);
  const names = [...candidates].filter((name) => redactor.mayBeUser(name));
  // Without a user, the audit fields hold the role, which no index knows.
  const tables = await tx.query<{ label: string; history: string | null; is_attributed: string }>(sql`
    select c.oid::regclass as label, history_name as history,
           attributed_in = periods and has_history and has_fields = owns_fields
             and not exists (select from pg_roles where rolname::text = any(${names}::text[])) as is_attributed
    from ${adm(db, 'tracked_table')} left join (${droppedHistories(db)}) as dropped using (relation)
    join pg_class c on c.oid = coalesce(dropped.history, relation)
    where (owns_fields or history_name is not null) and pg_has_role(relowner, 'usage')
    order by relation::text collate "C"`);

  const searched: SearchedTable[] = [];
  for (const { label, history, is_attributed } of tables) {
    const isWhole = search.whole.includes(label);
    if (!isWhole && names.length === 0) continue;
    const index = !isWhole && is_attributed === 't' && history ? db.name('history', history) : undefined;
    if (index && (await tx.query(sql`select from ${index} where ${writtenBy(names)} limit 1`)).length === 0)
      continue;
    const open = await openTrackedOrDropped(tx, label);
    const rows = index && (await rowsWrittenBy(tx, open, names));
    searched.push(...(await redactTable(tx, redactor, open, isWhole ? undefined : names, rows)));
  }
  return searched;
}

function writtenBy(names: readonly string[]): Fragment {
  return sql`
    ${userHash(sql`history_user`)} = any(array(select ${userHash(sql`given`)} from unnest(${names}::text[]) as names (given)))
    and history_user = any(${names}::text[]) and ${isWrite}`;
}

function hasName(alias: string, columns: readonly string[], names: readonly string[]): Fragment {
  const tests = columns.map((column) => sql`${identifier(alias, column)} = any(${names}::text[])`);
  return sql`(${join([sql`false`, ...tests], ' or ')})`;
}

/** The keys of the rows that these users wrote. Unset if one may have taken its audit fields along to another key. */
async function rowsWrittenBy(
  tx: SqlTransaction,
  open: OpenTable,
  names: readonly string[],
): Promise<Owners | undefined> {
  const history = open.history as Fragment;
  const found = await tx.query<{ key: string }>(sql`
    select distinct to_jsonb(array[${keyTextsOf(open, 'h')}]) as key from ${history} h where ${writtenBy(names)}`);
  const rows = { columns: keyNames(open.tracked), keys: found.map(({ key }) => JSON.parse(key)) };
  // A change of key is a delete and an insert with one step. A trigger writes the two within moments.
  const moved = await tx.query(sql`
    select from (select history_step as step, min(history_at) as at from ${history} h
                 where ${belongs(open, 'h', rows)} and history_operation = 'delete'
                   and ${hasName('h', userColumns(open.tracked).history, names)} group by 1) as deleted,
           lateral (select from ${history}
                    where history_at between deleted.at - interval '10 minutes' and deleted.at + interval '10 minutes'
                      and ${isWrite} and history_step = deleted.step and history_operation = 'insert' limit 1) as inserted
    limit 1`);
  return moved.length > 0 ? undefined : rows;
}

async function redactTable(
  tx: SqlTransaction,
  redactor: Redactor,
  open: OpenTable,
  names: readonly string[] | undefined,
  rows: Owners | undefined,
): Promise<SearchedTable[]> {
  const { table, history, tracked, relation } = open;
  const place = (side: 'r' | 'h', from: Fragment, columns: readonly string[]): TextPlace => ({
    relation: from,
    columns: Object.fromEntries(columns.map((name) => [name, asUser])),
    where: join(
      [
        rows ? belongs(open, side, rows, 'stored') : sql`true`,
        names ? hasName('stored', columns, names) : sql`true`,
      ],
      ' and ',
    ),
  });
  const changing = (update: () => Promise<unknown>): Promise<unknown> =>
    withoutTriggers(tx, [relation.label], () =>
      withApplicationTriggers(tx, update).catch((error: unknown) => {
        throw withoutRowValues(error, [relation.label]);
      }),
    );
  const columns = userColumns(tracked);
  // The table comes first. Until it is changed, a writer can copy the name into a new entry.
  const searched = open.isDropped
    ? []
    : await redactColumns(tx, { ...place('r', table, columns.live), changing }, redactor);
  if (history)
    searched.push(
      ...(await redactColumns(tx, place('h', history, [...columns.history, 'history_user']), redactor)),
    );
  return searched;
}
