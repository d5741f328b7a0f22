import { RedError, type Transaction } from '@red/core';
import type { RunHandle, RunInfo } from '@red/registry';
import { findRunsWithin, runLogWithin } from '@red/registry/internal';
import { neverKnown } from '../../model/timeline/business-time.js';
import { earliest } from '../../model/timeline/intervals.js';
import type { ControlStore } from '../../store/ports/control-store.js';
import { businessDateOf, domainOfRun, fileOf } from '../plan/describe-run.js';
import type { LoadPlan } from '../plan/load-plan.js';
import type { OpenLoad } from '../receive/open-load.js';
import { attemptsAtContent, refuseLateRetry } from './late-retry.js';

/** What earlier runs know of the same delivery. */
export interface EarlierArrival {
  /** The other runs that tried to load it. */
  readonly attempts: readonly RunInfo[];
  /** When it first arrived, as a text that sorts among the table's stamps. Unset where this run is its first. */
  readonly arrival: string | undefined;
}

/** A retry, a replay or a file that is sent again ranks by its first arrival. This finds that. Call it under the table's lock. */
export async function findArrival(
  tx: Transaction,
  load: OpenLoad,
  control: ControlStore,
): Promise<EarlierArrival> {
  const { plan, run } = load;
  const [found, ofContent] = await Promise.all([earlierAttempts(tx, plan, run), attemptsAtContent(tx, load)]);
  const attempts = await withoutMissingFiles(tx, found);
  await refuseLateRetry(load, [...attempts, ...ofContent], control);
  const runs = plan.replays === undefined ? attempts.map(({ id }) => id) : [plan.replays];
  if (runs.length === 0) return { attempts, arrival: undefined };

  const committed = await control.list({ runs });
  if (committed.length > 0)
    return { attempts, arrival: earliest(committed.map(({ arrival, stamp }) => arrival ?? stamp)) };
  // A run that failed has no stamp. It ranks below all runs that started after it, and among failed runs by its id.
  const first = runs.reduce((least, id) => Math.min(least, id));
  const stamp = (await control.lastStamp(first)) ?? neverKnown;
  return { attempts, arrival: `${stamp} ${String(first).padStart(10, '0')}` };
}

/** Finds the runs of the same file and date, the run that `retryOf` names, and the earlier attempts of each of those. */
async function earlierAttempts(tx: Transaction, plan: LoadPlan, run: RunHandle): Promise<RunInfo[]> {
  const before = { kind: 'load', table: plan.table.name, before: run.id };
  const found = await Promise.all([
    plan.source.fileName ? findRunsWithin(tx, { ...before, groups: [run.group] }) : [],
    retriedRun(tx, plan),
    runsOfWholeFile(tx, plan, run),
  ]);
  const attempts = new Map(found.flat().map((attempt) => [attempt.id, attempt]));
  const groups = new Set([run.group]);
  // The loop also visits the attempts that it adds to the map.
  for (const { group, parameters } of attempts.values()) {
    const { retryOf } = parameters;
    const more = [
      ...(groups.has(group) ? [] : await findRunsWithin(tx, { ...before, groups: [group] })),
      ...(typeof retryOf === 'number' && !attempts.has(retryOf)
        ? await findRunsWithin(tx, { ...before, ids: [retryOf] })
        : []),
    ];
    groups.add(group);
    for (const attempt of more) attempts.set(attempt.id, attempt);
  }
  return [...attempts.values()];
}

/** A run that failed because its file was not there yet does not count as an arrival. */
async function withoutMissingFiles(tx: Transaction, attempts: readonly RunInfo[]): Promise<RunInfo[]> {
  const failed = attempts.filter(({ status }) => status === 'failed').map(({ id }) => id);
  const log = failed.length > 0 ? await runLogWithin(tx, failed) : [];
  const missed = new Set(log.filter(({ details }) => details.missing === true).map(({ run }) => run));
  return attempts.filter(({ id }) => !missed.has(id));
}

async function retriedRun(tx: Transaction, { retryOf, table, domain }: LoadPlan): Promise<RunInfo[]> {
  if (retryOf === undefined) return [];
  const [run] = await findRunsWithin(tx, { ids: [retryOf], kind: 'load', table: table.name });
  if (run && domainOfRun(run) === domain) return [run];
  throw new RedError(
    'INVALID_OPTIONS',
    `retryOf names run ${retryOf}, which is no load into this table and domain. History is unchanged.`,
  );
}

/** A run that tried a workbook without naming a sheet counts as the arrival of each of its sheets. */
async function runsOfWholeFile(tx: Transaction, plan: LoadPlan, run: RunHandle): Promise<RunInfo[]> {
  const [file, whole] = [fileOf(plan), fileOf(plan, false)];
  if (!whole || whole.target === file?.target) return [];
  const runs = await findRunsWithin(tx, { file: whole.name, kind: 'load', before: run.id });
  const date = businessDateOf(plan);
  return runs.filter(({ file, businessDate }) => file?.target === whole.target && businessDate === date);
}
