import { RedError } from '@red/core';
import { type AroundFill, refreshMartsWith } from '@red/security-views/internal';
import type { Job } from '../definition/warehouse.js';
import type { Attempt, AttemptResult } from '../jobs/attempt.js';
import { waitsForCheck } from '../jobs/job-state.js';
import { hasUnseenData } from '../storage/postgres/unseen-data.js';
import { storeOf } from '../storage/store-of.js';
import type { Runner } from './runner.js';

/** Refreshes a mart. The refresh is rolled back if it may have read data that one of the mart's checks has not passed. */
export async function runMartJob({ guards }: Runner, attempt: Attempt, job: Job): Promise<AttemptResult> {
  let reason: string | undefined;
  const aroundFill: AroundFill = async (tx, mart, fill) => {
    const own = guards.get(mart) ?? [];
    if (own.length === 0) return fill();
    // Read first, because a check that passes during the fill says nothing about the rows that the fill read.
    const states = await storeOf(tx).jobs();
    const rows = await fill();
    for (const guard of own) {
      const state = states.find(({ name }) => name === guard.check.name);
      if (state?.lastStatus === 'done' && !state.lease && !(await hasUnseenData(tx, guard, state.seen)))
        continue;
      reason = waitsForCheck(guard.check.name);
      throw new RedError('CANCELLED', `Mart "${mart}" keeps its earlier rows. ${reason}`);
    }
    return rows;
  };

  const onProgress = ({ id }: { id: number }): void => attempt.committed(id);
  try {
    const options = { marts: [job.name], signal: attempt.signal, onProgress };
    const refreshed = await refreshMartsWith(attempt.db, options, aroundFill);
    return { status: refreshed.length > 0 ? 'done' : 'idle' };
  } catch (error) {
    if (reason === undefined) throw error;
    return { status: 'waiting', reason };
  }
}
