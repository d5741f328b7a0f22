import type { Transaction } from '@red/core';
import type { ReversalStep, RunCounts } from '@red/registry';
import { refuseEarlyRun } from '../history/horizon.js';
import { noCounts } from '../model/records/records.js';
import { RowLayout } from '../model/table/row-layout.js';
import { TouchedKeysBuilder } from '../model/timeline/touched-keys.js';
import { hideRestrictedLater, recheckRunLater, withRecheck } from '../privacy/recheck/recheck.js';
import { storageOf } from '../store/storage-of.js';
import { purgeRun } from './purge-run.js';
import { refuseDuplicates } from './refuse-duplicates.js';
import { affectedKeys, type RunToUndo } from './run-to-undo.js';
import { withdrawStatements } from './withdraw-statements.js';

/** Undoes one run on its table, whose lock the registry holds. */
export function reverseStep(tx: Transaction, step: ReversalStep): Promise<RunCounts> {
  return withRecheck(tx, () => undoRun(tx, step));
}

async function undoRun(tx: Transaction, step: ReversalStep): Promise<RunCounts> {
  const { run, by, purge, alreadyReversed } = step;
  const storage = storageOf(tx);
  const table = await storage.catalog.definition(run.table ?? '');
  const stores = table && storage.table(table);
  const [record] = (await stores?.control.list({ runs: [run.id] })) ?? [];
  // The table was dropped, and the run's data with it.
  if (!table || !stores || !record) return {};

  const layout = new RowLayout(table);
  const state = await stores.control.state();
  if (record.mode !== 'fusion') refuseEarlyRun(layout, state.horizon, record);
  const stamp = await storage.clock.stamp([table.name], state.lastStamp);
  const { domain, date, mode } = record;
  const keys = await affectedKeys(layout, stores, record);
  const touched = new TouchedKeysBuilder(date, layout.openEnd);
  const toUndo: RunToUndo = { layout, stores, record, by: { id: by.id, stamp }, keys, touched };

  let counts = noCounts;
  if (!alreadyReversed) {
    if (mode === 'fusion') stores.fusions.close(run.id, toUndo.by);
    else counts = await withdrawStatements(toUndo);
    stores.control.update([run.id], { reversedBy: by.id });
  }
  if (purge) await purgeRun(tx, toUndo);
  else if (mode === 'edit') await refuseDuplicates(toUndo);
  recheckRunLater(tx, table, state);
  if (state.restricted && mode === 'fusion') hideRestrictedLater(tx);

  const reversal = { run: by.id, group: by.group, mode: 'reversal', reverses: run.id, stamp } as const;
  stores.control.add(
    { ...reversal, domain, date, definitionVersion: table.version, counts, missing: 0, staged: false },
    touched.build(),
  );
  return { [table.name]: counts };
}
