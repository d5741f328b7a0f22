import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { raw } from '@red/core/internal';
import { type HistoryColumn, isSameColumn, numberOf } from '../model/match-columns.js';
import { historyOf, liveColumns, type Tracked } from '../storage/tracked-table.js';
import type { UnseenChanges } from './unseen-changes.js';

// Postgres keeps no time for an ALTER TABLE. RED records the earliest instant at which it saw the result.

/** The end of the first transaction that wrote at or after a step, or now if there is none. */
export function firstWriteOrNow(history: Fragment, step: Fragment): Fragment {
  return sql`(
    select least(min(last_write), clock_timestamp())
    from (select max(history_at) as last_write from ${history} where history_step >= ${step}
          group by history_transaction, history_began) as later)`;
}

/** Records in an aligned column the steps and instants at which it was added or rewritten since `before`. */
export async function withAlterations(
  tx: SqlTransaction,
  before: Tracked,
  column: HistoryColumn,
  unseen: UnseenChanges,
): Promise<HistoryColumn> {
  const earlier = liveColumns(before).find((each) => isSameColumn(each, column));
  const rewrites = await newRewriteSteps(tx, before, earlier, column, unseen);
  const steps = earlier ? rewrites : [...rewrites, column.addedStep];
  const prefix = `${numberOf(column)}:`;
  const last = prefix + unseen.now.alteredBy[numberOf(column)];
  const alteredBefore = { ...column.alteredBefore };
  for (const step of before.hasHistory && !column.dropped ? steps : []) {
    // Any alteration shows that the column existed by then. Only the last shows that it had been rewritten.
    const seen = Object.entries(before.snapshot?.alterationsSeen ?? {})
      .filter(([key]) => (step === column.addedStep ? key.startsWith(prefix) : key === last))
      .map(([, instant]) => instant);
    const [row] = await tx.query(sql`
      select least(${firstWriteOrNow(historyOf(tx.db, before), sql`${step}`)},
                   (select min(seen) from unnest(${seen}::timestamptz[]) as seen)) as instant`);
    alteredBefore[step] = row?.instant as string;
  }
  const rewrittenSteps = [...column.rewrittenSteps, ...rewrites];
  return { ...column, retypedStep: rewrites.at(-1) ?? column.retypedStep, rewrittenSteps, alteredBefore };
}

/** The steps before which an ALTER TABLE may have replaced the column's values, since the stored snapshot. */
async function newRewriteSteps(
  tx: SqlTransaction,
  before: Tracked,
  earlier: HistoryColumn | undefined,
  column: HistoryColumn,
  { isRewritten, rewritten, now }: UnseenChanges,
): Promise<string[]> {
  const isRetyped = earlier !== undefined && earlier.retypedStep !== column.retypedStep;
  // The triggers notice a new type at the next write, so the step of that change is known.
  const steps = isRetyped && isRewritten ? [column.retypedStep] : [];
  if (column.dropped || !rewritten.includes(numberOf(column))) return steps;

  const seen = Object.keys(before.snapshot?.alterationsSeen ?? {}).map((key) => key.split(':'));
  const notedXids = seen.flatMap(([number, xid]) => (number === numberOf(column) ? [xid as string] : []));
  // The rewrite may be the same ALTER TABLE that added or retyped the column.
  const known = earlier ? (isRetyped ? column.retypedStep : '0') : column.addedStep;
  for (const xid of new Set([...notedXids, now.alteredBy[numberOf(column)] ?? '2'])) {
    // Transactions are numbered roughly in the order in which they wrote. The altering transaction may itself have
    // written before or after its ALTER TABLE, so both its first step and the first of a later one count.
    const firstStep = (comparison: string): Fragment => sql`
      coalesce(min(history_step) filter (where age(history_transaction::xid) ${raw(comparison)} age(${xid}::text::xid)),
               ${now.step}::bigint + 1)`;
    const [row] = await tx.query<{ own: string; later: string }>(sql`
      select ${firstStep('<=')} as own, ${firstStep('<')} as later
      from ${historyOf(tx.db, before)} where history_step > ${before.snapshot?.step ?? '0'}`);
    const { own, later } = row as NonNullable<typeof row>;
    if (BigInt(own) > BigInt(known) || (isRetyped && BigInt(later) < BigInt(known))) steps.push(own, later);
  }
  return [...new Set(steps)].sort((left, right) => Number(BigInt(left) - BigInt(right)));
}
