import { setImmediate } from 'node:timers/promises';
import type { Database, KeyOf, RowOf, Table } from '@red/core';
import { checkInput, signalOption, throwIfCancelled } from '@red/core/internal';
import { z } from 'zod';
import { type Reader, readerIn } from '../model/access/reader.js';
import type { Nullable } from '../model/access/visible-row.js';
import { groupBy, inBatches } from '../model/batches.js';
import { stillKnown } from '../model/timeline/business-time.js';
import { earliest, latest } from '../model/timeline/intervals.js';
import { covers, isKnownAt, type Version } from '../model/timeline/key-history.js';
import { keysIn } from '../model/timeline/touched-keys.js';
import { throughBacklog } from './backlog.js';
import { domainFilter, momentToRead } from './build-query.js';
import { type ColumnChange, causeOf, columnComparer, type Point } from './change-causes.js';
import { asStored, compareRows, type Difference, type RowDecoder } from './changes.js';
import { keyInDomain } from './fused-rows.js';
import { settledStamp } from './known-at.js';
import { type Viewpoint, viewpointShape } from './read-options.js';
import { type VersionSource, versionSource } from './secured/seen-versions.js';
import { type ReadScope, withTable } from './with-table.js';

/** The two points in time that `diff` compares. */
export interface DiffOptions {
  readonly from: Viewpoint;
  /** Today, as known now, unless set. */
  readonly to?: Viewpoint | undefined;
  readonly domain?: string | undefined;
  /** Adds `columns` to each difference: those that differ, each with its two values and the run that changed it. */
  readonly byColumn?: boolean | undefined;
  /** Compares what this reader sees. A row that leaves their sight is deleted, and a hidden change is none. */
  readonly reader?: Reader;
  readonly signal?: AbortSignal | undefined;
}

/** A difference with the columns that differ, as `diff` gives it with `byColumn`. */
export type DifferenceByColumn<Row = Record<string, unknown>, Key = Record<string, unknown>> = Difference<
  Row,
  Key
> & {
  readonly columns: readonly ColumnChange<Row>[];
};

const viewpoint = z.strictObject(viewpointShape);
const optionsSchema = z.strictObject({
  from: viewpoint,
  to: viewpoint.default({}),
  domain: z.string().optional(),
  byColumn: z.boolean().optional(),
  reader: z.unknown().optional(),
  signal: signalOption,
});

/**
 * The keys whose rows differ between two dates, two `knownAt` tokens, or both.
 *
 * @example await diff(db, customer, { from: { on: '2026-03-01' }, to: { on: '2026-03-02' } });
 */
export function diff<T extends Table>(
  db: Database,
  table: T,
  options: DiffOptions & { readonly reader: Reader; readonly byColumn: true },
): Promise<DifferenceByColumn<Nullable<RowOf<T>>, Nullable<KeyOf<T>>>[]>;
export function diff<T extends Table>(
  db: Database,
  table: T,
  options: DiffOptions & { readonly reader: Reader },
): Promise<Difference<Nullable<RowOf<T>>, Nullable<KeyOf<T>>>[]>;
export function diff<T extends Table>(
  db: Database,
  table: T,
  options: DiffOptions & { readonly byColumn: true },
): Promise<DifferenceByColumn<RowOf<T>, KeyOf<T>>[]>;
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
  const given = checkInput(optionsSchema, options, 'The options of diff');
  const reader = readerIn(options);
  const differences: Difference[] = [];
  await withTable(db, table, given, async (scope) => {
    const source = await versionSource(scope, reader);
    for await (const part of findDifferences(scope, source, given, scope.shape))
      for (const difference of part) differences.push(difference);
  });
  return differences;
}

/** Like `diff`, in bounded memory. */
export async function* diffStream(
  db: Database,
  table: Table,
  options: Omit<DiffOptions, 'byColumn'>,
): AsyncGenerator<Difference> {
  const given = checkInput(optionsSchema, options, 'The options of diff');
  const reader = readerIn(options);
  let shape = asStored;
  const parts = throughBacklog(given.signal, (add, signal) =>
    withTable(db, table, { signal }, async (scope) => {
      ({ shape } = scope);
      // A narrow source would give all of the reader's versions at once.
      const source = { ...(await versionSource(scope, reader)), isNarrow: false };
      for await (const part of findDifferences(scope, source, { ...given, signal }, asStored)) {
        if (part.length > 0) add(part.map((difference) => JSON.stringify(difference)));
        // An embedded database never yields to the event loop.
        await setImmediate();
      }
    }),
  );
  for await (const lines of parts) {
    for (const line of lines) {
      const { change, before, after, domain, run, knownAt } = JSON.parse(line);
      const [earlier, later] = [before, after].map((stored) => stored && shape.row(stored.line));
      yield {
        change,
        key: shape.key((after ?? before).line),
        before: earlier,
        after: later,
        domain,
        run,
        knownAt,
      };
    }
  }
}

/** The differences, a batch of keys at a time. `shape` decodes their rows. */
async function* findDifferences(
  scope: ReadScope,
  source: VersionSource,
  { signal, ...given }: z.output<typeof optionsSchema>,
  shape: RowDecoder,
): AsyncGenerator<Difference[]> {
  const { stores, layout } = scope;
  const { time } = layout;
  const present: Point = { on: time.now(), stamp: await settledStamp(scope, undefined) };
  const pointOf = async ({ on, knownAt }: Viewpoint): Promise<Point> => ({
    on: on === undefined ? present.on : await momentToRead(scope, on),
    stamp: knownAt === undefined ? present.stamp : await settledStamp(scope, knownAt),
  });
  const [from, to] = [await pointOf(given.from), await pointOf(given.to)];
  const domain = domainFilter(scope, given.domain);
  const touched = () =>
    stores.control.touchedKeys({
      domain,
      committedAfter: from.stamp === to.stamp ? undefined : earliest([from.stamp, to.stamp]),
      overlapping:
        from.on === to.on ? undefined : [time.next(earliest([from.on, to.on])), latest([from.on, to.on])],
    });

  // The present is later than any `knownAt`. Its stamp may not be: that is the last run's, which a reader may not see.
  const rankOf = (point: Point, { knownAt }: Viewpoint): string =>
    `${knownAt === undefined ? stillKnown : point.stamp} ${point.on}`;
  const points =
    rankOf(from, given.from) > rankOf(to, given.to) ? ([from, to] as const) : ([to, from] as const);
  const compareColumns = given.byColumn && columnComparer(scope, points);
  for (const keys of source.isNarrow ? [undefined] : inBatches(keysIn(await touched()))) {
    throwIfCancelled(signal);
    const stored = await source.select({ domain, keys, knownAt: 'ever' });
    stored.sort((left, right) => left.bsk - right.bsk || (left.domain < right.domain ? -1 : 1));
    const differences: Difference[] = [];
    for (const versions of groupBy(stored, keyInDomain).values()) {
      const [before, after] = [versionAt(versions, from), versionAt(versions, to)];
      const difference = compareRows({ layout, shape }, before, after);
      if (!difference) continue;
      differences.push({
        ...difference,
        domain: versions[0]?.domain as string,
        ...causeOf(versions, points, layout.sameRow),
        ...(compareColumns && { columns: compareColumns(versions, before, after) }),
      });
    }
    yield differences;
  }
}

function versionAt(versions: readonly Version[], { on, stamp }: Point): Version | undefined {
  return versions.find((version) => covers(version, on) && isKnownAt(version, stamp));
}
