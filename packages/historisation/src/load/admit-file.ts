import { RedError, type Transaction } from '@red/core';
import { alreadyLoaded, lastStandingRunOfFile, reverseRunWithin, standingRun } from '@red/registry';
import { readAgain } from '../delivery/delivery.js';
import { fileOf, isUndatedDeltaFile } from './describe-run.js';
import type { OpenLoad } from './open-load.js';
import type { LoadPlan } from './plan/load-plan.js';

/** Two loads of one run group cannot both stand, and the first would not yet be there to skip or replace. */
export function refuseRepeatedFiles(plans: readonly LoadPlan[]): void {
  const groups = plans.map((plan) => fileOf(plan) && JSON.stringify([fileOf(plan), plan.date]));
  for (const [index, group] of groups.entries()) {
    const first = groups.indexOf(group);
    if (!group || first === index) continue;
    const file = plans[index]?.source.fileName;
    throw new RedError(
      'ALREADY_LOADED',
      `The loads at index ${first} and ${index} both have the file ${JSON.stringify(file)}, for one table, domain and ` +
        'business date. Nothing was loaded. Leave one out or, if they are different files, give it another fileName.',
      { details: { file, indexes: [first, index] } },
    );
  }
}

export interface EarlierRun {
  readonly id: number;
  readonly checksum: string | undefined;
  /** The checksum of the new delivery, where it has been taken. */
  readonly content?: string;
}

/** The standing run that has loaded this file, or the purged one that keeps it out. Hold the table's lock. */
export async function findEarlierRun(
  tx: Transaction,
  { plan, run, delivery }: OpenLoad,
): Promise<EarlierRun | undefined> {
  const file = fileOf(plan);
  if (!file) return undefined;
  const [ofGroup, last] = await Promise.all([
    standingRun(tx, run.group),
    isUndatedDeltaFile(plan) ? lastStandingRunOfFile(tx, file) : undefined,
  ]);
  if (ofGroup || !(last || plan.purgedRunOf)) return ofGroup;
  const content = await readAgain(delivery);
  const purged = plan.purgedRunOf?.(content);
  if (purged !== undefined) return { id: purged, checksum: content, content };
  // A retry after midnight gets a new date, under which it would overwrite newer values. Content that comes back
  // after other content is no retry: a status may say open, closed and open.
  return last && content === last.checksum ? { ...last, content } : undefined;
}

/**
 * Lets a file in once. It refuses one that is loaded, reverses its earlier run, or returns that run if this one is
 * to be skipped.
 */
export async function admitFile(
  tx: Transaction,
  { plan, run, delivery }: OpenLoad,
  earlier: EarlierRun | undefined,
): Promise<'new' | 'replacing' | { id: number; checksum: string }> {
  if (!earlier) return 'new';
  if (plan.ifLoaded === 'reverse') {
    const reason = `Replaced by run ${run.id}`;
    await reverseRunWithin(tx, earlier.id, { cascade: plan.cascade, user: plan.labels.user, reason });
    return 'replacing';
  }
  const content = earlier.content ?? (await readAgain(delivery));
  if (plan.ifLoaded === 'skip' && earlier.checksum === content) return { id: earlier.id, checksum: content };
  throw alreadyLoaded(plan.source.fileName as string, earlier, content);
}
