import { RedError, type Transaction } from '@red/core';
import { reverseRunWithin } from '../reversal/reverse-run.js';
import { dependencyMissing, finishRun } from './end-run.js';
import { type RunHandle, stands } from './run.js';
import type { RunOptions } from './run-options.js';
import { alreadyLoaded, standingRun } from './standing-run.js';
import { runStoreOf } from './store-of.js';
import { takePulses } from './watch.js';

/** Clears the way for an application's work, or ends the run as skipped and says `false`. */
export async function admitRun(tx: Transaction, run: RunHandle, options: RunOptions): Promise<boolean> {
  const { file, ifLoaded, cascade, user, signal, dependsOn = [] } = options;
  if (file) {
    await tx.lock(`run group ${run.group}`);
    // Rivals are read first: one that finishes between the two questions is then found standing.
    await refuseRival(tx, run, file.name);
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

async function refuseRival(tx: Transaction, run: RunHandle, fileName: string): Promise<void> {
  const rival = (await takePulses(tx)).alive.find(({ group, admitted }) => admitted && group === run.group);
  if (!rival) return;
  throw new RedError(
    'RUN_IN_PROGRESS',
    `Run ${rival.id} is loading the file ${JSON.stringify(fileName)}. Nothing was changed. Wait for it to end.`,
    { details: { file: fileName, run: rival.id } },
  );
}

/** The end of the run checks this again. Here it spares work that could not stand. */
async function refuseMissing(tx: Transaction, run: RunHandle, groups: readonly number[]): Promise<void> {
  const done = await runStoreOf(tx).find({ groups, statuses: ['done'] });
  const loaded = new Set(done.filter(stands).map(({ group }) => group));
  const missing = groups.filter((group) => !loaded.has(group));
  if (missing.length > 0) throw dependencyMissing(run, missing);
}
