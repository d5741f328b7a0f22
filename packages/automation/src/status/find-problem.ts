import type { Database } from '@red/core';
import { defaultDomain, loggedRemedies } from '@red/core/internal';
import { domainOfRun } from '@red/historisation/internal';
import { findRuns, type RunInfo, runLog } from '@red/registry';
import type { Feed, LoadJob } from '../definition/warehouse.js';
import type { JobState } from '../jobs/job-state.js';
import { findLastSetAside, setAsideReason } from '../landing/set-aside.js';
import { withStore } from '../storage/store-of.js';
import type { FeedProblem } from './feed-status.js';

const maxRecentLoads = 500;
/** Loads that failed with these codes say nothing about the table or its deliveries. */
const harmless = ['ALREADY_LOADED', 'CANCELLED', 'DELIVERY_CHANGED'];

/** A feed's latest loads that have ended, newest first. */
export async function recentLoads(db: Database, { table, domain }: Feed): Promise<RunInfo[]> {
  const status = ['done', 'skipped', 'reversed', 'failed', 'held'] as const;
  const parameters = domain === defaultDomain ? undefined : { businessDomain: domain };
  const runs = await findRuns(db, { kind: 'load', table, status, parameters, limit: maxRecentLoads });
  return runs.filter((run) => domainOfRun(run) === domain);
}

/** Why a feed is `held` or `failed`, if it is. `loads` are its recent loads, and `jobs` are its sources. */
export async function findProblem(
  db: Database,
  loads: readonly RunInfo[],
  jobs: readonly LoadJob[],
  states: ReadonlyMap<string, JobState>,
): Promise<FeedProblem | undefined> {
  const sources = jobs.filter(({ name }) => states.has(name));
  return (
    (await setAsideFile(db, sources)) ??
    (await failedLoad(db, loads, sources)) ??
    failedJob(loads, sources, states)
  );
}

async function setAsideFile(db: Database, sources: readonly LoadJob[]): Promise<FeedProblem | undefined> {
  for (const job of sources) {
    if (job.kind !== 'folder') continue;
    const file = await findLastSetAside(db, job, await withStore(db, (store) => store.files(job.name)));
    if (file)
      return { state: file.status === 'held' ? 'held' : 'failed', ...setAsideReason(file), job: job.name };
  }
  return undefined;
}

/**
 * Only the latest load counts. Loads of landed files are left to `setAsideFile`, since removing the file fixes them.
 */
async function failedLoad(
  db: Database,
  loads: readonly RunInfo[],
  sources: readonly LoadJob[],
): Promise<FeedProblem | undefined> {
  for (const { id, status, parameters } of loads) {
    if (status !== 'failed' && status !== 'held') return undefined;
    if (sources.some(({ kind, name }) => kind === 'folder' && name === parameters.job)) continue;
    const entry = (await runLog(db, { run: id })).findLast(({ level }) => level === 'error');
    if (harmless.includes(entry?.code ?? '')) continue;
    const reason = entry?.message ?? `Run ${id} is ${status}.`;
    const remedies = entry && loggedRemedies(entry.details);
    return { state: status, reason, remedies, job: parameters.job?.toString() };
  }
  return undefined;
}

/** A job may fail before it starts a run, for example in its `source` function. */
function failedJob(
  loads: readonly RunInfo[],
  sources: readonly LoadJob[],
  states: ReadonlyMap<string, JobState>,
): FeedProblem | undefined {
  const lastSuccess = Date.parse(loads.find(({ status }) => status === 'done')?.endedAt ?? '') || 0;
  const broken = sources
    .map(({ name }) => states.get(name) as JobState)
    .find(
      ({ lastStatus, failures, lastEndedAt = 0 }) =>
        lastStatus === 'failed' && failures > 0 && lastEndedAt >= lastSuccess,
    );
  if (!broken) return undefined;
  const { name, lastReason = `Job "${name}" failed.`, lastRemedies } = broken;
  return { state: 'failed', reason: lastReason, remedies: lastRemedies, job: name };
}
