import type { Database, KeyOf, RowOf, Table } from '@red/core';
import { checkInput, signalOption, timestampToIso } from '@red/core/internal';
import { z } from 'zod';
import type { CheckedReader } from '../model/access/reader.js';
import { groupBy, inBatches } from '../model/batches.js';
import { momentOption } from '../model/option-schemas.js';
import type { ControlRecord } from '../model/records/records.js';
import { sizes } from '../model/sizes.js';
import { neverKnown } from '../model/timeline/business-time.js';
import { latest, overlay } from '../model/timeline/intervals.js';
import type { NewVersion } from '../model/timeline/key-history.js';
import { byStart } from '../model/timeline/timeline.js';
import { keysIn } from '../model/timeline/touched-keys.js';
import { lastSettledStamp, settledStamp } from './known-at.js';
import { type VersionSource, versionSource } from './secured/seen-versions.js';
import { type ReadScope, withTable } from './with-table.js';

/** How the row of one key differs between two points in time. */
export interface Difference<Row = Record<string, unknown>, Key = Record<string, unknown>> {
  readonly change: 'added' | 'changed' | 'deleted';
  readonly key: Key;
  readonly domain: string;
  readonly before: Row | undefined;
  readonly after: Row | undefined;
  /** The run that made the change, and that run's technical time. */
  readonly run: number;
  readonly knownAt: string;
}

/** What one run changed for one key over an interval of business time. */
export interface Change<Row = Record<string, unknown>, Key = Record<string, unknown>>
  extends Difference<Row, Key> {
  readonly from: string;
  readonly to: string;
}

/** What a difference makes of the stored rows. */
export type RowDecoder = Pick<ReadScope['shape'], 'key' | 'row'>;

/** Leaves each row as its `line` of encoded fields. */
export const asStored: RowDecoder = { key: () => ({}), row: (line) => ({ line }) };

interface RowDecoding extends Pick<ReadScope, 'layout'> {
  readonly shape: RowDecoder;
}

/** How two versions of a key differ, if they do. A missing version means no row. */
export function compareRows(
  { layout, shape }: RowDecoding,
  before: Pick<NewVersion, 'row'> | undefined,
  after: Pick<NewVersion, 'row'> | undefined,
): Pick<Difference, 'change' | 'key' | 'before' | 'after'> | undefined {
  const either = after ?? before;
  if (!either || (before && after && layout.mergeable(before.row, after.row))) return undefined;
  return {
    change: !before ? 'added' : after ? 'changed' : 'deleted',
    key: shape.key(either.row),
    before: before && shape.row(before.row),
    after: after && shape.row(after.row),
  };
}

/** The changes that these runs made to these keys, in order of run and then of key. */
export async function changesOfRuns(
  scope: RowDecoding & Pick<ReadScope, 'stores'>,
  records: readonly ControlRecord[],
  keys: readonly number[],
  source: Pick<VersionSource, 'select'> = scope.stores.history,
): Promise<Change[]> {
  const { time } = scope.layout;
  const changedBy = records.map(({ run }) => run);
  const [found, { horizon }] = await Promise.all([
    source.select({ keys, knownAt: 'ever', changedBy }),
    scope.stores.control.state(),
  ]);
  // Retention has removed versions before the horizon. The versions that are left there would look like changes.
  const start = horizon?.business ?? time.beginning;
  found.sort((left, right) => left.bsk - right.bsk || byStart(left, right));
  const openedBy = groupBy(found, ({ openedRun }) => openedRun);
  const closedBy = groupBy(found, ({ closedRun }) => closedRun);

  return records.flatMap(({ run, stamp, domain }) => {
    const opened = groupBy(openedBy.get(run) ?? [], ({ bsk }) => bsk);
    const closed = groupBy(closedBy.get(run) ?? [], ({ bsk }) => bsk);
    const knownAt = timestampToIso(stamp);
    return [...new Set([...opened.keys(), ...closed.keys()])]
      .sort((left, right) => left - right)
      .flatMap((bsk) => overlay(closed.get(bsk) ?? [], opened.get(bsk) ?? []))
      .flatMap(({ from, to, left, right }) => {
        const difference = to > start && compareRows(scope, left, right);
        const when = { run, knownAt, from: time.show(latest([from, start])), to: time.show(to) };
        return difference ? [{ ...difference, domain, ...when }] : [];
      });
  });
}

