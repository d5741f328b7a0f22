import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { raw } from '@red/core/internal';
import { type HistoryColumn, numberOf } from '../model/match-columns.js';
import { adm } from '../storage/names.js';
import { earlierColumn, historyOf, type Tracked } from '../storage/tracked-table.js';
import type { UnseenChanges } from './unseen-changes.js';

// Postgres keeps no time for an ALTER TABLE. RED records the earliest instant at which it saw the result.

/** Records the time for each alteration that is seen for the first time. It never waits for a lock. */
export async function noteAlteredColumns(tx: SqlTransaction): Promise<void> {
  const tables = adm(tx.db, 'tracked_table');
  await tx.query(sql`
    with altered as (
      select id, jsonb_object_agg(attnum || ':' || a.xmin, clock_timestamp()) as seen
      from ${tables} join pg_attribute as a on attrelid = relation and attnum > 0
      where has_history and traces is not null and (traces->'alteredBy'->>attnum::text) is distinct from a.xmin::text
        and traces->'alterationsSeen'->(attnum || ':' || a.xmin) is null
      group by id),
    free as (select id from ${tables} where id in (select id from altered) for no key update skip locked)
    update ${tables} as t
    set traces = traces || jsonb_build_object('alterationsSeen', seen || coalesce(traces->'alterationsSeen', '{}'))
    from altered join free using (id)
    where t.id = altered.id`);
}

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
  const rewrites = await newRewriteSteps(tx, before, column, unseen);
  const steps = earlierColumn(before, column) ? rewrites : [...rewrites, column.addedStep];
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

async function newRewriteSteps(
  tx: SqlTransaction,
  before: Tracked,
  column: HistoryColumn,
  { isRewritten, rewritten, now }: UnseenChanges,
): Promise<string[]> {
  const earlier = earlierColumn(before, column);
  const isRetyped = earlier !== undefined && earlier.retypedStep !== column.retypedStep;
  // The triggers notice a new type at the next write, so the step of that change is known.
  const steps = isRetyped && isRewritten ? [column.retypedStep] : [];
  if (column.dropped || !rewritten.includes(numberOf(column))) return steps;

  // Transactions are numbered roughly in the order in which they wrote. The altering transaction may itself have
  // written before or after its ALTER TABLE, so both its first step and the first of a later one count.
  const altering = sql`age(${now.alteredBy[numberOf(column)] ?? '2'}::text::xid)`;
  const firstStep = (comparison: string): Fragment => sql`
    coalesce(min(history_step) filter (where age(history_transaction::xid) ${raw(comparison)} ${altering}),
             ${now.step}::bigint + 1)`;
  const [row] = await tx.query<{ own: string; later: string }>(sql`
    select ${firstStep('<=')} as own, ${firstStep('<')} as later
    from ${historyOf(tx.db, before)} where history_step > ${before.snapshot?.step ?? '0'}`);
  const found = [...new Set(Object.values(row ?? {}))];
  // The rewrite may be the same ALTER TABLE that added or retyped the column.
  const known = earlier ? (isRetyped ? column.retypedStep : '0') : column.addedStep;
  return BigInt(found[0] as string) > BigInt(known) ? [...steps, ...found] : steps;
}
