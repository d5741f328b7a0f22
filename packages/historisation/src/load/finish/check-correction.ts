import { RedError } from '@red/core';
import { type Advice, advise, remedy } from '@red/core/internal';
import type { NewReject } from '../../delivery/parsed-record.js';
import type { RowLayout } from '../../model/table/row-layout.js';
import {
  covers,
  type IncomingStatement,
  type StoredStatement,
  type Version,
} from '../../model/timeline/key-history.js';
import { keysIn } from '../../model/timeline/touched-keys.js';
import type { Target } from '../admit/open-targets.js';
import type { LoadPlan } from '../plan/load-plan.js';
import { matchHeader } from '../plan/match-header.js';
import type { OpenLoad } from '../receive/open-load.js';

/**
 * Refuses a correction that has just been written, if a read at its start would not give its row. Where it concerns an
 * erased person, `beforeErasure` is its statement as the caller gave it.
 */
export async function checkCorrectionShows(
  { plan, extract }: OpenLoad,
  { layout, stores, run }: Target,
  beforeErasure: IncomingStatement | undefined,
): Promise<void> {
  const { beginning } = layout.time;
  const keys = keysIn(await stores.control.touchedKeys({ runs: [run.id] }));
  const [stored, changed] = await Promise.all([
    stores.history.storedStatements(plan.domain, keys, plan.table.validity ? beginning : plan.date),
    stores.history.select({ keys, knownAt: 'ever', changedBy: [run.id] }),
  ]);
  const storedStatements = [...stored.values()].flat();
  const own = storedStatements.find(({ openedRun }) => openedRun === run.id);
  // Only an erasure keeps the statement from being stored. A date before the retention horizon is refused earlier.
  if (!own || (beforeErasure && own.row !== beforeErasure.row)) {
    throw refused(
      plan,
      'erased',
      advise`it has an erased person's key or values, which stay out. Leave them out, or first use ${remedy.call('liftErasure')}`,
    );
  }

  const [shown] = await stores.history.select({ domain: plan.domain, keys, on: own.from });
  if (shown && own.row !== undefined ? !layout.sameRow(shown.row, own.row) : !shown !== !own.row)
    throw outranked(plan, layout, own, storedStatements);
  if (shown && changed.length === 0) refuseUntracked(plan, layout, extract.header, own.row as string, shown);
}

/** Only a correction without an end can be outranked. */
function outranked(
  plan: LoadPlan,
  { openEnd }: RowLayout,
  own: StoredStatement,
  storedStatements: readonly StoredStatement[],
): RedError {
  const [run] = storedStatements
    .filter((item) => item !== own && item.date === openEnd && covers(item, own.from))
    .sort((left, right) => (left.knownFrom < right.knownFrom ? 1 : -1))
    .map(({ openedRun }) => openedRun);
  const advice = 'A correction with an end holds over it, so give this one an end';
  return run === undefined
    ? refused(plan, 'outranked', `a delivered row outranks it at its start. ${advice}`)
    : refused(
        plan,
        'outranked',
        `the correction of run ${run} holds at its start. ${advice}, or reverse that run`,
        { run },
      );
}

function refuseUntracked(
  plan: LoadPlan,
  layout: RowLayout,
  header: readonly string[],
  row: string,
  shown: Version,
): void {
  const places = matchHeader(layout.table, plan, header).columns;
  const columns = layout.table.columns
    .filter((column, position) => {
      const isGiven = !column.tracked && (places[position] as number) >= 0;
      return isGiven && !layout.sameIn((each) => each === column)(shown.row, row);
    })
    .map(({ name }) => name);
  if (columns.length === 0) return;
  throw refused(
    plan,
    'untracked',
    advise`it changes only "${columns.join('", "')}", and a change of an untracked column opens no version. To correct it, give the column ${remedy.setting('tracked', true)}`,
    { columns },
  );
}

function refused(plan: LoadPlan, cause: string, why: string | Advice, details: object = {}): RedError {
  return new RedError(
    'CORRECTION_INEFFECTIVE',
    advise`${plan.subject} would not show: ${why}. History is unchanged.`,
    {
      details: { cause, ...details },
    },
  );
}

export function correctionRefused({ table }: LoadPlan, { column, code, reason }: NewReject): RedError {
  return new RedError(
    'INVALID_VALUE',
    `The correction of table "${table.name}" is refused: column "${column}" ${reason}. History is unchanged.`,
    { details: { column, code } },
  );
}
