import type { Transaction } from '@red/core';
import type { LoadedRun, RunFile, RunHandle } from './model/run.js';
import { runStoreOf } from './store/store-of.js';

/** The group's run that is done and not reversed. To rely on the answer, hold a lock that its other runs take too. */
export async function standingRun(tx: Transaction, group: number): Promise<LoadedRun | undefined> {
  const [run] = await runStoreOf(tx).loadedRuns({ group });
  return run && { id: run.id, checksum: run.checksum };
}

/** This file's latest run that is done and not reversed, under any business date. */
export async function lastStandingRunOfFile(tx: Transaction, file: RunFile): Promise<LoadedRun | undefined> {
  const [run] = await runStoreOf(tx).loadedRuns({ file });
  return run && { id: run.id, checksum: run.checksum };
}

/**
 * This file's latest run with the same content that is done and not reversed, under any business date. `checksum` is
 * called only if the file has such a run with any checksum.
 */
export async function standingRunOfContent(
  tx: Transaction,
  file: RunFile,
  checksum: () => Promise<string>,
): Promise<RunHandle | undefined> {
  const candidates = (await runStoreOf(tx).loadedRuns({ file })).filter((run) => run.checksum !== undefined);
  if (candidates.length === 0) return undefined;
  const content = await checksum();
  const run = candidates.find((candidate) => candidate.checksum === content);
  return run && { id: run.id, group: run.group };
}
