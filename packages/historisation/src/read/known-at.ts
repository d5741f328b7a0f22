import { setTimeout } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { type Database, migrate, RedError, type Table, transact } from '@red/core';
import {
  advise,
  awaitAnyWorkers,
  millisecondsOfTimestamp,
  readValue,
  timestampOfMilliseconds,
  timestampToIso,
} from '@red/core/internal';
import { refuseEarlyKnowledge } from '../history/horizon.js';
import { neverKnown } from '../model/timeline/business-time.js';
import { earliest, latest } from '../model/timeline/intervals.js';
import { historyFormat } from '../store/postgres/history-format.js';
import { recordToken } from '../store/postgres/postgres-clock.js';
import { storageOf } from '../store/storage-of.js';
import { type ReadScope, scopeOf } from './with-table.js';

// A technical time is settled when no run can commit at or before it any more. From then on, a read as known at that
// time always gives the same answer.

/** If `knownAt` is at most this far in the future, the read waits: the application's clock may be ahead. */
const clockSkewMilliseconds = 1000;

/** Parses `knownAt`. Stamps are whole milliseconds, so finer digits are cut off. */
export function readKnownAt(given: string | Date, timeZone: string): string {
  const stamp = readValue('timestamp', given, { timeZone });
  if (typeof stamp === 'string') return timestampOfMilliseconds(millisecondsOfTimestamp(stamp));
  throw new RedError(
    'INVALID_OPTIONS',
    advise`${{ kind: 'fixTime', name: 'knownAt', problem: stamp?.reason ?? 'is empty' }}. ${{ kind: 'settledTime' }}.`,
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
export async function settledStamp(
  { tx, storage, stores, layout }: ReadScope,
  given: string | Date | undefined,
): Promise<string> {
  const { lastStamp: last = neverKnown, horizon } = await stores.control.state();
  if (given === undefined) return last;
  const stamp = readKnownAt(given, layout.table.timeZone);
  refuseEarlyKnowledge(layout, horizon, stamp);
  const { name } = layout.table;
  const remember = (bound: string): void =>
    tx.onCommit(() => settledBounds(tx.db).set(name, latest([bound, settledBound(tx.db, name)])));
  remember(last);
  if (stamp <= last || stamp <= settledBound(tx.db, name)) return stamp;

  const unsettled = `The answer as known at ${timestampToIso(stamp)} could still change`;
  let { now, settled } = await storage.clock.settled(name);
  if (settled === neverKnown)
    throw unsettledOnReplica(`${unsettled}: it is after the last run on table "${name}"`, last);
  const ahead = millisecondsOfTimestamp(stamp) - millisecondsOfTimestamp(now);
  if (ahead > 0 && ahead <= clockSkewMilliseconds) {
    await setTimeout(ahead + 1);
    ({ now, settled } = await storage.clock.settled(name));
  }
  remember(settled);
  if (stamp <= settled) return stamp;
  const cause =
    stamp > now ? 'it lies in the future' : `a run on table "${name}" began before it and has not ended`;
  throw new RedError(
    'KNOWN_AT_UNSETTLED',
    advise`${unsettled}: ${cause}. ${{ kind: 'settledTime' }}, or ask again later.`,
    { details: { settled: timestampToIso(settled) } },
  );
}

function unsettledOnReplica(problem: string, settled?: string): RedError {
  return new RedError(
    'KNOWN_AT_UNSETTLED',
    `${problem}, and a replica cannot see which runs are under way or on their way to it. Ask the primary, or read ` +
      "the present, or as known at one of the table's runs.",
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
 * every run that is still under way. It fails on a replica, which cannot see those runs.
 */
export async function knownNow(db: Database): Promise<string> {
  await migrate(db, historyFormat);
  return transact(db, async (tx) => {
    const { settled } = await storageOf(tx).clock.settled();
    if (settled === neverKnown) throw unsettledOnReplica('No time is known to be settled for all tables');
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
  const settled: string[] = [];
  if (given === undefined)
    for (const { name } of tables) settled.push((await first.storage.clock.settled(name)).settled);
  const knownAt = given ?? earliest(settled);
  if (given !== undefined || knownAt !== neverKnown) {
    const stamp = await settledStamp(first, knownAt);
    return (scope) => settledStamp(scope, stamp);
  }
  // On a replica no time is settled. If the tables' last stamps are the same twice in a row, they all held at one moment.
  for (let earlier: unknown; ; ) {
    const stamps = new Map<string, string>();
    for (const table of tables) {
      const scope = await scopeOf(first.tx, table);
      if (scope) stamps.set(table.name, await settledStamp(scope, undefined));
    }
    if (isDeepStrictEqual(stamps, earlier))
      return async ({ layout }) => stamps.get(layout.table.name) ?? neverKnown;
    earlier = stamps;
  }
}
