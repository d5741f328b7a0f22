import {
  type Fragment,
  identifier,
  join,
  RedError,
  raw,
  type SqlTransaction,
  sql,
  sqlStateOf,
  withLiterals,
} from '@red/core';
import { adm, writingRole } from '../storage/names.js';
import { keyColumns } from '../storage/tracked-table.js';
import { belongs, keptAs, listOf, type OpenTable, type Owners, textsOf } from './owned-rows.js';

export interface TrackedErasure extends Owners {
  readonly open: OpenTable;
  readonly action: 'delete' | 'anonymise' | 'detach';
  /** For each of the keys, what stands in for it where NULL cannot. */
  readonly pseudonyms: Owners['keys'];
  /** The personal columns, each with the text that it gets. */
  readonly blanks: ReadonlyMap<string, string | null>;
}

const writingTriggers = ['red_write', 'red_insert', 'red_update', 'red_delete', 'zz_red_stamp'];

/**
 * Erases rows and their history, and writes no copy meanwhile. The switch for that is to disable the triggers within
 * the transaction, which only the tables' owner can do. Gives the rows and entries that it changed in each table.
 */
export async function eraseTracked(
  tx: SqlTransaction,
  erasures: readonly TrackedErasure[],
): Promise<{ rows: number; entries: number }[]> {
  if (erasures.length === 0) return [];
  const labels = erasures.map(({ open }) => open.relation.label).sort();
  tx.script(sql`lock table ${raw(labels.join(', '))} in exclusive mode`);
  const triggers = await tx.query<{ relation: string; name: string }>(sql`
    select tgrelid::regclass as relation, tgname as name from pg_trigger
    where tgrelid = any(${labels}::regclass[]) and tgname = any(${writingTriggers}::name[]) and tgenabled = 'O'`);
  const switchTriggers = (state: 'enable' | 'disable'): void => {
    for (const { relation, name } of triggers)
      tx.script(raw(`alter table ${relation} ${state} trigger ${name}`));
  };
  switchTriggers('disable');

  try {
    const entries: number[] = [];
    for (const erasure of erasures) entries.push(await eraseEntries(tx, erasure));
    const step = await lastStep(tx);
    // One statement, so that foreign keys between these tables are checked only once all have changed. The
    // application's own triggers fire, and may name its tables without a schema.
    tx.script(sql`set local search_path to default`);
    const [counts] = await tx.query(sql`
      with ${join(erasures.map((erasure, index) => sql`${raw(`t${index}`)} as (${changeRows(erasure)} returning 1)`))}
      select ${raw(erasures.map((_, index) => `(select count(*) from t${index}) as t${index}`).join(', '))}`);
    await tx.script(sql`set constraints all immediate; set local search_path = pg_catalog, pg_temp`);
    if (step !== (await lastStep(tx))) await refuseCopies(tx, labels);
    switchTriggers('enable');
    return entries.map((count, index) => ({ rows: Number(counts?.[`t${index}`]), entries: count }));
  } catch (error) {
    // The server's own message may quote the row.
    const sqlState = sqlStateOf(error);
    if (!sqlState || !/^(?:22|23|P0)/.test(sqlState)) throw error;
    throw blocked(
      `A constraint, type or trigger of ${labels.join(', ')} refuses the change (SQLSTATE ${sqlState})`,
    );
  }
}

async function lastStep(tx: SqlTransaction): Promise<unknown> {
  const [row] = await tx.query(
    sql`select pg_sequence_last_value(${withLiterals(adm(tx.db, 'history_step'))}) as step`,
  );
  return row?.step;
}

/** A cascade into a tracked table that is not linked has saved that table's rows in its history. */
async function refuseCopies(tx: SqlTransaction, labels: readonly string[]): Promise<void> {
  const others = await tx.query<{ relation: string; history_name: string }>(sql`
    select relation, history_name from ${adm(tx.db, 'tracked_table')}
    where has_history and relation <> all(${labels}::regclass[])`);
  for (const { relation, history_name } of others) {
    const written = await tx.query(sql`
      select from ${tx.db.name('history', history_name)}
      where history_began = now() and history_transaction = pg_current_xact_id() limit 1`);
    if (written.length > 0)
      throw blocked(`The erasure cascades to ${relation}, whose history would keep the rows`);
  }
}

function blocked(problem: string): RedError {
  return new RedError(
    'ERASURE_BLOCKED',
    `${problem}. Nothing was erased. Link every table that refers to these rows, or give them another rule.`,
  );
}

