import { RedError } from '@red/core';
import { advise, remedy } from '@red/core/internal';
import type { LoadedRun, RunHandle } from './run.js';

export function runNotFound(id: number): RedError {
  return new RedError(
    'RUN_NOT_FOUND',
    advise`There is no run ${id}. Nothing was changed. ${remedy.call('findRuns')} lists the runs; pass a run's id, not its group.`,
    { details: { run: id } },
  );
}

export function runNotRunning(id: number, problem: string): RedError {
  return new RedError('RUN_NOT_RUNNING', `Run ${id} ${problem}`, { details: { run: id } });
}

/** For a run that tries to finish after another run of its group has. */
export function loadedByOtherRun(id: number): RedError {
  return new RedError(
    'ALREADY_LOADED',
    `Another run loaded the file of run ${id} first. That run is kept, and run ${id} has failed.`,
    { details: { content: 'unknown' } },
  );
}

export function dependencyMissing(run: RunHandle, groups: readonly number[]): RedError {
  return new RedError(
    'DEPENDENCY_MISSING',
    `Run ${run.id} depends on run groups that are not loaded, or were reversed while it ran: ` +
      `${groups.slice(0, 20).join(', ')}. The run has failed. Load them, then run it again.`,
    { details: { run: run.id, groups } },
  );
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

/** The `ALREADY_LOADED` error, for a loader that has found an earlier run of its file. */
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
