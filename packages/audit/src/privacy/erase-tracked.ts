import { type Fragment, identifier, RedError, type SqlTransaction, sql } from '@red/core';
import { type Advice, advise, join, raw, remedy, sqlStateOf } from '@red/core/internal';
import { withApplicationTriggers, withoutTriggers } from '../capture/trigger-scopes.js';
import { adm, stepSequence } from '../storage/names.js';
import { queryText } from '../storage/query-value.js';
import { eraseEntries } from './erase-entries.js';
import { belongs } from './owned-rows.js';
import { forOwners, type NewValues, newValues, type TrackedErasure } from './tracked-erasure.js';
import { unassignedStates } from './unassigned-states.js';

type Changed = { rows: number; entries: number };

/** Erases rows and their history, without recording that. Gives the number of rows and entries changed in each table. */
export async function eraseTracked(
  tx: SqlTransaction,
  erasures: readonly TrackedErasure[],
): Promise<Changed[]> {
  if (erasures.length === 0) return [];
  const labels = erasures.map(({ open }) => open.relation.label).sort();
  return withoutTriggers(tx, labels, () =>
    changeTables(tx, erasures, labels).catch((error: unknown) => {
      // Postgres's message for a bad value, a constraint or a trigger's error may quote the row.
      throw /^(?:22|23|P0)/.test(sqlStateOf(error) ?? '') ? refused(error as RedError, labels) : error;
    }),
  );
}

async function changeTables(
  tx: SqlTransaction,
  erasures: readonly TrackedErasure[],
  labels: readonly string[],
): Promise<Changed[]> {
  const entries: number[] = [];
  const statements: Fragment[] = [];
  const counts: string[] = [];
  for (const [index, erasure] of erasures.entries()) {
    const values = await newValues(tx, erasure);
    const unassigned = await unassignedStates(tx, erasure.open, erasure);
    entries.push(await eraseEntries(tx, erasure, values.h, unassigned.h));
    const changes = changeRows(erasure, values.r, unassigned.r);
    statements.push(...changes.map((change, n) => sql`${raw(`t${index}_${n}`)} as (${change} returning 1)`));
    counts.push(`${changes.map((_, n) => `(select count(*) from t${index}_${n})`).join(' + ')} as t${index}`);
  }
  const lastStep = sql`select pg_sequence_last_value(${stepSequence(tx.db)})`;
  const step = await queryText(tx, lastStep);
  // One statement, so that foreign keys between these tables are checked only after all have changed.
  const statement = sql`with ${join(statements)} select ${join(counts.map(raw))}`;
  const [rows] = await withApplicationTriggers(tx, () => tx.query(statement));
  if (step !== (await queryText(tx, lastStep))) await refuseCopies(tx, labels);
  return entries.map((count, index) => ({ rows: Number(rows?.[`t${index}`]), entries: count }));
}

/** Refuses if a foreign key cascaded into a tracked table that is not linked, whose history now holds the rows. */
async function refuseCopies(tx: SqlTransaction, labels: readonly string[]): Promise<void> {
  const others = await tx.query<{ relation: string; history_name: string }>(sql`
    select relation, history_name from ${adm(tx.db, 'tracked_table')}
    where has_history and relation <> all(${labels}::regclass[])`);
  for (const { relation, history_name } of others) {
    const written = await tx.query(sql`
      select from ${tx.db.name('history', history_name)}
      where history_began = now() and history_transaction = pg_current_xact_id() limit 1`);
    const problem = `The erasure cascades to ${relation}, whose history would keep the rows`;
    if (written.length > 0) throw blocked(problem, 'Link that table too', { table: relation });
  }
}

const foreignKeyViolation = '23503';

/** Postgres names the table and the constraint, except where a type or a trigger refuses. */
function refused({ details }: RedError, labels: readonly string[]): RedError {
  const { sqlState, table = labels.join(' or '), constraint, column } = details;
  const columnOrOther = column ? `The column "${column}"` : 'A type or a trigger';
  const part = constraint ? `The constraint "${constraint}"` : columnOrOther;
  const advice =
    sqlState === foreignKeyViolation && !labels.includes(table as string)
      ? 'Link every table that refers to these rows, or give them another rule'
      : advise`With ${remedy.call('linkTable')}, give the column a value that fits with \`replace\`, or name it in \`notPersonal\`, or set action: 'delete'`;
  const problem = `${part} of ${table} refuses the change (SQLSTATE ${sqlState})`;
  return blocked(problem, advice, { table, constraint, column });
}

function blocked(problem: string, advice: string | Advice, details: Record<string, unknown>): RedError {
  return new RedError('ERASURE_BLOCKED', advise`${problem}. Nothing was erased. ${advice}.`, { details });
}

/** The statements that change the table itself. */
function changeRows(erasure: TrackedErasure, values: NewValues, unassigned: Fragment): Fragment[] {
  const { open, action, columns } = erasure;
  const assignments = (withReference: boolean): Fragment[] =>
    open.relation.columns.flatMap(({ name, type }) => {
      const value = !withReference && columns.includes(name) ? undefined : values.get(name);
      return value ? sql`${identifier(name)} = ${value}::${raw(type)}` : [];
    });
  const change =
    action === 'delete'
      ? sql`delete from ${open.table} r where ${belongs(open, 'r', erasure)}`
      : sql`update ${open.table} r set ${join(assignments(true))} ${forOwners(erasure, 'r')}`;
  if (assignments(false).length === 0) return [change];
  // A row that refers to nobody now may still be in use, so it only loses its personal values.
  return [change, sql`update ${open.table} r set ${join(assignments(false))} where ${unassigned}`];
}
