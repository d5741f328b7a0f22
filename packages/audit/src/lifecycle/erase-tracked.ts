import { type Fragment, identifier, RedError, type SqlTransaction, sql } from '@red/core';
import { type Advice, advise, join, raw, remedy, sqlStateOf, withLiterals } from '@red/core/internal';
import { adm } from '../storage/names.js';
import { eraseEntries } from './erase-entries.js';
import { belongs } from './owned-rows.js';
import { standInsOf } from './stand-ins.js';
import { newValues, type PlannedErasure, subjectsOf, type TrackedErasure } from './tracked-erasure.js';
import { unassignedStates } from './unassigned-states.js';
import { withoutTriggers } from './without-triggers.js';

/** Erases rows and their history, and writes no copy meanwhile. Gives the rows and entries that it changed in each table. */
export async function eraseTracked(
  tx: SqlTransaction,
  erasures: readonly TrackedErasure[],
): Promise<{ rows: number; entries: number }[]> {
  if (erasures.length === 0) return [];
  const labels = erasures.map(({ open }) => open.relation.label).sort();
  return withoutTriggers(tx, labels, () => changeTables(tx, erasures, labels));
}

async function changeTables(
  tx: SqlTransaction,
  erasures: readonly TrackedErasure[],
  labels: readonly string[],
): Promise<{ rows: number; entries: number }[]> {
  try {
    const entries: number[] = [];
    const statements: Fragment[][] = [];
    for (const given of erasures) {
      const erasure = { ...given, standIns: await standInsOf(tx, given) };
      const unassigned = await unassignedStates(tx, erasure.open, erasure);
      entries.push(await eraseEntries(tx, erasure, unassigned.h));
      statements.push([changeRows(erasure), ...blankRows(erasure, unassigned.r)]);
    }
    const changes = statements.flatMap((parts, index) =>
      parts.map((change, part) => ({
        index,
        change,
        name: `t${index}_${part}`,
      })),
    );
    const step = await lastStep(tx);
    // One statement, so that foreign keys between these tables are checked only once all have changed. The
    // application's own triggers fire, and may name its tables without a schema.
    tx.script(sql`set local search_path to default`);
    const [counts] = await tx.query(sql`
      with ${join(changes.map(({ name, change }) => sql`${raw(name)} as (${change} returning 1)`))}
      select ${raw(changes.map(({ name }) => `(select count(*) from ${name}) as ${name}`).join(', '))}`);
    await tx.script(sql`set constraints all immediate; set local search_path = pg_catalog, pg_temp`);
    if (step !== (await lastStep(tx))) await refuseCopies(tx, labels);
    const totals = entries.map((count) => ({ rows: 0, entries: count }));
    for (const { index, name } of changes) (totals[index] as { rows: number }).rows += Number(counts?.[name]);
    return totals;
  } catch (error) {
    // The server's own message may quote the row.
    const sqlState = sqlStateOf(error);
    if (!sqlState || !/^(?:22|23|P0)/.test(sqlState)) throw error;
    throw refused(error as RedError, labels);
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
      throw blocked(
        `The erasure cascades to ${relation}, whose history would keep the rows`,
        'Link that table too',
        { table: relation },
      );
  }
}

const foreignKeyViolation = '23503';

/** Postgres names the table and the constraint, except where a type or a trigger refuses. */
function refused({ details }: RedError, labels: readonly string[]): RedError {
  const { sqlState, table = labels.join(' or '), constraint, column } = details;
  const part = constraint
    ? `The constraint "${constraint}"`
    : column
      ? `The column "${column}"`
      : 'A type or a trigger';
  const advice =
    sqlState === foreignKeyViolation && !labels.includes(table as string)
      ? 'Link every table that refers to these rows, or give them another rule'
      : advise`With ${remedy.call('linkTable')}, give the column a value that fits with \`replace\`, or name it in \`notPersonal\`, or set action: 'delete'`;
  return blocked(`${part} of ${table} refuses the change (SQLSTATE ${sqlState})`, advice, {
    table,
    constraint,
    column,
  });
}

function blocked(problem: string, advice: string | Advice, details: Record<string, unknown>): RedError {
  return new RedError('ERASURE_BLOCKED', advise`${problem}. Nothing was erased. ${advice}.`, { details });
}

function changeRows(erasure: PlannedErasure): Fragment {
  const { open, action } = erasure;
  if (action === 'delete') return sql`delete from ${open.table} r where ${belongs(open, 'r', erasure)}`;
  const { from, joined } = subjectsOf(erasure, 'r');
  const values = newValues(erasure, 'r');
  const assignments = open.relation.columns.flatMap(({ name, type }) => {
    const value = values.get(name);
    return value ? sql`${identifier(name)} = ${value}::${raw(type)}` : [];
  });
  return sql`update ${open.table} r set ${join(assignments)} from ${from} where ${joined}`;
}

/** A row that names nobody now may be in use, so it only loses what is personal. */
function blankRows({ open, columns, standIns, action }: PlannedErasure, unassigned: Fragment): Fragment[] {
  const assignments = open.relation.columns.flatMap(({ name, type }) => {
    const standIn = columns.includes(name) ? undefined : standIns.get(name);
    return standIn ? sql`${identifier(name)} = ${standIn('r')}::${raw(type)}` : [];
  });
  if (action === 'detach' || assignments.length === 0) return [];
  return [sql`update ${open.table} r set ${join(assignments)} where ${unassigned}`];
}
