import type { Database, KeyOf, RowOf, Table } from '@red/core';
import { checkInput, signalOption, throwIfCancelled, timestampToIso } from '@red/core/internal';
import { z } from 'zod';
import { type Reader, readerIn } from '../model/access/reader.js';
import type { Nullable } from '../model/access/visible-row.js';
import { groupBy, inBatches } from '../model/batches.js';
import { earliest, latest } from '../model/timeline/intervals.js';
import { covers, isKnownAt, type Version } from '../model/timeline/key-history.js';
import type { SameRow } from '../model/timeline/revise-versions.js';
import { keysIn } from '../model/timeline/touched-keys.js';
import { domainFilter, momentToRead } from './build-query.js';
import { compareRows, type Difference } from './changes.js';
import { keyInDomain } from './fused-rows.js';
import { settledStamp } from './known-at.js';
import { type Viewpoint, viewpointShape } from './read-options.js';
import { versionSource } from './secured/seen-versions.js';
import { withTable } from './with-table.js';

/** The two points in time that `diff` compares. */
export interface DiffOptions {
  readonly from: Viewpoint;
  /** Today, as known now, unless set. */
  readonly to?: Viewpoint | undefined;
  readonly domain?: string | undefined;
  /** Compares what this reader sees. A row that leaves their sight is deleted, and a hidden change is none. */
  readonly reader?: Reader;
  readonly signal?: AbortSignal | undefined;
}

interface Point {
  readonly on: string;
  readonly stamp: string;
}

/**
 * The keys whose rows differ between two dates, two `knownAt` tokens, or both.
 *
 * @example await diff(db, customer, { from: { on: '2026-03-01' }, to: { on: '2026-03-02' } });
 */
export function diff<T extends Table>(
  db: Database,
  table: T,
  options: DiffOptions & { readonly reader: Reader },
): Promise<Difference<Nullable<RowOf<T>>, Nullable<KeyOf<T>>>[]>;
export function diff<T extends Table>(
  db: Database,
  table: T,
  options: DiffOptions,
): Promise<Difference<RowOf<T>, KeyOf<T>>[]>;
export async function diff<T extends Table>(
  db: Database,
  table: T,
  options: DiffOptions,
): Promise<Difference<RowOf<T>, KeyOf<T>>[]> {
  const viewpoint = z.strictObject(viewpointShape);
  const schema = z.strictObject({
    from: viewpoint,
    to: viewpoint.default({}),
    domain: z.string().optional(),
    reader: z.unknown().optional(),
    signal: signalOption,
  });
  const { signal, ...given } = checkInput(schema, options, 'The options of diff');
  const reader = readerIn(options);

  const found = await withTable(db, table, { signal }, async (scope) => {
    const { stores, layout } = scope;
    const { time } = layout;
    const present: Point = { on: time.now(), stamp: await settledStamp(scope, undefined) };
    const pointOf = async ({ on, knownAt }: Viewpoint): Promise<Point> => ({
      on: on === undefined ? present.on : await momentToRead(scope, on),
      stamp: knownAt === undefined ? present.stamp : await settledStamp(scope, knownAt),
    });
    const [from, to] = [await pointOf(given.from), await pointOf(given.to)];
    const domain = domainFilter(scope, given.domain);
    const source = await versionSource(scope, reader);
    const touched = () =>
      stores.control.touchedKeys({
        domain,
        committedAfter: from.stamp === to.stamp ? undefined : earliest([from.stamp, to.stamp]),
        overlapping:
          from.on === to.on ? undefined : [time.next(earliest([from.on, to.on])), latest([from.on, to.on])],
      });

    // The run that caused a difference is found at the later point, in whichever order the two were given.
    const backwards = from.stamp === to.stamp ? from.on > to.on : from.stamp > to.stamp;
    const [later, earlier] = backwards ? [from, to] : [to, from];
    const differences: Difference[] = [];
    for (const keys of source.isNarrow ? [undefined] : inBatches(keysIn(await touched()))) {
      throwIfCancelled(signal);
      const stored = await source.select({ domain, keys, knownAt: 'ever' });
      stored.sort((left, right) => left.bsk - right.bsk || (left.domain < right.domain ? -1 : 1));
      for (const versions of groupBy(stored, keyInDomain).values()) {
        const difference = compareRows(scope, versionAt(versions, from), versionAt(versions, to));
        if (!difference) continue;
        const { run, knownAt } = (lastChange(versions, later, layout.sameRow) ??
          lastChange(versions, earlier, layout.sameRow)) as Cause;
        differences.push({ ...difference, domain: versions[0]?.domain as string, run, knownAt });
      }
    }
    return differences;
  });
  return found ?? [];
}

function versionAt(versions: readonly Version[], { on, stamp }: Point): Version | undefined {
  return versions.find((version) => covers(version, on) && isKnownAt(version, stamp));
}

type Cause = Pick<Difference, 'run' | 'knownAt'>;

/**
 * The last run up to the point's stamp that changed the row on its date. A run that only split a version does not
 * count.
 */
function lastChange(versions: readonly Version[], { on, stamp }: Point, sameRow: SameRow): Cause | undefined {
  const [newest, ...older] = versions
    .filter((version) => covers(version, on) && version.knownFrom <= stamp)
    .sort((left, right) => (left.knownFrom < right.knownFrom ? 1 : -1));
  if (!newest) return undefined;
  if (newest.knownTo <= stamp)
    return { run: newest.closedRun as number, knownAt: timestampToIso(newest.knownTo) };
  let first = newest;
  for (const version of older) {
    if (version.knownTo !== first.knownFrom || !sameRow(version.row, first.row)) break;
    first = version;
  }
  return { run: first.openedRun, knownAt: timestampToIso(first.knownFrom) };
}
