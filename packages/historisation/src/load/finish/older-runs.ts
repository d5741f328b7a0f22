import { allowLateAwait } from '@red/core/internal';
import type { RunInfo } from '@red/registry';
import { findRunsWithin } from '@red/registry/internal';
import { expiredRuns, lastLineOf, unstageRuns } from '../../history/expire-staging.js';
import { heldRuns, openHeldRuns } from '../../history/stored-rejects.js';
import type { ControlRecord, RejectRecord } from '../../model/records/records.js';
import type { TableStores } from '../../store/stores.js';
import type { AdmittedLoad, Target } from '../admit/open-targets.js';
import { businessDateOf, domainOfRun } from '../plan/describe-run.js';
import type { LoadPlan } from '../plan/load-plan.js';
import type { DeliveredKeys } from '../tally/delivered-keys.js';

/** The runs of a table that a new load may have to clean up after. */
interface OlderRuns {
  /** Their records have been staged for longer than the table keeps them. */
  readonly expired: readonly ControlRecord[];
  /** They were held, and their rejects are still open. */
  readonly held: readonly number[];
}

/** What a delivery had. */
interface Delivered {
  readonly keys: DeliveredKeys;
  readonly records: number;
  /** For a poll, the held polls whose bad rows it has read again. */
  readonly heldPolls: readonly number[];
}

/**
 * Call it as the load begins and await it at the end, so that it needs no round trip of its own. Finding held runs reads
 * all of the table's rejects, so a feed that is never held leaves them to other loads and to retention.
 */
export function findOlderRuns(plan: LoadPlan, { layout, stores, run }: Target): Promise<OlderRuns> {
  const both = Promise.all([
    expiredRuns(layout.table, stores, run.stamp),
    plan.neverHeld ? [] : openHeldRuns(stores),
  ]);
  return allowLateAwait(both.then(([expired, held]) => ({ expired, held })));
}

/**
 * The held polls that reported some of these rejects: the same record, or one of the same key. A held poll does not move
 * the cursor, so the next one reads its bad rows again.
 */
export async function heldPollsWith(
  { tx, stores, domain }: Target,
  held: readonly number[],
  rejects: readonly RejectRecord[],
): Promise<number[]> {
  if (held.length === 0 || rejects.length === 0) return [];
  const runs = await findRunsWithin(tx, { ids: held });
  const polls = runs.filter((run) => !run.file && domainOfRun(run) === domain).map(({ id }) => id);
  const identities = new Set(rejects.map(({ bsk, record }) => bsk ?? record));
  const earlier = polls.length > 0 ? await stores.rejects.find({ runs: polls }) : [];
  return [
    ...new Set(earlier.filter(({ bsk, record }) => identities.has(bsk ?? record)).map(({ run }) => run)),
  ];
}

/** Closes the rejects that this load has dealt with, and removes the staged records that have expired. */
export async function cleanUpOlderRuns(
  load: AdmittedLoad,
  target: Target,
  { expired, held }: OlderRuns,
  delivered: Delivered,
): Promise<void> {
  const { plan } = load;
  const { stores } = target;
  if (plan.replays === undefined) await closeRejects(load, target, held, delivered);
  if (expired.length === 0) return;
  const runs = expired.map(({ run }) => run);
  // Runs are numbered as they start, so a held run with a lower number than an expired one has expired too.
  const expiredHeld = (plan.neverHeld ? [] : await heldRuns(stores)).filter((run) =>
    runs.some((later) => run < later),
  );
  await unstageRuns(stores, runs, expiredHeld, lastLineOf(expired));
}

/** Closes the rejects of held or reversed attempts at the same delivery, and of other held runs that this one replaces. */
async function closeRejects(
  { plan, attempts }: AdmittedLoad,
  { tx, run, stores }: Target,
  held: readonly number[],
  delivered: Delivered,
): Promise<void> {
  const outdated = new Set(
    attempts.filter(({ status }) => status === 'held' || status === 'reversed').map(({ id }) => id),
  );
  for (const id of delivered.heldPolls) outdated.add(id);
  const others = held.filter((id) => id < run.id && !outdated.has(id));
  for (const other of others.length > 0 ? await findRunsWithin(tx, { ids: others }) : [])
    if (await replacesHeldRun(plan, stores, delivered, other)) outdated.add(other.id);
  if (outdated.size > 0) stores.rejects.markReplayed({ runs: [...outdated] }, run.id);
}

/**
 * A full delivery replaces any other of its date. A delta must have the keys of the held one's rejects. Under another
 * file name it must also have at least as many records, or it may just be a later change of those keys.
 */
async function replacesHeldRun(
  plan: LoadPlan,
  { rejects }: TableStores,
  { keys: delivered, records }: Delivered,
  held: RunInfo,
): Promise<boolean> {
  const [date, heldDate = date] = [businessDateOf(plan), held.businessDate];
  // A delivery without a date of its own gets a later one when it is fixed and sent again.
  const isOfItsDate = plan.dateWasGiven ? heldDate === date : heldDate <= date;
  if (!isOfItsDate || domainOfRun(held) !== plan.domain) return false;
  if (plan.mode === 'full') return true;
  const heldRecords = held.counts[plan.table.name]?.read ?? 0;
  if (held.file?.name !== plan.source.fileName && records < heldRecords) return false;
  const keys = (await rejects.find({ runs: [held.id] })).flatMap(({ bsk }) => bsk ?? []);
  return keys.length > 0 && keys.every((bsk) => delivered.all.has(bsk));
}
