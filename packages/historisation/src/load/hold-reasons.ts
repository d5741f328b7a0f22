import { RedError } from '@red/core';
import type { Counts, RejectRecord } from '../storage/records.js';
import type { LoadPlan } from './load-plan.js';

const leastForShares = 100;
export const mostEndedShare = 0.2;
const mostRejectedShare = 0.05;

/** Why a delivery looks broken. `alive` is the number of keys before it, and `ended` how many of them it ends. */
export function holdReasons(
  { mode, expectedRows }: LoadPlan,
  { read, rejected }: Counts,
  { alive, ended }: { alive: number; ended: number },
): string[] {
  const tooManyRejected =
    rejected === read || (read >= leastForShares && rejected > mostRejectedShare * read);
  return [
    mode === 'full' && read === 0 && 'it is empty',
    read > 0 &&
      alive >= leastForShares &&
      ended > mostEndedShare * alive &&
      `it would end ${ended} of ${alive} keys`,
    read > 0 && tooManyRejected && `${rejected} of its ${read} records are rejected`,
    expectedRows !== undefined &&
      read !== expectedRows &&
      `it has ${read} records where ${expectedRows} are expected`,
  ].filter((reason) => reason !== false);
}

export function describeReject({
  line,
  column,
  reason,
}: Pick<RejectRecord, 'line' | 'column' | 'reason'>): string {
  return column === undefined ? `line ${line} ${reason}` : `line ${line}, column "${column}" ${reason}`;
}

export function deliveryHeld(
  plan: LoadPlan,
  run: number,
  reasons: readonly string[],
  counts: Counts,
  rejects: readonly RejectRecord[],
): RedError {
  const first = rejects.toSorted((left, right) => left.line - right.line).slice(0, 3);
  // A replay numbers its records anew, so their lines are not those that the caller knows.
  const describe = (reject: RejectRecord): string =>
    plan.replays === undefined
      ? describeReject(reject)
      : describeReject(reject).replace(/^line/, 'its record');
  const examples = first.length > 0 ? ` (${first.map(describe).join('; ')})` : '';
  const look = first.length > 0 ? `See rejects(db, table, { run: ${run} }), then load` : 'Load';
  const advice =
    plan.replays === undefined
      ? `${look} a mended delivery, or pass force: true.`
      : 'Its rejects stay open: mend or discard them.';
  return new RedError(
    'DELIVERY_HELD',
    `${plan.subject} is held: ${reasons.join(', and ')}${examples}. History is unchanged. ${advice}`,
    {
      details: {
        run,
        reasons,
        counts,
        rejects: first.map(({ line, column, code }) => ({ line, column, code })),
      },
    },
  );
}