/** The subjects as `s`, with their keys in `k0…` and their pseudonyms in `p0…`, and the test that joins them. */
function subjectsOf(
  { open, columns, keys, pseudonyms }: TrackedErasure,
  side: 'r' | 'h',
): { from: Fragment; joined: Fragment } {
  const names = (letter: string, table: string = ''): string =>
    columns.map((_, index) => table + letter + index).join(', ');
  const rows = keys.map((key, index) => [...key, ...(pseudonyms[index] ?? [])]);
  return {
    from: sql`${listOf(rows, 2 * columns.length)} as s (${raw(`${names('k')}, ${names('p')}`)})`,
    joined: sql`(${textsOf(open, side, columns)}) = (${raw(names('k', 's.'))})`,
  };
}

/** The new value of each column, as text. */
function newValues({ open, columns, blanks, action }: TrackedErasure): Map<string, Fragment> {
  const { notNull, key } = open.relation;
  const blanked = action === 'detach' ? [] : [...blanks].filter(([name]) => !key.includes(name));
  return new Map([
    ...blanked.map(([name, value]): [string, Fragment] => [name, sql`${value}::text`]),
    ...columns.map((name, index): [string, Fragment] => [
      name,
      raw(notNull.includes(name) ? `s.p${index}` : 'null'),
    ]),
  ]);
}

function changeRows(erasure: TrackedErasure): Fragment {
  const { open, action } = erasure;
  if (action === 'delete') return sql`delete from ${open.table} r where ${belongs(open, 'r', erasure)}`;
  const { from, joined } = subjectsOf(erasure, 'r');
  const assignments = open.relation.columns.flatMap(({ name, type }) => {
    const value = newValues(erasure).get(name);
    return value ? sql`${identifier(name)} = ${value}::${raw(type)}` : [];
  });
  return sql`update ${open.table} r set ${join(assignments)} from ${from} where ${joined}`;
}

/** A row that has also been somebody else's keeps its entries, blanked, so that their past can still be read. */
async function eraseEntries(tx: SqlTransaction, erasure: TrackedErasure): Promise<number> {
  const { open, action, columns } = erasure;
  const { table, history, tracked, relation } = open;
  if (!history) return 0;
  const key = keyColumns(tracked);
  const keyOf = (side: 'r' | 'h'): Fragment =>
    textsOf(
      open,
      side,
      key.map(({ name }) => name),
    );
  const [ownRow, ownEntry] = [belongs(open, 'r', erasure), belongs(open, 'h', erasure)];
  const named = sql`row(${textsOf(open, 'h', columns)}) is not null`;
  const whollyOwned = sql`(${keyOf('h')}) in (
    (select ${keyOf('h')} from ${history} h where ${ownEntry} union select ${keyOf('r')} from ${table} r where ${ownRow})
    except select ${keyOf('h')} from ${history} h where ${named} and (${ownEntry}) is not true
    except select ${keyOf('r')} from ${table} r where (${ownRow}) is not true)`;
  const count = async (statement: Fragment): Promise<number> =>
    Number(
      (await tx.query(sql`with changed as (${statement} returning 1) select count(*) from changed`))[0]
        ?.count,
    );

  const values = newValues(erasure);
  const assignments = (linked: boolean): Fragment[] =>
    tracked.columns.flatMap(({ name, historyName, historyType, dropped }) => {
      // Nobody can say any more what a dropped column held, and a generated one may repeat a personal one.
      const unknown = action !== 'detach' && (dropped || relation.generated.includes(name));
      const value = unknown
        ? sql`null`
        : dropped || (!linked && columns.includes(name))
          ? undefined
          : values.get(name);
      return value ? sql`${identifier(historyName)} = ${value}::${raw(historyType)}` : [];
    });

  let changed = 0;
  if (action === 'delete') {
    changed += await count(sql`delete from ${history} h where ${whollyOwned}`);
  } else if (assignments(false).length > 0) {
    // States from before the row was given to anybody.
    changed += await count(sql`
      update ${history} h set ${join(assignments(false))}
      where not ${named} and history_operation not in ('insert', 'track') and ${whollyOwned}`);
  }
  if (action === 'delete' && tracked.hasHistory) {
    tx.query(sql`
      insert into ${history} (history_step, history_position, history_at, history_began, history_transaction,
                              history_operation, history_role, ${join(key.map(({ historyName }) => identifier(historyName)))})
      select nextval(${withLiterals(adm(tx.db, 'history_step'))}), 1, clock_timestamp(), now(), pg_current_xact_id(),
             'delete', ${writingRole}, ${join(key.map(({ name, historyType }) => sql`${identifier('r', name)}::${raw(historyType)}`))}
      from ${table} r
      where ${ownRow} and (${keyOf('r')}) in (select ${keyOf('h')} from ${history} h)`);
  }
  if (columns.some((name) => keptAs(open, name) === undefined)) return changed;
  const { from, joined } = subjectsOf(erasure, 'h');
  return (
    changed +
    (await count(sql`update ${history} h set ${join(assignments(true))} from ${from} where ${joined}`))
  );
}
