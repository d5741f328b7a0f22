import { createHash, randomUUID } from 'node:crypto';
import { type SqlTransaction, sql } from '@red/core';
import { join, raw } from '@red/core/internal';
import { withApplicationTriggers, withoutTriggers } from '../capture/trigger-scopes.js';
import { isWrite } from '../storage/history-indexes.js';
import { adm, stepSequence } from '../storage/names.js';
import { queryText } from '../storage/query-value.js';
import { columnRules } from './column-rules.js';
import { blocked, withoutRowValues } from './erasure-blocked.js';
import type { LinkedTables } from './follow-links.js';
import { foreignKeysTo, isKeyOf } from './foreign-keys.js';
import { fieldColumnsOf, type OpenTable } from './owned-rows.js';
import { endingStatement, entryStatements, rowStatements } from './plan-statements.js';
import { rowKeyOf } from './read-states.js';
import type { TableFacts } from './rules/erased-values.js';
import { planErasure } from './rules/plan-erasure.js';
import type { MatchedRow, Owner, RowLink } from './rules/row-links.js';
import { type Cascades, cascadesOfRetained, refuseUnsafeCascades } from './unlinked-cascades.js';

/** What an erasure did to a tracked table. */
export interface TrackedCounts {
  /** The rows that it deleted or changed, and the same for the entries of the table's history. */
  readonly rows: number;
  readonly entries: number;
  /** The rows that it was to delete, and has left blank because other rows need them. Unset if there are none. */
  readonly retained?: number;
}

/** Keeps writers out until the transaction ends. Rows that are read afterwards keep their addresses. */
export function lockTracked(tx: SqlTransaction, labels: readonly string[]): void {
  tx.limitLockWaits();
  tx.script(sql`lock table ${raw(labels.toSorted().join(', '))} in exclusive mode`);
}

/** Erases rows and their history, without recording that. The tables must have been locked before `rows` were read. */
export async function eraseTracked<Person extends Owner>(
  tx: SqlTransaction,
  { tables, links }: LinkedTables<Person>,
  rows: readonly MatchedRow<Person>[],
): Promise<Map<string, TrackedCounts>> {
  if (rows.length === 0) return new Map();
  const labels = [...new Set(rows.map(({ row }) => row.table))].sort();
  const foreignKeys = await foreignKeysTo(tx, [...tables.keys()]);
  const facts = new Map<string, TableFacts>();
  for (const [label, open] of tables)
    facts.set(label, await factsOf(tx, open, links, labels.includes(label)));
  const salt = randomUUID();
  const plans = planErasure(rows, {
    tables: facts,
    enforced: new Set(links.filter((link) => foreignKeys.some((key) => isKeyOf(link, key)))),
    digestOf: (text) => createHash('sha256').update(salt).update(text).digest('hex'),
  });
  const cascades = { plans, links, foreignKeys };
  await refuseUnsafeCascades(tx, cascades);
  return withoutTriggers(tx, labels, () =>
    changeTables(tx, tables, cascades).catch((error: unknown) => {
      throw withoutRowValues(
        error,
        labels,
        links.flatMap(({ table, distance }) => (distance < 0 ? table : [])),
      );
    }),
  );
}

async function factsOf(
  tx: SqlTransaction,
  open: OpenTable,
  links: readonly RowLink[],
  hasRows: boolean,
): Promise<TableFacts> {
  const { label } = open.relation;
  const rules = hasRows ? await columnRules(tx, label) : [];
  const defaults = rules.map(({ required, unique, defaultValue }) =>
    raw(required && !unique && defaultValue !== null ? `(${defaultValue})::text` : 'null'),
  );
  const needsDefaults = rules.some(({ defaultValue }) => defaultValue !== null);
  const texts = needsDefaults
    ? JSON.parse(await queryText(tx, sql`select to_json(array[${join(defaults)}]::text[])`))
    : [];
  return {
    key: rowKeyOf(open),
    columns: new Map(
      rules.map((column, index) => [column.name, { ...column, defaultValue: texts[index] ?? null }]),
    ),
    settled: [
      ...links.flatMap((link) => (link.table === label ? link.columns : [])),
      ...fieldColumnsOf(open),
    ],
    referenced: links.flatMap(({ parent }) => (parent?.table === label ? parent.columns : [])),
  };
}

async function changeTables(
  tx: SqlTransaction,
  tables: ReadonlyMap<string, OpenTable>,
  cascades: Cascades,
): Promise<Map<string, TrackedCounts>> {
  const counts = new Map<string, TrackedCounts>();
  const total = (statements: readonly { rows: number }[]): number =>
    statements.reduce((sum, { rows }) => sum + rows, 0);
  const planned = [];
  for (const [label, plan] of cascades.plans) {
    const open = tables.get(label) as OpenTable;
    const [ofRows, ofEntries] = [rowStatements(open, plan), entryStatements(open, plan)];
    for (const { statement } of ofEntries) await tx.query(statement);
    const ending = endingStatement(tx.db, open, plan);
    if (ending) await tx.query(ending);
    planned.push(...ofRows.map((each) => ({ ...each, label })));
    const retained = plan.retained.length;
    counts.set(label, { rows: total(ofRows), entries: total(ofEntries), ...(retained > 0 && { retained }) });
  }
  const statements = [...planned.map(({ statement }) => statement), ...cascadesOfRetained(cascades)];
  if (statements.length === 0) return counts;

  const step = await queryText(tx, sql`select nextval(${stepSequence(tx.db)})`);
  // One statement, so that foreign keys between these tables are checked only after all have changed.
  const parts = statements.map(
    (statement, index) => sql`${raw(`part${index}`)} as (${statement} returning 1)`,
  );
  const sizes = statements.map((_, index) => raw(`(select count(*) from part${index}) as part${index}`));
  const [done] = await withApplicationTriggers(tx, () =>
    tx.query(sql`with ${join(parts)} select ${join(sizes)}`),
  );
  const skipped = planned.find(({ rows }, index) => Number(done?.[`part${index}`]) < rows);
  if (skipped) {
    const advice = "Let the trigger pass the owner's changes, or set another action for the table";
    throw blocked(`A trigger of ${skipped.label} has skipped the change of a row`, advice, {
      table: skipped.label,
    });
  }
  if (step !== (await queryText(tx, sql`select currval(${stepSequence(tx.db)})`)))
    await refuseCopies(tx, step);
  return counts;
}

/** Refuses if a foreign key or a trigger has changed a tracked table since a step, so that its history has the rows. */
async function refuseCopies(tx: SqlTransaction, step: string): Promise<void> {
  const tables = await tx.query<{ relation: string; history_name: string }>(sql`
    select relation, history_name from ${adm(tx.db, 'tracked_table')} where has_history`);
  for (const { relation, history_name } of tables) {
    const written = await tx.query(sql`
      select from ${tx.db.name('history', history_name)}
      where ${isWrite} and history_at >= now() and history_step > ${step} and history_transaction = pg_current_xact_id() limit 1`);
    const problem = `The erasure cascades to ${relation}, whose history would keep the rows`;
    if (written.length > 0) throw blocked(problem, 'Link that table too', { table: relation });
  }
}
