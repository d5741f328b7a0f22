import { transact } from '@red/core';
import { firstOccasion } from '../calendar/schedule.js';
import { readJobGraph } from '../definition/job-graph.js';
import { calendarOf } from '../definition/warehouse.js';
import { jobsLock } from '../storage/automation-store.js';
import { storeOf } from '../storage/store-of.js';
import type { Reconciliation } from './planned-change.js';

/** It comes last, since workers wait for its lock until the commit. */
export async function applyJobs({ db, warehouse, step }: Reconciliation): Promise<void> {
  const graph = await readJobGraph(db, warehouse);
  const { timeZone } = calendarOf(warehouse);
  await transact(db, async (tx) => {
    await tx.lock(jobsLock);
    const store = storeOf(tx);
    const now = await store.now();
    const stored = new Map((await store.jobs()).map((state) => [state.name, state]));

    for (const { name, kind, schedule } of graph.map(({ job }) => job)) {
      const before = stored.get(name);
      stored.delete(name);
      if (before?.kind === kind && before.schedule === schedule && before.timeZone === timeZone) continue;
      await step(async () => {
        const dueAt = schedule === undefined ? undefined : firstOccasion(schedule, timeZone, now);
        await store.putJob({ failures: 0, deaths: 0, ...before, name, kind, schedule, timeZone, dueAt });
        const summary = `${before ? 'Change' : 'Create'} job "${name}"${schedule ? `, on the schedule ${schedule}` : ''}`;
        return { kind: 'job', name, action: before ? 'change' : 'create', summary };
      });
    }
    for (const name of stored.keys()) {
      await step(async () => {
        await store.removeJob(name);
        return { kind: 'job', name, action: 'remove', summary: `Remove job "${name}"; its log stays` };
      });
    }
  });
}
