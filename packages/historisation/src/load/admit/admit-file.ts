import { RedError, type Transaction } from '@red/core';
import { alreadyLoaded, type RunFile, reverseRunWithin, standingRun } from '@red/registry';
import { lastStandingRunOfFile } from '@red/registry/internal';
import { readAgain } from '../../delivery/delivery.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import { nextMicrosecond } from '../../model/timeline/next-microsecond.js';
import { storageOf } from '../../store/storage-of.js';
import { fileOf, isUndatedDeltaFile } from '../plan/describe-run.js';
import type { LoadPlan } from '../plan/load-plan.js';
import type { OpenLoad } from '../receive/open-load.js';
import { planTruncation } from '../receive/receive-change-log.js';

/** Refuses a file that one call has twice. The second load could neither skip nor replace the first, which is not committed yet. */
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

/** Finds the unreversed run that has loaded this file, or a purged run of the same content. Call it under the table's lock. */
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
  // An undated file that is retried after midnight gets a new date, under which it would overwrite newer values.
  // Only the latest run is compared, because earlier content may truly come back: open, closed, and open again.
  return last && content === last.checksum ? { ...last, content } : undefined;
}

/** A load that is not skipped. */
export interface NewLoad extends OpenLoad {
  /** Where the load replaces a run of its file: a stamp from just before that run was reversed. */
  readonly replacedAt?: string | undefined;
}

export interface SkippedLoad {
  readonly load: OpenLoad;
  /** The stamp of the run that has loaded the same content. */
  readonly stamp: string;
  readonly checksum: string;
}

/** Lets each file in once. By its `ifLoaded`, one that is loaded already is refused, is skipped, or replaces that run. */
export async function admitFiles(
  tx: Transaction,
  loads: readonly OpenLoad[],
  {
    tables,
    earlierRuns,
  }: { tables: ReadonlyMap<string, StoredTable>; earlierRuns: readonly (EarlierRun | undefined)[] },
): Promise<{ admitted: NewLoad[]; skipped: SkippedLoad[] }> {
  const admitted: NewLoad[] = [];
  const skipped: SkippedLoad[] = [];
  let reversedAny = false;
  for (const [index, load] of loads.entries()) {
    const { plan, run } = load;
    const skippedParent =
      plan.parent && skipped.find((each) => each.load === loads[plan.parent?.index as number]);
    if (skippedParent) {
      skipped.push({ ...skippedParent, load });
      continue;
    }
    const { control } = storageOf(tx).table(tables.get(plan.table.name) as StoredTable);
    // A reversal may have cascaded to this file's run.
    const earlier = reversedAny ? await findEarlierRun(tx, load) : earlierRuns[index];
    if (!earlier) {
      admitted.push(load);
    } else if (plan.ifLoaded === 'reverse') {
      const last = await control.lastStamp();
      const reason = `Replaced by run ${run.id}`;
      const how = { cascade: plan.cascade, user: plan.labels.user, reason };
      const [record] = plan.changeLog ? await control.list({ runs: [earlier.id] }) : [];
      for (const time of record?.reading?.truncations ?? []) {
        const truncation = await lastStandingRunOfFile(tx, fileOf(planTruncation(plan, time)) as RunFile);
        if (truncation) await reverseRunWithin(tx, truncation.id, how);
      }
      await reverseRunWithin(tx, earlier.id, how);
      reversedAny = true;
      admitted.push({ ...load, replacedAt: last && nextMicrosecond(last) });
    } else {
      const checksum = await refuseUnlessSkipped(load, earlier);
      const [record] = await control.list({ runs: [earlier.id] });
      skipped.push({ load, stamp: record?.stamp as string, checksum });
    }
  }
  return { admitted, skipped };
}

/** For a file that is loaded already and does not replace that run. Gives its checksum if it may be skipped. */
export async function refuseUnlessSkipped(
  { plan, delivery }: OpenLoad,
  earlier: EarlierRun,
): Promise<string> {
  const checksum = earlier.content ?? (await readAgain(delivery));
  if (plan.ifLoaded === 'skip' && earlier.checksum === checksum) return checksum;
  throw alreadyLoaded(plan.source.fileName as string, earlier, checksum);
}
