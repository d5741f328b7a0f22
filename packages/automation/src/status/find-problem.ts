import type { Database } from '@red/core';
import { defaultDomain } from '@red/core/internal';
import { domainOfRun } from '@red/historisation/internal';
import { findRuns, type RunInfo, runLog } from '@red/registry';
import { type Feed, isLoadJob, type Job, type LoadJob, sameFeed } from '../definition/warehouse.js';
import { setAsideReason } from '../landing/folder-job.js';
import { unresolved } from '../landing/scan-folder.js';
import type { JobState } from '../storage/automation-store.js';
import { withStore } from '../storage/store-of.js';
import type { Trouble } from './feed-status.js';

const recentRuns = 500;
/** These say nothing about the table or its deliveries. */
const harmless = ['ALREADY_LOADED', 'CANCELLED'];

/** A feed's latest loads that have ended, newest first. */
export async function recentLoads(db: Database, { table, domain }: Feed): Promise<RunInfo[]> {
  const status = ['done', 'skipped', 'reversed', 'failed', 'held'] as const;
  const parameters = domain === defaultDomain ? undefined : { businessDomain: domain };
  const runs = await findRuns(db, { kind: 'load', table, status, parameters, limit: recentRuns });
  return runs.filter((run) => domainOfRun(run) === domain);
}

/** `states` are those of the jobs that have been applied. */
export async function findTrouble(
  db: Database,
  feed: Feed,
  loads: readonly RunInfo[],
  jobs: readonly Job[],
  states: ReadonlyMap<string, JobState>,
): Promise<Trouble | undefined> {
  const sources = jobs.filter(isLoadJob).filter((job) => sameFeed(job, feed) && states.has(job.name));
  return (
    (await fileTrouble(db, sources)) ??
    (await loadTrouble(db, loads, sources)) ??
    jobTrouble(loads, sources, states)
  );
}

async function fileTrouble(db: Database, sources: readonly LoadJob[]): Promise<Trouble | undefined> {
  for (const job of sources) {
    if (job.kind !== 'folder') continue;
    const file = (await unresolved(db, job, await withStore(db, (store) => store.files(job.name)))).at(-1);
    if (file) return { state: file.status === 'held' ? 'held' : 'failed', reason: setAsideReason(file) };
  }
  return undefined;
}

/** The last attempt counts. That at a landed file does not: it is trouble for as long as the file is there. */
async function loadTrouble(
  db: Database,
  loads: readonly RunInfo[],
  sources: readonly LoadJob[],
): Promise<Trouble | undefined> {
  for (const { id, status, parameters } of loads) {
    if (status !== 'failed' && status !== 'held') return undefined;
    if (sources.some(({ kind, name }) => kind === 'folder' && name === parameters.job)) continue;
    const entry = (await runLog(db, { run: id })).findLast(({ level }) => level === 'error');
    if (!harmless.includes(entry?.code ?? ''))
      return { state: status, reason: entry?.message ?? `Run ${id} is ${status}.` };
  }
  return undefined;
}

/** A job may break before it has a run to show for it. */
function jobTrouble(
  loads: readonly RunInfo[],
  sources: readonly LoadJob[],
  states: ReadonlyMap<string, JobState>,
): Trouble | undefined {
  const lastSuccess = Date.parse(loads.find(({ status }) => status === 'done')?.endedAt ?? '') || 0;
  const broken = sources
    .map(({ name }) => states.get(name) as JobState)
    .find(
      ({ lastStatus, failures, lastEndedAt = 0 }) =>
        lastStatus === 'failed' && failures > 0 && lastEndedAt >= lastSuccess,
    );
  return broken && { state: 'failed', reason: broken.lastReason ?? `Job "${broken.name}" failed.` };
}
