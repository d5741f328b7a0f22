import { transact } from '@red/core';
import { firstDueTime } from '../calendar/schedule.js';
import { calendarOf } from '../definition/warehouse.js';
import { jobStatement } from '../script/job-statement.js';
import { jobsLock } from '../storage/automation-store.js';
import { readJobGraph } from '../storage/read-marts.js';
import { storeOf } from '../storage/store-of.js';
import type { ApplyContext } from './planned-change.js';

/** Stores the jobs and their schedules. Call it last: workers wait for the lock that it takes until the commit. */
export async function applyJobs({ db, warehouse, step }: ApplyContext): Promise<void> {
  const graph = await readJobGraph(db, warehouse);
  const { timeZone } = calendarOf(warehouse);
  await transact(db, async (tx) => {
    await tx.lock(jobsLock, { waitOnly: true });
    const store = storeOf(tx);
    const now = await store.now();
    const stored = new Map((await store.jobs()).map((state) => [state.name, state]));

    for (const { name, kind, schedule } of graph.map(({ job }) => job)) {
      const before = stored.get(name);
      stored.delete(name);
      if (before?.kind === kind && before.schedule === schedule && before.timeZone === timeZone) continue;
      await step(
        async () => {
          const dueAt = schedule === undefined ? undefined : firstDueTime(schedule, timeZone, now);
          await store.putJob({ failures: 0, deaths: 0, ...before, name, kind, schedule, timeZone, dueAt });
          const summary = `${before ? 'Change' : 'Create'} job "${name}"${schedule ? `, on the schedule ${schedule}` : ''}`;
          return { kind: 'job', name, action: before ? 'change' : 'create', summary };
        },
        { inScript: (sqlDb) => jobStatement(sqlDb, { name, kind, schedule, timeZone }, now) },
      );
    }
    for (const name of stored.keys()) {
      await step(async () => {
        await store.removeJob(name);
        return { kind: 'job', name, action: 'remove', summary: `Remove job "${name}"; its log stays` };
      });
    }
  });
}
