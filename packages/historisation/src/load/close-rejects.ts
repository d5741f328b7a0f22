import type { Transaction } from '@red/core';
import { findRunsWithin, type RunInfo } from '@red/registry';
import { businessDateOf, domainOfRun } from './describe-run.js';
import { mark } from './fingerprints/key-marks.js';
import type { Scan } from './scan-delivery.js';

/**
 * Closes the rejects that a load leaves nothing to do for: those of the `attempts` at its delivery that were held or
 * reversed, and those of the `held` runs that it makes good.
 */
export async function closeOutdatedRejects(
  tx: Transaction,
  scan: Scan,
  attempts: readonly RunInfo[],
  held: readonly number[],
): Promise<void> {
  const { plan, run, stores } = scan;
  if (plan.fixed || plan.replays !== undefined) return;
  const outdated = new Set(
    attempts.filter(({ status }) => status === 'held' || status === 'reversed').map(({ id }) => id),
  );
  const others = held.filter((id) => id < run.id && !outdated.has(id));
  for (const other of others.length > 0 ? await findRunsWithin(tx, { ids: others }) : [])
    if (await makesGood(scan, other)) outdated.add(other.id);
  if (outdated.size > 0) stores.staging.closeRejects([...outdated], run.id);
}

/** A full delivery stands in for any other of its date. A delta must have the same name, or none, and the rejects' keys. */
async function makesGood({ plan, stores, marks }: Scan, held: RunInfo): Promise<boolean> {
  const [date, heldDate = date] = [businessDateOf(plan), held.businessDate];
  // Without a date of its own, a fixed delivery gets a later one.
  const isOfItsDate = plan.dateWasGiven ? heldDate === date : heldDate <= date;
  if (!isOfItsDate || domainOfRun(held) !== plan.domain) return false;
  if (plan.mode === 'full') return true;
  if (held.file?.name !== plan.source.fileName) return false;
  const keys = (await stores.staging.rejects(held.id)).flatMap(({ bsk }) => bsk ?? []);
  return keys.length > 0 && keys.every((bsk) => marks.get(bsk) & mark.met);
}
