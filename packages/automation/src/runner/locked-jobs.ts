import { randomUUID } from 'node:crypto';
import { transact } from '@red/core';
import { thisProcess } from '@red/registry/internal';
import { definitionOutdated } from '../apply/apply.js';
import type { Job } from '../definition/warehouse.js';
import { outcomeWithoutWork } from '../jobs/job-outcome.js';
import { afterLeasing, afterWorkerDied, type JobState } from '../jobs/job-state.js';
import { isAlive, type Lease, ownLeases, type Seen, workerName } from '../jobs/lease.js';
import { type Guard, isCheck } from '../jobs/mart-guard.js';
import { type AutomationStore, jobsLock } from '../storage/automation-store.js';
import { currentSnapshot, hasUnseenData } from '../storage/postgres/unseen-data.js';
import { storeOf } from '../storage/store-of.js';
import type { Runner } from './runner.js';

/** The states of all jobs, while this process holds their lock. */
export interface LockedJobs {
  readonly store: AutomationStore;
  readonly now: number;
  readonly states: ReadonlyMap<string, JobState>;
  put(state: JobState): Promise<void>;
  onCommit(callback: () => void): void;
  hasUnseenData(guard: Guard, seen: Seen | undefined): Promise<boolean>;
  /** With `staysDue`, this run does not count as the scheduled one. That is for a run with a date of its own. */
  takeLease(job: Job, staysDue: boolean): Promise<Lease>;
}

/** Runs `work` in a short transaction that holds the lock on all job states. */
export function withLockedJobs<T>(
  { db, takeoverAfter, guards }: Runner,
  work: (jobs: LockedJobs) => Promise<T>,
): Promise<T> {
  return transact(db, async (tx) => {
    await tx.lock(jobsLock, { waitOnly: true });
    const store = storeOf(tx);
    const states = new Map((await store.jobs()).map((state) => [state.name, state]));
    const now = await store.now();
    function put(state: JobState): Promise<void> {
      states.set(state.name, state);
      return store.putJob(state);
    }
    async function takeLease({ name }: Job, staysDue: boolean): Promise<Lease> {
      const id = randomUUID();
      const seen =
        tx.kind !== 'memory' && isCheck(guards, name)
          ? { snapshot: await currentSnapshot(tx), at: now }
          : undefined;
      const fresh = { id, ...thisProcess(), startedAt: now, until: now + takeoverAfter, seen };
      const state = afterLeasing(states.get(name) as JobState, fresh, staysDue);
      ownLeases(db).add(id);
      tx.onRollback(() => ownLeases(db).delete(id));
      await put(state);
      return state.lease as Lease;
    }
    return work({
      ...{ store, now, states, put, takeLease },
      onCommit: (callback) => tx.onCommit(callback),
      hasUnseenData: async (guard, seen) => tx.kind !== 'memory' && hasUnseenData(tx, guard, seen),
    });
  });
}

/** Call it before taking a lease. It refuses an outdated definition, and releases the leases of dead workers. */
export async function prepareToLease(
  { db, warehouse, applied, alerts }: Runner,
  jobs: LockedJobs,
): Promise<void> {
  const { store, states, now } = jobs;
  if ((await store.applied())?.digest !== applied.digest) throw definitionOutdated();
  for (const job of warehouse.jobs) {
    const state = states.get(job.name);
    if (!state?.lease || isAlive(db, state.lease, now)) continue;
    const message = 'Its worker ended or fell silent before the job was finished.';
    const outcome = {
      ...outcomeWithoutWork(job.name, 'failed', message, now),
      attempts: 1,
      startedAt: new Date(state.lease.startedAt).toISOString(),
      error: { code: 'WORKER_DIED', message },
    };
    await store.appendLog({ ...outcome, worker: workerName(state.lease) });
    await jobs.put(afterWorkerDied(state, job, message, now));
    jobs.onCommit(() => alerts.send(outcome));
  }
}

/** The heartbeat. Returns false if another worker has taken the job over. */
export function renewLease(runner: Runner, job: Job, { id }: Lease): Promise<boolean> {
  return withLockedJobs(runner, async ({ states, now, put }) => {
    const state = states.get(job.name);
    if (state?.lease?.id !== id) return false;
    await put({ ...state, lease: { ...state.lease, until: now + runner.takeoverAfter } });
    return true;
  });
}

export async function makeDue({ states, now, put }: LockedJobs, jobs: readonly Job[]): Promise<void> {
  for (const { name } of jobs) {
    const state = states.get(name);
    if (state && state.dueAt === undefined) await put({ ...state, dueAt: now });
  }
}
