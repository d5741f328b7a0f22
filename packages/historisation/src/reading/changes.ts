import {
  checkInput,
  type Database,
  type KeyOf,
  type RowOf,
  signalOption,
  type Table,
  timestampToIso,
} from '@red/core';
import { z } from 'zod';
import { groupBy, inBatches } from '../batches.js';
import { momentOption } from '../option-schemas.js';
import type { ControlRecord } from '../storage/records.js';
import { neverKnown } from '../timeline/business-time.js';
import { keysIn } from '../timeline/footprint.js';
import { latest, overlay } from '../timeline/intervals.js';
import type { NewVersion } from '../timeline/key-history.js';
import { byStart } from '../timeline/timeline.js';
import { settledStamp } from './known-at.js';
import { type ReadScope, withTable } from './with-table.js';

export interface Difference<Row = Record<string, unknown>, Key = Record<string, unknown>> {
  readonly change: 'added' | 'changed' | 'deleted';
  readonly key: Key;
  readonly domain: string;
  readonly before: Row | undefined;
  readonly after: Row | undefined;
  /** The run that brought it about, and that run's technical time. */
  readonly run: number;
  readonly knownAt: string;
}

/** What one run changed for one key over an interval of business time. */
export interface Change<Row = Record<string, unknown>, Key = Record<string, unknown>>
  extends Difference<Row, Key> {
  readonly from: string;
  readonly to: string;
}

type Held = Pick<NewVersion, 'row'> | undefined;

/** Gives the function that describes how two rows of a key differ, if they do. */
export function rowComparer({
  layout,
  shape,
}: Pick<ReadScope, 'layout' | 'shape'>): (
  before: Held,
  after: Held,
) => Pick<Difference, 'change' | 'key' | 'before' | 'after'> | undefined {
  const same = layout.mergeable;
  return (before, after) => {
    const either = after ?? before;
    if (!either || (before && after && same(before.row, after.row))) return undefined;
    return {
      change: !before ? 'added' : after ? 'changed' : 'deleted',
      key: shape.key(either.row),
      before: before && shape.row(before.row),
      after: after && shape.row(after.row),
    };
  };
}

export async function changesOfRun(
  scope: Pick<ReadScope, 'stores' | 'layout' | 'shape'>,
  { run, stamp, domain }: ControlRecord,
  keys: readonly number[],
): Promise<Change[]> {
  const { time } = scope.layout;
  const compare = rowComparer(scope);
  const found = await scope.stores.history.select({ domain, keys, knownAt: 'ever', changedBy: run });
  const byKey = groupBy(found.sort(byStart), ({ bsk }) => bsk);
  // Retention has removed versions there, and what is left of a run's would look like changes.
  const start = (await scope.stores.control.state()).horizon?.business ?? time.beginning;
  return keys.flatMap((bsk) => {
    const versions = byKey.get(bsk) ?? [];
    const closed = versions.filter(({ closedRun }) => closedRun === run);
    const opened = versions.filter(({ openedRun }) => openedRun === run);
    return overlay(closed, opened).flatMap(({ from, to, left, right }) => {
      const difference = to > start && compare(left, right);
      const when = {
        run,
        knownAt: timestampToIso(stamp),
        from: time.show(latest([from, start])),
        to: time.show(to),
      };
      return difference ? [{ ...difference, domain, ...when }] : [];
    });
  });
}

export interface ChangeOptions {
  /** Runs committed after this `knownAt`. All unless set. */
  readonly since?: string | Date | undefined;
  /** Up to and including this one. Pass it as `since` next time, and no change is missed or repeated. */
  readonly until?: string | Date | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** A feed of everything that runs changed in a table, in order of commit. Reversals are in it like any run. */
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
  const { since, until, signal } = checkInput(schema, options, 'The options of changes');
  const records = await withTable(db, table, { signal }, async (scope) => {
    const committedAfter =
      since === undefined
        ? ((await scope.stores.control.state()).horizon?.technical ?? neverKnown)
        : await settledStamp(scope, since);
    const last = await settledStamp(scope, until);
    return (await scope.stores.control.list({ committedAfter })).filter(({ stamp }) => stamp <= last);
  });

  for (const record of records ?? []) {
    const touched = await withTable(db, table, { signal }, ({ stores }) =>
      stores.control.touchedKeys({ runs: [record.run] }),
    );
    for (const keys of inBatches(keysIn(touched ?? []))) {
      yield* (await withTable(db, table, { signal }, (scope) => changesOfRun(scope, record, keys))) ?? [];
    }
  }
}
