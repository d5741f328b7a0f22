import { concealedPosition, redactLoads } from '@red/historisation/internal';
import { isConcealed, type Redactor } from '@red/surrogate-keys/internal';
import type {
  AppliedDefinition,
  AutomationStore,
  JobLogEntry,
  JobState,
  LandedFile,
} from './automation-store.js';

// Automation's records without erased people. On Postgres, erasure does the same to those that are stored.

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

/** The store, which now keeps the keys of erased people out of what it is given. */
export function screenRecords(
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
