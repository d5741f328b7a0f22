import { setTimeout } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { type Database, migrate, RedError, type Table, type Transaction, transact } from '@red/core';
import {
  advise,
  awaitAnyWorkers,
  isJoined,
  millisecondsOfTimestamp,
  outerHandle,
  readValue,
  timestampOfMilliseconds,
  timestampToIso,
  transactionConflict,
} from '@red/core/internal';
import { refuseEarlyKnowledge } from '../history/horizon.js';
import type { TableState } from '../model/records/privacy-records.js';
import { neverKnown } from '../model/timeline/business-time.js';
import { earliest, latest } from '../model/timeline/intervals.js';
import type { Settled } from '../store/ports/clock.js';
import { historyFormat } from '../store/postgres/history-format.js';
import { firstMissedStamp } from '../store/postgres/missed-runs.js';
import { recordToken } from '../store/postgres/postgres-clock.js';
import { storageOf } from '../store/storage-of.js';
import { type ReadScope, scopeOf } from './with-table.js';

// A technical time is settled when no run can commit at or before it any more. From then on, a read as known at that
// time always gives the same answer.

/** If `knownAt` is at most this far in the future, the read waits: the application's clock may be ahead. */
const clockSkewMilliseconds = 1000;

/** About two seconds in all. */
const pausesForEdits = [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024];

/** Parses `knownAt`. Stamps are whole milliseconds, so finer digits are cut off. */
export function readKnownAt(given: string | Date, timeZone: string, name: string = 'knownAt'): string {
  const stamp = readValue('timestamp', given, { timeZone });
  if (typeof stamp === 'string') return timestampOfMilliseconds(millisecondsOfTimestamp(stamp));
  throw new RedError(
    'INVALID_OPTIONS',
    advise`${{ kind: 'fixTime', name, problem: stamp?.reason ?? 'is empty' }}. ${{ kind: 'settledTime' }}.`,
  );
}

function settledBounds(db: Database): Map<string, string> {
  return db.slot('historisation/settled', () => new Map());
}

/** The latest time that this handle knows to be settled for a table. */
export function settledBound(db: Database, table: string): string {
  return settledBounds(db).get(table) ?? neverKnown;
}

/** The stamp to read a table at: the given time, which must be settled, or else the stamp of the table's last run. */
export async function settledStamp(scope: ReadScope, given: string | Date | undefined): Promise<string> {
  const { tx, storage, stores, layout } = scope;
  const {
    lastStamp: last = neverKnown,
    lastExclusiveStamp = neverKnown,
    horizon,
  } = await stores.control.state();
  if (given === undefined) return last;
  const stamp = readKnownAt(given, layout.table.timeZone);
  refuseEarlyKnowledge(layout, horizon, stamp);

  const { name } = layout.table;
  const remember = (bound: string): void =>
    tx.onCommit(() => settledBounds(tx.db).set(name, latest([bound, settledBound(tx.db, name)])));
  remember(lastExclusiveStamp);
  if (stamp <= lastExclusiveStamp || stamp <= settledBound(tx.db, name)) return stamp;

  let clock = await storage.clock.settled(name, last);
  const ahead = millisecondsOfTimestamp(stamp) - millisecondsOfTimestamp(clock.now);
  // Only edits commit out of order. If a later one has, those before it are likely to end soon.
  const pauses =
    stamp <= last ? pausesForEdits : ahead > 0 && ahead <= clockSkewMilliseconds ? [ahead + 1] : [];
  for (const pause of pauses) {
    if (stamp <= clock.settled || clock.isReplica) break;
    await setTimeout(pause);
    clock = await storage.clock.settled(name, last);
  }
  const { now, settled, isReplica } = clock;
  remember(settled);
  if (stamp <= settled) {
    await refuseOldSnapshot(scope, stamp, clock);
    return stamp;
  }

  const unsettled = `The answer as known at ${timestampToIso(stamp)} could still change`;
  if (isReplica)
    throw unsettledOnReplica(
      `${unsettled}: it is after the last load of table "${name}"`,
      latest([settled, lastExclusiveStamp]),
    );
  const cause =
    stamp > latest([now, last])
      ? 'it lies in the future'
      : `a run on table "${name}" began before it and has not ended`;
  throw new RedError(
    'KNOWN_AT_UNSETTLED',
    advise`${unsettled}: ${cause}. ${{ kind: 'settledTime' }}, or ask again later.`,
    { details: { settled: timestampToIso(settled) } },
  );
}

