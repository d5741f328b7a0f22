import type { Transaction } from '@red/core';
import { openKeyWriters } from '../load/key-writers.js';
import { fullRunsOf, statingRun } from '../load/standing-full-runs.js';
import { relinkKeys } from '../references/link-rows.js';
import type { ControlRecord } from '../storage/records.js';
import type { TableStores } from '../storage/stores.js';
import type { BusinessTime } from '../timeline/business-time.js';
import { historyReplayer, type ReplayStep } from '../timeline/replay-history.js';
import type { Undoing } from './reverse-step.js';
import { rewriteHistories } from './rewrite-histories.js';

/** Removes a reversed run's data from every place and both time axes. Its row in CTL stays, marked as purged. */
export async function purgeRun(
  tx: Transaction,
  { layout, stores, record, keys, footprint }: Undoing,
): Promise<void> {
  const { time } = layout;
  const { run, domain } = record;
  stores.staging.unstage([run]);
  stores.staging.removeRejects(run);
  await removeHeldRejects(stores, record);
  stores.fusions.remove(run);
  stores.fingerprints.clear();
  stores.control.mark([run], { staged: false });
  stores.control.mark([run], { purged: true });

  const steps = stepsAfter(record, await stores.control.list({ domain }), time);
  const replay = historyReplayer(statingRun(record, time), steps, layout, (row) => layout.trackedOnly(row));
  await rewriteHistories(layout, stores, domain, keys, (stored, bsk) => {
    const history = replay(stored);
    // The later runs now have other effects on this key than their own footprints say.
    footprint.add(bsk, {
      changed: [time.witness(record.date), ...history.versions],
      evidence: history.evidence,
    });
    return history;
  });

  if (layout.table.references.length === 0) return;
  const writers = await openKeyWriters(tx, [layout.table]);
  await relinkKeys(layout, stores, writers, keys);
  await writers.finish();
}

/** Earlier attempts at the same domain and date that were held left copies of the delivery's records in ERR. */
async function removeHeldRejects({ staging, control }: TableStores, purged: ControlRecord): Promise<void> {
  if (purged.mode !== 'full' && purged.mode !== 'delta') return;
  const runs = [...(await staging.rejectCounts()).keys()].filter((run) => run < purged.run);
  const committed = new Set((await control.list({ runs })).map(({ run }) => run));
  for (const run of runs.filter((each) => !committed.has(each))) {
    const [reject] = await staging.rejects(run);
    if (reject?.domain === purged.domain && reject.date === purged.date) staging.removeRejects(run);
  }
}

/** The runs that were committed after the purged one, from all of a domain's in order of commit. */
function stepsAfter(
  purged: ControlRecord,
  records: readonly ControlRecord[],
  time: BusinessTime,
): ReplayStep[] {
  const standing = new Map<number, ControlRecord>();
  const steps: ReplayStep[] = [];
  for (const record of records) {
    const reversed = standing.get(record.reverses ?? -1);
    if (record.purged || record.mode === 'fusion' || (record.mode === 'reversal' && !reversed)) continue;
    if (reversed) standing.delete(reversed.run);
    if (record.stamp > purged.stamp) {
      const fullRuns = fullRunsOf([...standing.values()], time);
      steps.push({
        run: statingRun(record, time),
        reverses: reversed && statingRun(reversed, time),
        fullRuns,
      });
    }
    if (!reversed) standing.set(record.run, record);
  }
  return steps;
}
