import type { Transaction } from '@red/core';
import { nextMicrosecond, timestampToIso } from '@red/core/internal';
import { finishRun } from '@red/registry';
import { type Counts, noCounts } from '../model/records/records.js';
import type { StoredTable } from '../model/table/stored-table.js';
import { keptWarnings } from '../schema/log-weakening.js';
import { storageOf } from '../store/storage-of.js';
import { admitFile, findEarlierRun } from './admit-file.js';
import { businessDateOf } from './describe-run.js';
import { deliveryHeld } from './hold-reasons.js';
import { loadDeliveries } from './load-deliveries.js';
import type { DeliveryLoad, LoadOutcome } from './load-delivery.js';
import type { OpenLoad } from './open-load.js';
import type { PreparedTables } from './prepare-tables.js';

export interface LoadResult {
  /** This attempt. */
  readonly id: number;
  readonly group: number;
  /** `skipped` where the file was loaded already. `knownAt` is then that of its earlier run. */
  readonly status: 'done' | 'skipped';
  readonly businessDate: string;
  /** The run's technical time. */
  readonly knownAt: string;
  readonly counts: Counts;
}

function resultOf(
  { plan, run }: OpenLoad,
  status: LoadResult['status'],
  stamp: string,
  counts: Counts,
): LoadResult {
  const times = { businessDate: businessDateOf(plan), knownAt: timestampToIso(stamp) };
  return { id: run.id, group: run.group, status, ...times, counts };
}

/** Admits and loads deliveries into their prepared tables, and ends their runs. `observe` sees held ones too. */
export async function completeLoads(
  tx: Transaction,
  loads: readonly OpenLoad[],
  { tables, earlierRuns }: PreparedTables,
  signal: AbortSignal | undefined,
  observe: (load: DeliveryLoad, outcome: LoadOutcome) => Promise<void>,
): Promise<LoadResult[]> {
  const results = new Map<number, LoadResult>();
  const admitted: OpenLoad[] = [];
  let reversedAny = false;
  for (const [index, load] of loads.entries()) {
    const { plan, run } = load;
    // A reversal may have cascaded to this file's run.
    const earlier = reversedAny ? await findEarlierRun(tx, load) : earlierRuns[index];
    const { control } = storageOf(tx).table(tables.get(plan.table.name) as StoredTable);
    const last = earlier && plan.ifLoaded === 'reverse' ? await control.lastStamp() : undefined;
    const admission = await admitFile(tx, load, earlier);
    reversedAny ||= admission === 'replacing';
    if (typeof admission === 'string') {
      admitted.push({
        ...load,
        replacedAt: admission === 'replacing' && last ? nextMicrosecond(last) : undefined,
      });
      continue;
    }
    const [record] = await control.list({ runs: [admission.id] });
    await finishRun(tx, run, { status: 'skipped', checksum: admission.checksum });
    results.set(run.id, resultOf(load, 'skipped', record?.stamp as string, noCounts));
  }

  await loadDeliveries(tx, admitted, tables, signal, async (load, outcome) => {
    const { plan, run, extract, stores, stamp } = load;
    const { counts, reasons, rejects, record } = outcome;
    await observe(load, outcome);
    if (!record) throw deliveryHeld(plan, run.id, reasons, counts, rejects);

    const { totalBytes } = extract;
    plan.onProgress?.({
      table: plan.table.name,
      phase: 'committing',
      records: counts.read,
      bytes: totalBytes ?? 0,
      totalBytes,
    });
    await plan.alongside?.(stores, run);
    const message = `The delivery was loaded by force, although ${record.forced}.`;
    await finishRun(tx, run, {
      checksum: extract.checksum(),
      counts: { [plan.table.name]: counts },
      warning: [
        ...(record.forced ? [{ code: 'DELIVERY_FORCED', message }] : []),
        ...keptWarnings(load.layout.table, plan.table),
      ],
    });
    results.set(run.id, resultOf(load, 'done', stamp, counts));
  });
  return loads.map(({ run }) => results.get(run.id) as LoadResult);
}
