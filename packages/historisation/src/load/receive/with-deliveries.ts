import { type Database, migrate, RedError } from '@red/core';
import { isUnsettledDateOrder } from '@red/core/internal';
import { codesFormat, type RunHandle } from '@red/registry';
import type { Delivery, DeliveryExtract } from '../../delivery/delivery.js';
import { registerReversals } from '../../reversal/reverse.js';
import { historyFormat } from '../../store/postgres/history-format.js';
import type { LoadPlan } from '../plan/load-plan.js';
import { DateOrderFinder, withOrdersOf } from './date-orders.js';
import type { OpenLoad } from './open-load.js';
import { receiveLoads } from './receive-loads.js';

/** Opens the deliveries at their beginning, and closes what it opened before. */
export type OpenLoads = (runs: readonly RunHandle[]) => Promise<OpenLoad[]>;

export async function prepareWarehouse(
  db: Database,
  plans: readonly (Pick<LoadPlan, 'table'> & Partial<Pick<LoadPlan, 'children'>>)[],
): Promise<void> {
  await migrate(db, historyFormat);
  registerReversals(db);
  const loads = [...plans, ...plans.flatMap(({ children = [] }) => children)];
  if (loads.some(({ table }) => table.columns.some(({ codes }) => codes))) await migrate(db, codesFormat);
}

/**
 * Receives the sources, lets `work` open them as often as it needs, and closes them. If another run has changed the
 * table's cursor or history since they were received, it receives them once more. `work` also gets the plans that
 * the sources have added, whose runs it must pass after the others.
 */
export async function withDeliveries<Result>(
  db: Database,
  plans: readonly LoadPlan[],
  signal: AbortSignal | undefined,
  work: (open: OpenLoads, added: readonly LoadPlan[]) => Promise<Result>,
): Promise<Result> {
  try {
    return await receiveOnce(db, plans, signal, work);
  } catch (error) {
    const isOutdated =
      error instanceof RedError && ['CURSOR_MOVED', 'COMPARISON_OUTDATED'].includes(error.code);
    if (!isOutdated || !plans.every(canBeReadAgain)) throw error;
    const comparedUnderLock = plans.map((plan) => ({ ...plan, fingerprints: false }));
    return receiveOnce(db, comparedUnderLock, signal, work);
  }
}

/** An iterable may be empty the second time. */
function canBeReadAgain({ source }: LoadPlan): boolean {
  return 'repeatable' in source
    ? source.repeatable
    : Array.isArray(source) || 'cursorName' in source || 'inDatabase' in source;
}

async function receiveOnce<Result>(
  db: Database,
  plans: readonly LoadPlan[],
  signal: AbortSignal | undefined,
  work: (open: OpenLoads, added: readonly LoadPlan[]) => Promise<Result>,
): Promise<Result> {
  const deliveries: Delivery[] = [];
  const extracts: DeliveryExtract[] = [];
  const close = (resources: { close(): Promise<void> }[]): Promise<unknown> =>
    Promise.allSettled(resources.splice(0).map((resource) => resource.close()));
  try {
    const received = await receiveLoads(db, plans, signal, (delivery) => deliveries.push(delivery));
    const finders = received.map(({ delivery, plan }) => new DateOrderFinder(delivery, plan, signal));
    const openAll: OpenLoads = async (runs) => {
      await close(extracts);
      const open: OpenLoad[] = [];
      for (const [index, load] of received.entries()) {
        const own = await (finders[index] as DateOrderFinder).open();
        extracts.push(own);
        const parent = load.plan.parent && open[load.plan.parent.index];
        const extract = parent ? withOrdersOf(parent.extract, load.inherited ?? [], own) : own;
        open.push({ ...load, extract, run: runs[open.length] as RunHandle });
      }
      return open;
    };
    const added = received.slice(plans.length).map(({ plan }) => plan);
    return await work(openAll, added).catch(async (error: unknown) => {
      if (!isUnsettledDateOrder(error)) throw error;
      await close(extracts);
      for (const finder of finders) await finder.settle();
      return work(openAll, added);
    });
  } finally {
    await Promise.all([close(extracts), close(deliveries)]);
  }
}
