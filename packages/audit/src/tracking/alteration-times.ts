import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { isSameColumn, type KeptColumn, numberOf } from '../columns/match-columns.js';
import { adm } from '../storage/names.js';
import { historyOf, liveColumns, type Tracked } from '../storage/tracked-table.js';
import type { UnseenChanges } from './unseen-changes.js';

// Postgres keeps no time for an ALTER TABLE. What can be known is the earliest instant at which it had happened.

/** Notes the columns that have been altered by now. It waits for no lock, and writes only when there is a new one. */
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

/** The instant from which the first transaction that wrote at or after a step counts, or else now. */
export function firstWriteOrNow(history: Fragment, step: Fragment): Fragment {
  return sql`(
    select least(min(last_write), clock_timestamp())
    from (select max(history_at) as last_write from ${history} where history_step >= ${step}
          group by history_transaction, history_began) as later)`;
}

/** Gives each new step at which a column was added or rewritten its instant in `alteredBefore`. */
export async function withAlterationTimes(
  tx: SqlTransaction,
  before: Tracked,
  columns: readonly KeptColumn[],
  { now }: UnseenChanges,
): Promise<KeptColumn[]> {
  const timed: KeptColumn[] = [];
  for (const column of columns) {
    const earlier = liveColumns(before).find((each) => isSameColumn(each, column));
    const steps = column.rewrittenSteps.slice(earlier?.rewrittenSteps.length ?? 0);
    if (!earlier) steps.push(column.addedStep);
    const prefix = `${numberOf(column)}:`;
    const alteredBefore = { ...column.alteredBefore };
    for (const step of before.hasHistory && !column.dropped ? steps : []) {
      // Any alteration shows that a column exists, and only the last that it has been rewritten.
      const seen = Object.entries(before.traces?.alterationsSeen ?? {})
        .filter(([key]) =>
          step === column.addedStep
            ? key.startsWith(prefix)
            : key === prefix + now.alteredBy[numberOf(column)],
        )
        .map(([, instant]) => instant);
      const [row] = await tx.query(sql`
        select least(${firstWriteOrNow(historyOf(tx.db, before), sql`${step}`)},
                     (select min(seen) from unnest(${seen}::timestamptz[]) as seen)) as instant`);
      alteredBefore[step] = row?.instant as string;
    }
    timed.push({ ...column, alteredBefore });
  }
  return timed;
}
