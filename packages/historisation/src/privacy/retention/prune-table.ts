import type { Transaction } from '@red/core';
import { openKeyWriters } from '../../history/key-writers.js';
import { blankLinks } from '../../history/link-rows.js';
import { replaceHistories } from '../../history/replace-histories.js';
import { readHistories, storedDomains } from '../../history/rewrite-histories.js';
import { fullRunsOf } from '../../history/run-ranks.js';
import { placeOf, rowsWithPlaces } from '../../model/privacy/rows-with-places.js';
import type { Horizon } from '../../model/records/privacy-records.js';
import type { ControlRecord } from '../../model/records/records.js';
import type { RowLayout } from '../../model/table/row-layout.js';
import { neverKnown } from '../../model/timeline/business-time.js';
import type { Rewrite } from '../../model/timeline/changed-openings.js';
import { latest } from '../../model/timeline/intervals.js';
import { type OldFullRun, pruneHistory } from '../../model/timeline/prune-history.js';
import { storageOf } from '../../store/storage-of.js';
import { removeDerivedData } from '../derived/remove-derived-data.js';

// Each function here needs the table's lock, unless it only reads.

/**
 * Computes the new horizon from these cut-offs, and finds the keys to prune. The horizon never moves back. On the
 * technical axis it is the last run before the cut-off, since all that was known from that run on is kept.
 */
export async function planPruning(
  tx: Transaction,
  layout: RowLayout,
  cutoffs: Partial<Horizon>,
): Promise<{ horizon: Horizon; keys: readonly number[] }> {
  const { control, history } = storageOf(tx).table(layout.table);
  const records = await control.list({});
  const earlier = (await control.state()).horizon;
  const last = records.findLast(({ stamp }) => stamp <= (cutoffs.technical ?? neverKnown));
  const business = cutoffs.business ?? layout.time.beginning;
  const horizon = {
    business: latest([business, earlier?.business ?? business]),
    technical: latest([last?.stamp ?? neverKnown, earlier?.technical ?? neverKnown]),
    ...(earlier?.unfinished && { unfinished: true }),
  };
  const lastFull = oldFullRuns(layout, records, horizon).findLast(({ stamp }) => stamp <= horizon.technical);
  return { horizon, keys: await history.keysToPrune(horizon, lastFull?.date) };
}

/**
 * The full runs behind the horizon whose statements may still count, and so must outlast the versions that show them.
 */
function oldFullRuns({ time }: RowLayout, records: readonly ControlRecord[], horizon: Horizon): OldFullRun[] {
  const stamps = new Map(records.map(({ run, stamp }) => [run, stamp]));
  const old = records.filter(
    ({ stamp, date, purged }) => !purged && (stamp <= horizon.technical || date < horizon.business),
  );
  const reversals = new Map(old.map(({ run, reversedBy }) => [run, reversedBy]));
  return fullRunsOf(old, time).flatMap((run) => {
    const id = reversals.get(run.id);
    const reversal = id === undefined ? undefined : { id, stamp: stamps.get(id) as string };
    return !reversal || reversal.stamp > horizon.technical ? { ...run, reversal } : [];
  });
}

/** Removes the expired versions and statements of these keys. Unless it is a dry run, store the horizon first. */
export async function pruneKeys(
  tx: Transaction,
  layout: RowLayout,
  horizon: Horizon,
  keys: readonly number[],
  dryRun: boolean,
): Promise<{ versions: number; statements: number }> {
  const stores = storageOf(tx).table(layout.table);
  const changed = new Set<number>();
  const remaining = new Set<string>();
  const expiredRuns = new Set<string>();
  const pruned = new Map<string, Rewrite[]>();
  let [versions, statements] = [0, 0];

  for (const domain of storedDomains(layout)) {
    const runs = oldFullRuns(layout, await stores.control.list({ domain }), horizon);
    const rewrites: Rewrite[] = [];
    for (const [bsk, history] of await readHistories(layout, stores, domain, keys)) {
      const next = pruneHistory(history, horizon, runs, layout);
      for (const place of rowsWithPlaces(next)) remaining.add(placeOf(place));
      const kept = new Set([...next.versions, ...next.storedStatements]);
      const removed = [...history.versions, ...history.storedStatements].filter((item) => !kept.has(item));
      if (removed.length === 0) continue;
      const expired = history.versions.length - next.versions.length;
      versions += expired;
      statements += removed.length - expired;
      for (const place of rowsWithPlaces(history))
        if (!remaining.has(placeOf(place))) expiredRuns.add(`${place.run} ${bsk}`);
      rewrites.push({ bsk, before: history, after: next });
      changed.add(bsk);
    }
    if (rewrites.length > 0) pruned.set(domain, rewrites);
  }

  if (dryRun || changed.size === 0) return { versions, statements };

  // With an expired row go all records that its run staged for the key, such as duplicates.
  const staged = (await stores.staging.find({ keys: [...changed] })).filter(
    (record) => expiredRuns.has(`${record.run} ${record.bsk}`) && !remaining.has(placeOf(record)),
  );
  if (staged.length > 0) stores.staging.remove({ keys: [...changed], places: staged });
  for (const [domain, rewrites] of pruned) await replaceHistories(stores, domain, [rewrites]);
  const writers = await openKeyWriters(tx, [layout.table]);
  await blankLinks(layout, stores, writers, [...changed]);
  await writers.finish();
  storageOf(tx).retention.setHorizon(layout.table.name, { ...horizon, unfinished: true });
  return { versions, statements };
}

/** Ends a table's retention, also one that was interrupted. Until then its materialised marts count as stale. */
export async function finishPruning(tx: Transaction, { table }: RowLayout): Promise<void> {
  const { retention, table: storesOf } = storageOf(tx);
  const { horizon } = await storesOf(table).control.state();
  if (!horizon?.unfinished) return;
  await removeDerivedData(tx, table);
  retention.setHorizon(table.name, { business: horizon.business, technical: horizon.technical });
}
