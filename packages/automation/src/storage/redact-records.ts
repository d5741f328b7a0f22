import { concealedPosition, redactLoads } from '@red/historisation/internal';
import { isConcealed, type Redactor } from '@red/surrogate-keys/internal';
import type { JobState } from '../jobs/job-state.js';
import type { AppliedDefinition, AutomationStore, JobLogEntry, LandedFile } from './automation-store.js';

// These functions remove erased people from automation's records: from new ones, and from those stored in memory.

export function redactApplied(applied: AppliedDefinition, redactor: Redactor): AppliedDefinition {
  return { ...applied, ...(applied.author && { author: redactor.text(applied.author, 'any') }) };
}

export function redactJob(job: JobState, redactor: Redactor): JobState {
  return { ...job, ...(job.lastReason && { lastReason: redactor.text(job.lastReason, 'any') }) };
}

export function redactLogEntry(entry: JobLogEntry, redactor: Redactor): JobLogEntry {
  return {
    ...entry,
    loads: redactLoads(entry.loads, redactor),
    ...(entry.reason && { reason: redactor.text(entry.reason, 'any') }),
    ...(entry.error && { error: redactor.json(entry.error, 'any') }),
  };
}

export function redactFile(file: LandedFile, redactor: Redactor): LandedFile {
  const name = redactor.name(file.name);
  return {
    ...file,
    ...(isConcealed(name) && { name, position: concealedPosition(file.position, name) }),
    ...(file.error && { error: redactor.json(file.error, 'any') }),
  };
}

/** Wraps a store so that it removes the keys of erased people from every record before it stores it. */
export function withRedaction(
  store: AutomationStore,
  erasedIn: (texts: unknown) => Promise<Redactor>,
): AutomationStore {
  return {
    ...store,
    addApplied: async (applied) => store.addApplied(redactApplied(applied, await erasedIn(applied.author))),
    putJob: async (job) =>
      store.putJob(job.lastReason ? redactJob(job, await erasedIn(job.lastReason)) : job),
    async appendLog(entry) {
      const texts = [entry.reason, entry.error, entry.loads.map(({ file, error }) => [file, error])];
      await store.appendLog(redactLogEntry(entry, await erasedIn(texts)));
    },
    putFile: async (file) => store.putFile(redactFile(file, await erasedIn([file.name, file.error]))),
  };
}
