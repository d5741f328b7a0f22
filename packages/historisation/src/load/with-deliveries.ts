import { type Database, migrate, type ObjectSource, type TextSource } from '@red/core';
import { codesFormat, type RunHandle } from '@red/registry';
import type { Delivery } from '../delivery/delivery.js';
import { knownNames } from '../delivery/match-header.js';
import { receiveDelivery } from '../delivery/receive-delivery.js';
import { teachReversals } from '../repair/reverse.js';
import { historyFormat } from '../storage/postgres/history-format.js';
import { compareInDatabase } from './compare-in-database.js';
import type { LoadPlan } from './load-plan.js';
import type { OpenLoad } from './open-load.js';
import { resumeSource } from './resume-source.js';

type ReceivedLoad = Omit<OpenLoad, 'extract' | 'run'>;
/** Opens the deliveries at their beginning, and closes what it opened before. */
export type OpenLoads = (runs: readonly RunHandle[]) => Promise<OpenLoad[]>;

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
  work: (open: OpenLoads) => Promise<Result>,
): Promise<Result> {
  const opened: { close(): Promise<void> }[] = [];
  const extracts: typeof opened = [];
  const close = (resources: typeof opened): Promise<unknown> =>
    Promise.allSettled(resources.splice(0).map((resource) => resource.close()));
  try {
    const received: ReceivedLoad[] = [];
    for (const plan of plans) {
      const load = await receiveLoad(db, plan, signal);
      opened.push(load.delivery);
      received.push(load);
    }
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

async function receiveLoad(
  db: Database,
  plan: LoadPlan,
  signal: AbortSignal | undefined,
): Promise<ReceivedLoad> {
  const { source, table, transform, onProgress } = plan;
  const receive = (records: ObjectSource | TextSource): Promise<Delivery> =>
    receiveDelivery(records, {
      signal,
      transform,
      isKnownName: knownNames(table, plan),
      readsNumbers:
        plan.sequenceColumn !== undefined ||
        table.columns.some(({ type }) => ['integer', 'bigint', 'numeric', 'double'].includes(type)),
      onRecords: (records, bytes) =>
        onProgress?.({ table: table.name, phase: 'receiving', records, bytes, totalBytes: undefined }),
    });

  if ('cursorName' in source) {
    const resumed = await resumeSource(db, plan, source, signal);
    return { plan, resumed, delivery: await receive(resumed.objects) };
  }
  return {
    plan,
    ...((await compareInDatabase(db, plan, signal, receive)) ?? { delivery: await receive(source) }),
  };
}
