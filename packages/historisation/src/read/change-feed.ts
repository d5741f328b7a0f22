import { createHash } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { type Database, RedError, type Table } from '@red/core';
import { advise, remedy, throwIfCancelled, timestampToIso } from '@red/core/internal';
import type { CheckedReader } from '../model/access/reader.js';
import { neverKnown } from '../model/timeline/business-time.js';
import { latest } from '../model/timeline/intervals.js';
import { securityIsInstalled } from '../views/secured/secured-relations.js';
import { type Change, changesFor } from './changes.js';
import { lastSettledStamp, readKnownAt, settledStamp } from './known-at.js';
import { heldEntitlements } from './secured/held-entitlements.js';
import { readerIdentity } from './secured/reader-identity.js';
import { type ReadScope, withTable } from './with-table.js';

// A purge or an erasure rewrites the past, and new rights change what a reader sees of it. None of them is a change of
// a run. So a token is a `knownAt` with a digest of all such events, and it is refused once that digest has changed.

/** What has changed the past of a table, as the owner or one reader sees it. */
interface Rewrites {
  /** The stamp of each purged run, and that of the run that purged it. */
  readonly purges: readonly { readonly stamp: string; readonly purgedAt: string }[];
  readonly lastErased: string | undefined;
  /** It tells the table from an earlier one of its name, and from one in another warehouse. */
  readonly firstStamp: string | undefined;
  readonly rights: unknown;
}

async function readRewrites(scope: ReadScope, reader: CheckedReader | undefined): Promise<Rewrites> {
  const { tx, storage, stores, layout } = scope;
  const { name } = layout.table;
  const reversals = await stores.control.list({ reversalsAfter: neverKnown });
  const reversedAt = new Map(reversals.map(({ reverses = 0, stamp }) => [reverses, stamp]));
  const purges = (await stores.control.list({ runs: [...reversedAt.keys()] }))
    .filter(({ purged }) => purged)
    .map(({ run, stamp }) => ({ stamp, purgedAt: reversedAt.get(run) as string }));

  const [lastErased, firstStamp] = await Promise.all([
    storage.ledger.lastErased(name),
    stores.control.firstStamp(),
  ]);

  const hasRights = reader && (tx.kind === 'memory' || (await securityIsInstalled(tx)));
  const rights = hasRights && [
    readerIdentity(reader),
    (await heldEntitlements(tx, reader.roles, `psv.${name}`)).map((each) => JSON.stringify(each)).sort(),
    await storage.restriction.hidden(name),
  ];
  return { purges, lastErased, firstStamp, rights };
}

/** Gives the function that makes the token for a stamp. A run that came after the stamp may be purged freely. */
function tokenMaker(
  table: string,
  { purges, lastErased, firstStamp, rights }: Rewrites,
): (stamp: string) => string {
  const common = createHash('sha256').update(JSON.stringify([table, lastErased, rights]));
  return (stamp) => {
    const purged = purges.filter((purge) => purge.stamp <= stamp).length;
    return `${timestampToIso(stamp)}_${common
      .copy()
      .update(`${purged} ${firstStamp && firstStamp <= stamp ? firstStamp : ''}`)
      .digest('hex')
      .slice(0, 16)}`;
  };
}

export interface FeedOptions {
  /** A token, or a technical time. */
  readonly since?: string | Date | undefined;
  readonly until?: string | Date | undefined;
  /** Goes on although the past was rewritten after `since`. */
  readonly force?: boolean | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** A period of technical time whose changes are settled. */
export interface FeedPeriod {
  readonly since: string | undefined;
  readonly until: string;
  /** Where the next period starts. */
  readonly token: string;
  tokenAt(knownAt: string): string;
}

/** Call it before the rows are read. Whatever rewrites them meanwhile then makes the token invalid. */
export async function openPeriod(
  scope: ReadScope,
  { since, until, force }: FeedOptions,
  reader: CheckedReader | undefined,
): Promise<FeedPeriod> {
  const { name, timeZone } = scope.layout.table;
  const rewrites = await readRewrites(scope, reader);
  const tokenOf = tokenMaker(name, rewrites);
  const inToken = typeof since === 'string' ? /^(.+Z)_[\da-f]{16}$/.exec(since)?.[1] : undefined;
  const start =
    since === undefined
      ? undefined
      : await settledStamp(scope, readKnownAt(inToken ?? since, timeZone, 'since'));
  if (start !== undefined && !force) {
    const isOvertaken = inToken
      ? tokenOf(start) !== since
      : rewrites.purges.some(({ stamp, purgedAt }) => stamp <= start && purgedAt > start) ||
        (rewrites.lastErased ?? neverKnown) > start;
    if (isOvertaken) throw historyRewritten(name, start, inToken !== undefined);
  }

  const { horizon } = await scope.stores.control.state();
  const end =
    until === undefined
      ? latest([await lastSettledStamp(scope), horizon?.technical ?? neverKnown, start ?? neverKnown])
      : await settledStamp(scope, until);
  if (start !== undefined && end < start)
    throw new RedError('INVALID_OPTIONS', 'The changes would end before they start. Give a later end.');
  return {
    since: start && timestampToIso(start),
    until: timestampToIso(end),
    token: tokenOf(end),
    tokenAt: (knownAt) => tokenOf(readKnownAt(knownAt, timeZone)),
  };
}

function historyRewritten(table: string, stamp: string, hasToken: boolean): RedError {
  const others = hasToken
    ? " Or the reader's rights have changed, or the token is from another reader or another table."
    : '';
  return new RedError(
    'HISTORY_REWRITTEN',
    advise`A purge or an erasure has rewritten the past of table "${table}" after ${timestampToIso(stamp)}.${others} The changes do not show that, so your copy may hold data that must go. Replace it with a new export, or pass ${remedy.option('force', true)} to get the changes anyway.`,
    { details: { table } },
  );
}

/** A change. The last one of each run has the token from which to resume after it. */
export type FedChange = Change & { readonly token?: string };

/**
 * The changes after `since`. With `interval` it looks for more after that many milliseconds, until it is cancelled.
 * Each time that it has caught up, it gives the token alone.
 */
export async function* feedChanges(
  db: Database,
  table: Table,
  { interval, ...options }: FeedOptions & { readonly interval?: number | undefined },
  reader: CheckedReader | undefined,
): AsyncGenerator<FedChange | string> {
  const { signal } = options;
  async function open(given: FeedOptions): Promise<FeedPeriod> {
    const period = await withTable(db, table, { signal }, (scope) => openPeriod(scope, given, reader));
    if (period) return period;
    throw new RedError('TABLE_NOT_FOUND', `The warehouse has no table "${table.name}".`);
  }

  for (let period = await open(options); ; ) {
    const { since, until, token, tokenAt } = period;
    let held: Change | undefined;
    for await (const change of since === until
      ? []
      : changesFor(db, table, { since, until, signal }, reader)) {
      if (held) yield held.knownAt === change.knownAt ? held : { ...held, token: tokenAt(held.knownAt) };
      held = change;
    }
    if (held) yield { ...held, token };
    yield token;
    if (interval !== undefined)
      await setTimeout(interval, undefined, { signal }).catch(() => throwIfCancelled(signal));
    // This also finds what has rewritten the changes while they were read.
    period = await open({ since: token });
    if (interval === undefined) return;
  }
}
