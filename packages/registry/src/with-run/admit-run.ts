import { RedError, type Transaction } from '@red/core';
import { reverseRunWithin } from '../reversal/reverse-run.js';
import { finishRun } from '../runs/end-run.js';
import { checkHeartbeats } from '../runs/liveness.js';
import { isLoaded, type RunHandle } from '../runs/model/run.js';
import { alreadyLoaded, dependencyMissing } from '../runs/model/run-errors.js';
import { standingRun } from '../runs/standing-run.js';
import { runStoreOf } from '../runs/store/store-of.js';
import type { RunOptions } from './run-options.js';

/** Checks the run's file and dependencies, and reverses an earlier run if asked. False if the run is skipped. */
export async function admitRun(tx: Transaction, run: RunHandle, options: RunOptions): Promise<boolean> {
  const { file, ifLoaded, cascade, user, signal, dependsOn = [] } = options;
  if (file) {
    await tx.lock(`run group ${run.group}`, { waitOnly: true });
    // Check for a running run first. If it finishes between the two queries, the second one finds it as loaded.
    await refuseIfInProgress(tx, run, file.name);
    const earlier = await standingRun(tx, run.group);
    if (earlier && ifLoaded === 'skip' && file.checksum !== undefined && file.checksum === earlier.checksum) {
      await finishRun(tx, run, { status: 'skipped', checksum: file.checksum });
      return false;
    }
    if (earlier && ifLoaded !== 'reverse') throw alreadyLoaded(file.name, earlier, file.checksum);
    if (earlier)
      await reverseRunWithin(tx, earlier.id, { cascade, user, signal, reason: `Replaced by run ${run.id}` });
  }
  if (dependsOn.length > 0) await refuseMissing(tx, run, dependsOn);
  return true;
}

async function refuseIfInProgress(tx: Transaction, run: RunHandle, fileName: string): Promise<void> {
  const other = (await checkHeartbeats(tx)).alive.find(
    ({ group, admitted }) => admitted && group === run.group,
  );
  if (!other) return;
  throw new RedError(
    'RUN_IN_PROGRESS',
    `Run ${other.id} is loading the file ${JSON.stringify(fileName)}. Nothing was changed. Wait for it to end.`,
    { details: { file: fileName, run: other.id } },
  );
}

/** `finishRun` checks this again. The early check avoids work that could not be committed. */
async function refuseMissing(tx: Transaction, run: RunHandle, groups: readonly number[]): Promise<void> {
  const done = await runStoreOf(tx).find({ groups, statuses: ['done'] });
  const loaded = new Set(done.filter(isLoaded).map(({ group }) => group));
  const missing = groups.filter((group) => !loaded.has(group));
  if (missing.length > 0) throw dependencyMissing(run, missing);
}
