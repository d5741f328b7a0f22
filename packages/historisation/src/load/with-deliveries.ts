import { type Database, migrate, type ObjectSource, type TextSource } from '@red/core';
import { codesFormat, type RunHandle } from '@red/registry';
import { knownNames } from '../delivery/match-header.js';
import { receiveDelivery } from '../delivery/receive-delivery.js';
import { teachReversals } from '../repair/reverse.js';
import { historyFormat } from '../storage/postgres/history-format.js';
import type { LoadPlan } from './load-plan.js';
import type { OpenLoad } from './load-transaction.js';
import { resumeSource } from './resume-source.js';

export async function prepareFor(db: Database, plans: readonly LoadPlan[]): Promise<void> {
  await migrate(db, historyFormat);
  teachReversals(db);
  if (plans.some(({ table }) => table.columns.some(({ codes }) => codes))) await migrate(db, codesFormat);
}

/** Receives the sources, and lets `work` open them as often as it needs. All is closed afterwards. */
export async function withDeliveries<Result>(
  db: Database,
  plans: readonly LoadPlan[],
  signal: AbortSignal | undefined,
  work: (open: (runs: readonly RunHandle[]) => Promise<OpenLoad[]>) => Promise<Result>,
): Promise<Result> {
  const opened: { close(): Promise<void> }[] = [];
  try {
    const received: Omit<OpenLoad, 'extract' | 'run'>[] = [];
    for (const plan of plans) {
      const { source } = plan;
      const resumed = 'cursorName' in source ? await resumeSource(db, plan, source, signal) : undefined;
      const delivery = await receiveDelivery(resumed?.objects ?? (source as ObjectSource | TextSource), {
        signal,
        transform: plan.transform,
        isKnownName: knownNames(plan.table, plan),
        onRecords: (records, bytes) =>
          plan.onProgress?.({
            table: plan.table.name,
            phase: 'receiving',
            records,
            bytes,
            totalBytes: undefined,
          }),
      });
      opened.push(delivery);
      received.push({ plan, delivery, resumed });
    }
    return await work(async (runs) => {
      const open: OpenLoad[] = [];
      for (const load of received) {
        const extract = await load.delivery.open();
        opened.push(extract);
        open.push({ ...load, extract, run: runs[open.length] as RunHandle });
      }
      return open;
    });
  } finally {
    await Promise.allSettled(opened.map((resource) => resource.close()));
  }
}
