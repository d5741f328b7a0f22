import type { Transaction } from '@red/core';
import { forgetUnmatchedOfRuns } from '@red/registry/internal';
import { openKeyWriters } from '../history/key-writers.js';
import { blankLinks, relinkKeys } from '../history/link-rows.js';
import { eventLoopPause } from '../history/pacing.js';
import { rewriteHistories } from '../history/rewrite-histories.js';
import { statingRun } from '../history/run-ranks.js';
import { heldRuns } from '../history/stored-rejects.js';
import { inBatches } from '../model/batches.js';
import type { RowLayout } from '../model/table/row-layout.js';
import type { KeyHistory, StatingRun } from '../model/timeline/key-history.js';
import { type ReplayStep, replayWithout } from '../model/timeline/replay-history.js';
import { removeDerivedData } from '../privacy/derived/remove-derived-data.js';
import { storageOf } from '../store/storage-of.js';
import type { RunToUndo } from './run-to-undo.js';

/** Removes a reversed run's data from every place and both time axes. Its row in CTL stays, marked as purged. */
export async function purgeRun(tx: Transaction, toUndo: RunToUndo): Promise<void> {
  const { layout, stores, record, keys, touched } = toUndo;
  const { time } = layout;
  const { run, domain } = record;
  stores.staging.remove({ runs: [run] });
  stores.rejects.remove({ runs: [run] });
  await removeHeldRejects(tx, toUndo);
  stores.fusions.remove({ run });
  // The cursor's value comes from the rows that were read, and the header may be a record.
  const cursor = record.cursor && { name: record.cursor.name, value: undefined };
  stores.control.update([run], { staged: false, purged: true, reading: undefined, cursor });

  const steps = await replaySteps(tx, toUndo);
  const pause = eventLoopPause();
  await rewriteHistories(layout, stores, domain, keys, async (stored) => {
    const replay = replayWithout(statingRun(record, time), steps, [...stored.values()], layout);
    let progress = replay.next();
    for (; !progress.done; progress = replay.next()) await pause();
    const histories = progress.value;
    // The later runs now affect these keys in ways that their own touched keys do not list. So the reversal lists them.
    for (const [index, bsk] of [...stored.keys()].entries()) {
      const { versions, storedStatements } = histories[index] as KeyHistory;
      touched.add(bsk, { changed: [time.readBackInterval(record.date), ...versions], storedStatements });
    }
    return histories;
  });

  await purgeLinks(tx, toUndo);
  await removeDerivedData(tx, layout.table);
}

async function purgeLinks(tx: Transaction, { layout, stores, keys }: RunToUndo): Promise<void> {
  if (layout.table.references.length === 0) return;
  const writers = await openKeyWriters(tx, [layout.table]);
  for (const batch of inBatches(keys)) {
    const rows = await stores.history.everyRow(batch);
    const hasRows = (bsk: number): boolean => !!rows.get(bsk)?.length;
    const emptied = batch.filter((bsk) => !hasRows(bsk));
    await relinkKeys(layout, stores, writers, batch.filter(hasRows));
    await blankLinks(layout, stores, writers, emptied);
  }
  await writers.finish();
}

/** Earlier attempts at the same domain and date that were held left copies of the delivery's records in ERR. */
async function removeHeldRejects(tx: Transaction, { stores, record: purged }: RunToUndo): Promise<void> {
  if (purged.mode !== 'full' && purged.mode !== 'delta') return;
  for (const run of (await heldRuns(stores)).filter((each) => each < purged.run)) {
    const [reject] = await stores.rejects.find({ runs: [run], limit: 1 });
    if (reject?.domain !== purged.domain || reject.date !== purged.date) continue;
    stores.rejects.remove({ runs: [run] });
    await forgetUnmatchedOfRuns(tx, [run]);
  }
}

/** All of a domain's runs that shape its timelines, in order of commit. */
async function replaySteps(tx: Transaction, toUndo: RunToUndo): Promise<ReplayStep[]> {
  const { layout, stores } = toUndo;
  const records = await stores.control.list({ domain: toUndo.record.domain });
  const layouts = new Map<number, RowLayout>();
  for (const version of new Set(records.map(({ definitionVersion }) => definitionVersion))) {
    const definition = await storageOf(tx).catalog.definition(layout.table.name, version);
    layouts.set(version, layout.trackedAsIn(definition ?? layout.table));
  }
  const active = new Map<number | undefined, StatingRun>();
  const steps: ReplayStep[] = [];
  for (const record of records) {
    const reverses = active.get(record.reverses);
    if (record.purged || record.mode === 'fusion' || (record.mode === 'reversal' && !reverses)) continue;
    const rules = layouts.get(record.definitionVersion) as RowLayout;
    const run = statingRun(record, rules.time);
    steps.push({ run, reverses, rules });
    if (reverses) active.delete(reverses.id);
    else active.set(run.id, run);
  }
  return steps;
}
