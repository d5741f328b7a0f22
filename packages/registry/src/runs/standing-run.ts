import { RedError, type Transaction } from '@red/core';
import { advise, remedy } from '@red/core/internal';
import type { RunFile, RunHandle } from './run.js';
import { runStoreOf } from './store-of.js';

export interface LoadedRun {
  readonly id: number;
  readonly checksum: string | undefined;
}

/** The group's done, unreversed run. The answer holds only under a lock that the group's other runs take too. */
export async function standingRun(tx: Transaction, group: number): Promise<LoadedRun | undefined> {
  const run = await runStoreOf(tx).standingInGroup(group);
  return run && { id: run.id, checksum: run.checksum };
}

/** The latest standing run of this file under any date. */
export async function lastStandingRunOfFile(tx: Transaction, file: RunFile): Promise<LoadedRun | undefined> {
  const [run] = await runStoreOf(tx).standingOfFile(file);
  return run && { id: run.id, checksum: run.checksum };
}

/** The latest standing run of this file and content under any date. `checksum` is called only if one may exist. */
export async function standingRunOfContent(
  tx: Transaction,
  file: RunFile,
  checksum: () => Promise<string>,
): Promise<RunHandle | undefined> {
  const candidates = (await runStoreOf(tx).standingOfFile(file)).filter((run) => run.checksum !== undefined);
  if (candidates.length === 0) return undefined;
  const content = await checksum();
  const run = candidates.find((candidate) => candidate.checksum === content);
  return run && { id: run.id, group: run.group };
}

const replace = remedy.option('ifLoaded', 'reverse');
const advice = {
  same: [
    'with the same content',
    advise`Pass ${remedy.option('ifLoaded', 'skip')} to accept that, or ${replace} to load it anew`,
  ],
  different: ['with different content', advise`Pass ${replace} to replace that run`],
  unknown: ['and the contents cannot be compared', advise`Pass ${replace} to replace that run`],
} as const;

export function alreadyLoaded(fileName: string, earlier: LoadedRun, checksum: string | undefined): RedError {
  const comparable = earlier.checksum !== undefined && checksum !== undefined;
  const content = !comparable ? 'unknown' : earlier.checksum === checksum ? 'same' : 'different';
  const [finding, step] = advice[content];
  return new RedError(
    'ALREADY_LOADED',
    advise`The file ${JSON.stringify(fileName)} was already loaded by run ${earlier.id}, ${finding}. Nothing was changed. ${step}.`,
    { details: { file: fileName, run: earlier.id, content } },
  );
}
