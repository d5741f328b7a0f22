import { RedError } from '@red/core';
import { advise, remedy } from '@red/core/internal';
import type { RunInfo } from './run.js';
import type { RunStore } from './run-store.js';

export async function requireRun(store: RunStore, id: number, dead?: readonly number[]): Promise<RunInfo> {
  const [run] = await store.find({ ids: [id] }, dead);
  if (!run) throw runNotFound(id);
  return run;
}

export function runNotFound(id: number): RedError {
  return new RedError(
    'RUN_NOT_FOUND',
    advise`There is no run ${id}. Nothing was changed. ${remedy.call('findRuns')} lists the runs; pass a run's id, not its group.`,
    { details: { run: id } },
  );
}
