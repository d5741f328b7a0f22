import { type Database, migrate } from '@red/core';
import { codesFormat, type RunHandle } from '@red/registry';
import { registerReversals } from '../reversal/reverse.js';
import { historyFormat } from '../store/postgres/history-format.js';
import type { OpenLoad } from './open-load.js';
import type { LoadPlan } from './plan/load-plan.js';
import { receiveLoads } from './receive-loads.js';

/** Opens the deliveries at their beginning, and closes what it opened before. */
export type OpenLoads = (runs: readonly RunHandle[]) => Promise<OpenLoad[]>;

export async function prepareFor(db: Database, plans: readonly LoadPlan[]): Promise<void> {
  await migrate(db, historyFormat);
  registerReversals(db);
  if (plans.some(({ table }) => table.columns.some(({ codes }) => codes))) await migrate(db, codesFormat);
}

/** Receives the sources, and lets `work` open them as often as it needs. All is closed afterwards. */
export async function withDeliveries<Result>(
  db: Database,
  plans: readonly LoadPlan[],
  signal: AbortSignal | undefined,
  work: (open: OpenLoads) => Promise<Result>,
): Promise<Result> {
  const opened: { close(): Promise<void> }[] = [];
  const extracts: typeof opened = [];
  const close = (resources: typeof opened): Promise<unknown> =>
    Promise.allSettled(resources.splice(0).map((resource) => resource.close()));
  try {
    const received = await receiveLoads(db, plans, signal, (delivery) => opened.push(delivery));
    return await work(async (runs) => {
      await close(extracts);
      const open: OpenLoad[] = [];
      for (const load of received) {
        const extract = await load.delivery.open();
        extracts.push(extract);
        open.push({ ...load, extract, run: runs[open.length] as RunHandle });
      }
      return open;
    });
  } finally {
    await Promise.all([close(extracts), close(opened)]);
  }
}
