import { setTimeout } from 'node:timers/promises';
import { type Database, RedError, type Table } from '@red/core';
import { advise, remedy, throwIfCancelled, timestampToIso } from '@red/core/internal';
import type { CheckedReader } from '../model/access/reader.js';
import { neverKnown } from '../model/timeline/business-time.js';
import { latest } from '../model/timeline/intervals.js';
import { type Change, changesFor } from './changes.js';
import { feedTokens, timeInToken } from './feed-tokens.js';
import { lastSettledStamp, readKnownAt, settledStamp } from './known-at.js';
import { type ReadScope, withTable } from './with-table.js';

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
  const { tokenOf, isCurrent, isRewrittenAfter } = await feedTokens(scope, reader);
  const inToken = typeof since === 'string' ? timeInToken(since) : undefined;
  const start =
    since === undefined
      ? undefined
      : await settledStamp(scope, readKnownAt(inToken ?? since, timeZone, 'since'));
  if (start !== undefined && !force) {
    const isOvertaken = inToken ? !isCurrent(since as string, start) : isRewrittenAfter(start);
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
    advise`A purge, an erasure, a dropped column or a retype has rewritten the past of table "${table}" after ${timestampToIso(stamp)}.${others} The changes do not show that, so your copy may hold data that must go. Replace it with a new export, or pass ${remedy.option('force', true)} to get the changes anyway.`,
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
