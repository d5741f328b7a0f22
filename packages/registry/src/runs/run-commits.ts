import { setTimeout } from 'node:timers/promises';
import { type Database, migrate, transact } from '@red/core';
import { checkInput, signalOption } from '@red/core/internal';
import { z } from 'zod';
import { commitsSince } from './postgres/commits-since.js';
import { runsFormat } from './postgres/runs-format.js';
import type { RunInfo } from './run.js';
import { runStoreOf } from './store-of.js';

export interface SubscriptionOptions {
  /** Ends the subscription. */
  readonly signal?: AbortSignal | undefined;
  /** Gets what the listener throws, and failures to ask the database. The subscription goes on. */
  readonly onError?: ((error: unknown) => void) | undefined;
}

export interface Subscription {
  /** Resolves once the listener has been told of all runs that were committed before. */
  stop(): Promise<void>;
}

/** LISTEN needs a session, which a pooler does not give, and NOTIFY makes all commits of a server take turns. */
const pollMilliseconds = 200;

/** In memory: for each subscription, the runs that it has yet to be told of. */
function inboxes(db: Database): Set<number[]> {
  return db.slot('registry/inboxes', () => new Set());
}

export function announceCommit(db: Database, id: number): void {
  for (const inbox of inboxes(db)) inbox.push(id);
}

/**
 * Calls `listener` once for each run that is done from now on, whichever process made it. Runs that commit while
 * the connection is lost are told afterwards.
 */
export async function onRunCommitted(
  db: Database,
  listener: (run: RunInfo) => unknown,
  options: SubscriptionOptions = {},
): Promise<Subscription> {
  checkInput(z.function(), listener, 'The listener');
  const schema = z.strictObject({
    signal: signalOption,
    onError: z.function().optional(),
  });
  const { signal } = checkInput(schema, options, 'The options of the subscription');
  await migrate(db, runsFormat);
  const inbox: number[] = [];
  const poll = db.kind === 'postgres' ? await commitsSince(db) : undefined;
  if (!poll) inboxes(db).add(inbox);

  const stopping = new AbortController();
  const ended = AbortSignal.any(signal ? [signal, stopping.signal] : [stopping.signal]);
  const report = (error: unknown): void => options.onError?.(error);

  async function deliver(): Promise<void> {
    for (const id of (await poll?.()) ?? []) inbox.push(id);
    if (inbox.length === 0) return;
    const ids = [...inbox];
    const runs = new Map((await transact(db, (tx) => runStoreOf(tx).find({ ids }))).map((r) => [r.id, r]));
    inbox.splice(0, ids.length);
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
    inboxes(db).delete(inbox);
  }

  const following = follow();
  return {
    stop() {
      stopping.abort();
      return following;
    },
  };
}
