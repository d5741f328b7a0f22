import { setTimeout } from 'node:timers/promises';
import { type Database, migrate, transact } from '@red/core';
import { checkDatabase, checkInput, isJoined, outerHandle, signalOption } from '@red/core/internal';
import { z } from 'zod';
import type { RunInfo } from './model/run.js';
import { commitsSince } from './store/postgres/commits-since.js';
import { runsFormat } from './store/postgres/runs-format.js';
import { runStoreOf } from './store/store-of.js';

/** The options of `onRunCommitted`. */
export interface SubscriptionOptions {
  /** Ends the subscription. */
  readonly signal?: AbortSignal | undefined;
  /** Gets what the listener throws, and errors of the polling query. The subscription continues. */
  readonly onError?: ((error: unknown) => void) | undefined;
}

/** What `onRunCommitted` returns. */
export interface Subscription {
  /** Resolves once the listener has been called for all runs that were committed before. */
  stop(): Promise<void>;
}

/** RED polls, because LISTEN does not work through a pooler and NOTIFY serialises all commits of a server. */
const pollMilliseconds = 200;

/** In memory, each subscription has a queue of the runs that its listener has not yet been called for. */
function commitQueues(db: Database): Set<number[]> {
  return db.slot('registry/commitQueues', () => new Set());
}

export function announceCommit(db: Database, id: number): void {
  for (const queue of commitQueues(db)) queue.push(id);
}

/**
 * Calls `listener` once for each run that is done from now on, whichever process made it. Runs that commit while
 * the connection is lost are reported afterwards.
 */
export async function onRunCommitted(
  db: Database,
  listener: (run: RunInfo) => unknown,
  options: SubscriptionOptions = {},
): Promise<Subscription> {
  checkInput(z.function(), listener, 'The listener');
  const schema = z.strictObject({ signal: signalOption, onError: z.function().optional() });
  const { signal } = checkInput(schema, options, 'The options of the subscription');
  checkDatabase(db);
  // A subscription outlives any transaction.
  if (isJoined(db)) return onRunCommitted(outerHandle(db), listener, options);
  await migrate(db, runsFormat);
  const queue: number[] = [];
  const poll = db.kind === 'postgres' ? await commitsSince(db) : undefined;
  if (!poll) commitQueues(db).add(queue);

  const stopping = new AbortController();
  const ended = AbortSignal.any(signal ? [signal, stopping.signal] : [stopping.signal]);
  const report = (error: unknown): void => options.onError?.(error);

  async function deliver(): Promise<void> {
    for (const id of (await poll?.()) ?? []) queue.push(id);
    if (queue.length === 0) return;
    const ids = [...queue];
    const runs = new Map((await transact(db, (tx) => runStoreOf(tx).find({ ids }))).map((r) => [r.id, r]));
    queue.splice(0, ids.length);
    // Not awaited, since a listener may wait for `stop`.
    for (const id of ids)
      Promise.resolve(runs.get(id) as RunInfo)
        .then(listener)
        .catch(report);
  }

  async function follow(): Promise<void> {
    for (let last = false; !last; ) {
      last = await setTimeout(pollMilliseconds, false, { signal: ended }).catch(() => true);
      await deliver().catch((error) => {
        if (error?.code === 'DATABASE_CLOSED') last = true;
        else report(error);
      });
    }
    commitQueues(db).delete(queue);
  }

  const following = follow();
  return {
    stop() {
      stopping.abort();
      return following;
    },
  };
}
