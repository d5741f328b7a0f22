import {
  type Database,
  RedError,
  sqlStateOf,
  type Transaction,
  throwIfCancelled,
  timestampToIso,
  transact,
} from '@red/core';
import { failRun, finishRun, startRun } from '@red/registry';
import { type StoredTable, tableLock } from '../definition/stored-table.js';
import { runKinds, teachReversals } from '../repair/reverse.js';
import { type Counts, noCounts } from '../storage/records.js';
import { storageOf } from '../storage/storage-of.js';
import { BusinessTime } from '../timeline/business-time.js';
import { admitFile, fileOf } from './admit-file.js';
import { deliveryHeld } from './hold-reasons.js';
import { openKeyWriters } from './key-writers.js';
import type { DeliveryLoad, LoadOutcome } from './load-delivery.js';
import type { LoadPlan } from './load-plan.js';
import { loadDeliveries, type OpenLoad, prepareTables } from './load-transaction.js';
import { migrateFor, type StartedLoad, withDeliveries } from './with-deliveries.js';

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

interface Held {
  readonly load: DeliveryLoad;
  readonly outcome: LoadOutcome;
}

const deadlock = '40P01';
const mostAttempts = 10;

/** Runs loads in one transaction. Each is in the run log from its start, whatever becomes of it. */
export async function runLoads(
  db: Database,
  plans: readonly LoadPlan[],
  signal: AbortSignal | undefined,
): Promise<LoadResult[]> {
  throwIfCancelled(signal);
  await migrateFor(db, plans);
  teachReversals(db);
  const started: StartedLoad[] = [];
  let held: Held | undefined;
  try {
    for (const plan of plans) {
      const { table, labels, date } = plan;
      const businessDate = new BusinessTime(table).show(date);
      const run = await startRun(db, {
        ...labels,
        kind: runKinds[plan.mode],
        table: table.name,
        businessDate,
        file: fileOf(plan),
      });
      started.push({ plan, run });
    }
    return await withDeliveries(db, started, signal, async (open) => {
      for (let attempt = 1; attempt <= mostAttempts; attempt++) {
        const loads = await open();
        const work = (tx: Transaction): Promise<LoadResult[] | undefined> =>
          attemptLoads(tx, loads, signal, (load, outcome) => {
            held = { load, outcome };
          });
        const results = await transact(db, work, { signal }).catch((error: unknown) => {
          if (sqlStateOf(error) !== deadlock || attempt === mostAttempts) throw error;
        });
        if (results) return results;
      }
      throw new RedError(
        'DEFINITION_OUTDATED',
        'The definition of a table keeps changing under this load. History is unchanged. Give all its loads the same one.',
      );
    });
  } catch (error) {
    // The reasons for a hold are worth more than an error in recording them.
    if (held) await keepReasons(db, held).catch(() => {});
    for (const { plan, run } of started) {
      const counts = held?.load.run === run ? { [plan.table.name]: held.outcome.counts } : undefined;
      await failRun(db, run, error, counts && { status: 'held', counts });
    }
    throw error;
  }
}

/** Gives nothing where it changed a table instead: that locks readers out, so it is committed before the load. */
async function attemptLoads(
  tx: Transaction,
  loads: readonly OpenLoad[],
  signal: AbortSignal | undefined,
  onHeld: (load: DeliveryLoad, outcome: LoadOutcome) => void,
): Promise<LoadResult[] | undefined> {
  const { tables, changed } = await prepareTables(tx, loads);
  if (changed) return undefined;

  const results = new Map<number, LoadResult>();
  const report = (
    { plan, run }: OpenLoad,
    status: LoadResult['status'],
    stamp: string,
    counts: Counts,
  ): void => {
    const businessDate = new BusinessTime(plan.table).show(plan.date);
    results.set(run.id, {
      id: run.id,
      group: run.group,
      status,
      businessDate,
      knownAt: timestampToIso(stamp),
      counts,
    });
  };

  for (const load of loads) {
    const earlier = await admitFile(tx, load.plan, load.run, load.delivery);
    if (!earlier) continue;
    const { control } = storageOf(tx).table(tables.get(load.plan.table.name) as StoredTable);
    const [record] = await control.list({ runs: [earlier.id] });
    await finishRun(tx, load.run, { status: 'skipped', checksum: earlier.checksum });
    report(load, 'skipped', record?.stamp as string, noCounts);
  }

  const admitted = loads.filter(({ run }) => !results.has(run.id));
  await loadDeliveries(tx, admitted, tables, signal, async (load, outcome) => {
    const { plan, run, extract, stores, stamp } = load;
    const { counts, reasons, rejects } = outcome;
    if (!outcome.record) {
      onHeld(load, outcome);
      throw deliveryHeld(plan, run.id, reasons, counts, rejects);
    }
    const { totalBytes } = extract;
    plan.onProgress?.({
      table: plan.table.name,
      phase: 'committing',
      records: counts.read,
      bytes: totalBytes ?? 0,
      totalBytes,
    });
    await plan.alongside?.(stores, run);
    await finishRun(tx, run, { checksum: extract.checksum(), counts: { [plan.table.name]: counts } });
    report(load, 'done', stamp, counts);
  });
  return loads.map(({ run }) => results.get(run.id) as LoadResult);
}

/** The held load was rolled back. This stores its rejects and unmatched codes again, for people to look at. */
async function keepReasons(db: Database, { load, outcome }: Held): Promise<void> {
  if (outcome.rejects.length === 0) return;
  const { table } = load.layout;
  await transact(db, async (tx) => {
    await tx.lock(tableLock(table.name));
    const keys = await openKeyWriters(tx, [table]);
    const keyed = outcome.rejects.filter(({ key }) => key !== undefined);
    const bsks = await keys.resolve(
      table.name,
      keyed.map(({ key }) => key as string),
    );
    await keys.finish();
    const numbered = new Map(keyed.map(({ key }, index) => [key, bsks[index]]));
    storageOf(tx)
      .table(table)
      .staging.reject(outcome.rejects.map(({ key, ...reject }) => ({ ...reject, bsk: numbered.get(key) })));
    await outcome.codes.record(tx, load.run);
  });
}