/** Which runs `changes` reports. */
export interface ChangeOptions {
  /** Only runs that committed after this `knownAt`. All unless set. */
  readonly since?: string | Date | undefined;
  /**
   * Only runs up to and including this `knownAt`. Pass it as `since` next time, and no change is missed or repeated.
   */
  readonly until?: string | Date | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** Everything that runs changed in a table, in order of commit. A reversal appears like any other run. */
export async function* changes<T extends Table>(
  db: Database,
  table: T,
  options: ChangeOptions = {},
): AsyncGenerator<Change<RowOf<T>, KeyOf<T>>> {
  const schema = z.strictObject({
    since: momentOption.optional(),
    until: momentOption.optional(),
    signal: signalOption,
  });
  yield* changesFor(db, table, checkInput(schema, options, 'The options of changes'), undefined);
}

/** The changes that the owner or a reader sees. `shapeOf` says how their rows are decoded. */
export async function* changesFor(
  db: Database,
  table: Table,
  { since, until, signal }: ChangeOptions,
  reader: CheckedReader | undefined,
  shapeOf: (scope: ReadScope) => RowDecoder = ({ shape }) => shape,
): AsyncGenerator<Change> {
  const inTable = <Result>(work: (scope: ReadScope) => Promise<Result>): Promise<Result | undefined> =>
    withTable(db, table, { signal }, work);
  const { records = [], purges = [] } =
    (await inTable(async (scope) => {
      const { control } = scope.stores;
      const committedAfter =
        since === undefined
          ? ((await control.state()).horizon?.technical ?? neverKnown)
          : await settledStamp(scope, since);
      const last = await (until === undefined ? lastSettledStamp(scope) : settledStamp(scope, until));
      const later = await control.list({ committedAfter });
      const undone = later.flatMap(({ reverses }) => reverses ?? []);
      const reversed = undone.length > 0 ? await control.list({ runs: undone }) : [];
      const stamps = new Map(reversed.filter(({ purged }) => purged).map(({ run, stamp }) => [run, stamp]));
      // Each purge, with the period of technical time that it rewrote.
      const purges = later.flatMap(({ run, stamp, reverses }) => {
        const from = stamps.get(reverses as number);
        return from ? [{ run, from, to: stamp }] : [];
      });
      return { records: later.filter(({ stamp }) => stamp <= last), purges };
    })) ?? {};

  async function* changesOf(group: readonly ControlRecord[]): AsyncGenerator<Change> {
    // A purge rewrites the runs after the purged one, so they can change keys that they did not touch at first. Those are
    // among the purge's own touched keys.
    const [first, last] = [group[0] as ControlRecord, group.at(-1) as ControlRecord];
    const rewriting = purges.filter(({ from, to }) => from < last.stamp && to > first.stamp);
    const runs = [...group, ...rewriting].map(({ run }) => run);
    const keys = keysIn((await inTable(({ stores }) => stores.control.touchedKeys({ runs }))) ?? []);
    if (keys.length > sizes.batch && group.length > 1) {
      // With several batches of keys, the changes would not come in order of run.
      for (const half of inBatches(group, Math.ceil(group.length / 2))) yield* changesOf(half);
      return;
    }
    for (const batch of inBatches(keys))
      yield* (await inTable(async (scope) =>
        changesOfRuns({ ...scope, shape: shapeOf(scope) }, group, batch, await versionSource(scope, reader)),
      )) ?? [];
  }
  for (const group of inGroups(records)) yield* changesOf(group);
}

/** Consecutive runs that together changed about one batch of rows. */
function* inGroups(records: readonly ControlRecord[]): Generator<ControlRecord[]> {
  let group: ControlRecord[] = [];
  let rows = 0;
  for (const record of records) {
    const { added, changed, deleted } = record.counts;
    const own = Math.max(added + changed + deleted, 1);
    if (group.length > 0 && rows + own > sizes.batch) {
      yield group;
      [group, rows] = [[], 0];
    }
    group.push(record);
    rows += own;
  }
  if (group.length > 0) yield group;
}