/** The stamp of the table's last run, or an earlier time if edits from before that run are still open. */
export async function lastSettledStamp(scope: ReadScope): Promise<string> {
  const { lastStamp = neverKnown, lastExclusiveStamp = neverKnown } = await scope.stores.control.state();
  if (lastStamp === lastExclusiveStamp) return lastStamp;
  const clock = await scope.storage.clock.settled(scope.layout.table.name, lastStamp);
  const stamp = latest([lastExclusiveStamp, earliest([lastStamp, clock.settled])]);
  await refuseOldSnapshot(scope, stamp, clock);
  return stamp;
}

/** An application's transaction above read committed may not see all runs, although they have committed. */
async function firstMissed(
  tx: Transaction,
  { snapshot }: Settled,
  table?: string,
): Promise<string | undefined> {
  if (!snapshot || tx.kind === 'memory' || tx.db.engine !== 'server' || !isJoined(tx.db)) return undefined;
  return firstMissedStamp(outerHandle(tx.db), snapshot, table);
}

async function refuseOldSnapshot({ tx, layout }: ReadScope, stamp: string, clock: Settled): Promise<void> {
  const missed = await firstMissed(tx, clock, layout.table.name);
  if (missed !== undefined && missed <= stamp) throw transactionConflict();
}

function unsettledOnReplica(problem: string, settled?: string): RedError {
  return new RedError(
    'KNOWN_AT_UNSETTLED',
    `${problem}, and a replica cannot see which runs are under way or on their way to it. Ask the primary, or read ` +
      "the present, or as known at one of the table's loads, or at a time that knownNow gave on the primary.",
    { details: settled === undefined ? {} : { settled: timestampToIso(settled) } },
  );
}

/**
 * A single statement sees one snapshot, so it needs no stamp to read the present. On shards it does: they share none.
 */
export async function stampForOneStatement(
  scope: ReadScope,
  given: string | Date | undefined,
): Promise<string | undefined> {
  return given === undefined && !scope.layout.table.distributed ? undefined : settledStamp(scope, given);
}

/**
 * A `knownAt` for the present that is consistent across all tables, and whose answers never change. It lies before
 * every run that is still under way, or that the transaction's snapshot lacks. It fails on a replica, which cannot see
 * the runs under way.
 */
export async function knownNow(db: Database): Promise<string> {
  await migrate(db, historyFormat);
  return transact(db, async (tx) => {
    const clock = await storageOf(tx).clock.settled();
    if (clock.isReplica) throw unsettledOnReplica('No time is known to be settled for all tables');
    const missed = await firstMissed(tx, clock);
    const settled = missed
      ? earliest([clock.settled, timestampOfMilliseconds(millisecondsOfTimestamp(missed) - 1)])
      : clock.settled;
    if (tx.kind === 'postgres') await Promise.all([recordToken(tx, settled), awaitAnyWorkers(tx)]);
    return timestampToIso(settled);
  });
}

export type StampOf = (scope: ReadScope) => Promise<string>;

/**
 * Returns a function that gives each table its stamp, so that all are read as known at one time: `given`, or the
 * present. Unlike with `knownNow`, a long load of some other table does not hold the present back.
 */
export async function commonKnownAt(
  first: ReadScope,
  tables: readonly Table[],
  given: string | Date | undefined,
): Promise<StampOf> {
  if (given !== undefined) {
    const stamp = await settledStamp(first, given);
    return (scope) => settledStamp(scope, stamp);
  }
  // If no table is loaded between two looks at their last stamps, those all held at one moment.
  for (let earlier: unknown; ; ) {
    const states = new Map<string, TableState>();
    for (const table of tables) {
      const scope = await scopeOf(first.tx, table);
      if (scope) states.set(table.name, await scope.stores.control.state());
    }
    const loads = [...states.values()].map(({ lastExclusiveStamp }) => lastExclusiveStamp);
    // Edits count as they commit, as in any read of the present. So a parent is there if its child is.
    const stampOf: StampOf = async ({ layout, stores }) => {
      const [then, now] = [states.get(layout.table.name), await stores.control.state()];
      const isLater =
        now.lastExclusiveStamp === then?.lastExclusiveStamp &&
        (now.lastStamp ?? '') > (then?.lastStamp ?? '');
      return (isLater ? now : then)?.lastStamp ?? neverKnown;
    };
    if (isDeepStrictEqual(loads, earlier)) return stampOf;
    earlier = loads;
  }
}
