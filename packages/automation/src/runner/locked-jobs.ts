import { randomUUID } from 'node:crypto';
import { type Database, transact } from '@red/core';
import type { ProcessIdentity } from '@red/registry';
import { mayStillRun, thisProcess } from '@red/registry/internal';
import { definitionOutdated } from '../apply/apply.js';
import type { Job } from '../definition/warehouse.js';
import { outcomeWithoutWork } from '../jobs/job-outcome.js';
import { abandoned, claimed } from '../jobs/job-state.js';
import { type AutomationStore, type Claim, type JobState, jobsLock } from '../storage/automation-store.js';
import { storeOf } from '../storage/store-of.js';
import type { Runner } from './runner.js';

/** The states of all jobs, which nobody else can change meanwhile. */
export interface Board {
  readonly store: AutomationStore;
  readonly now: number;
  readonly states: ReadonlyMap<string, JobState>;
  put(state: JobState): Promise<void>;
  /** `keepsOccasion` leaves a scheduled job due. */
  claim(job: Job, keepsOccasion: boolean): Promise<Claim>;
}

/** The claims that this handle is working on. */
export function ownClaims(db: Database): Set<string> {
  return db.slot('automation/claims', () => new Set());
}

export function isAlive(db: Database, claim: Claim, now: number): boolean {
  return ownClaims(db).has(claim.id) || (now <= claim.until && mayStillRun(db, claim));
}

export function workerName({ host, pid }: ProcessIdentity): string {
  return `${host.split(' ')[0]}:${pid}`;
}

/** A claim is a row, not a held lock: it needs no connection while the job runs, so it works behind any pooler. */
export function withBoard<T>({ db, takeoverAfter }: Runner, work: (board: Board) => Promise<T>): Promise<T> {
  return transact(db, async (tx) => {
    await tx.lock(jobsLock);
    const store = storeOf(tx);
    const states = new Map((await store.jobs()).map((state) => [state.name, state]));
    const now = await store.now();
    function put(state: JobState): Promise<void> {
      states.set(state.name, state);
      return store.putJob(state);
    }
    async function claim({ name }: Job, keepsOccasion: boolean): Promise<Claim> {
      const id = randomUUID();
      const fresh = { id, ...thisProcess(), startedAt: now, until: now + takeoverAfter };
      const state = claimed(states.get(name) as JobState, fresh, keepsOccasion);
      ownClaims(db).add(id);
      tx.onRollback(() => ownClaims(db).delete(id));
      await put(state);
      return state.claim as Claim;
    }
    return work({ store, now, states, put, claim });
  });
}

/** Before claiming: refuses an outdated definition, and frees the jobs of dead workers. */
export async function tidyBoard({ db, warehouse, applied }: Runner, board: Board): Promise<void> {
  const { store, states, now } = board;
  if ((await store.applied())?.digest !== applied.digest) throw definitionOutdated();
  for (const job of warehouse.jobs) {
    const state = states.get(job.name);
    if (!state?.claim || isAlive(db, state.claim, now)) continue;
    const message = 'Its worker ended or fell silent before the job was finished.';
    await store.appendLog({
      ...outcomeWithoutWork(job.name, 'failed', message, now),
      attempts: 1,
      startedAt: new Date(state.claim.startedAt).toISOString(),
      error: { code: 'WORKER_DIED', message },
      worker: workerName(state.claim),
    });
    await board.put(abandoned(state, job, message, now));
  }
}

/** Says whether the claim is still ours. */
export function renewClaim(runner: Runner, job: Job, { id }: Claim): Promise<boolean> {
  return withBoard(runner, async ({ states, now, put }) => {
    const state = states.get(job.name);
    if (state?.claim?.id !== id) return false;
    await put({ ...state, claim: { ...state.claim, until: now + runner.takeoverAfter } });
    return true;
  });
}
