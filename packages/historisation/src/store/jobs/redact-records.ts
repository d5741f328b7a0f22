import { isConcealed, type Redactor } from '@red/surrogate-keys/internal';
import type { JobRecords, JobStore } from './job-store.js';

// These functions remove erased people from automation's records: from new ones, and from those stored in memory.

export function redactApplied(applied: JobRecords['applied'], redactor: Redactor): JobRecords['applied'] {
  return { ...applied, ...(applied.author && { author: redactor.user(applied.author) }) };
}

export function redactJob(job: JobRecords['job'], redactor: Redactor): JobRecords['job'] {
  return { ...job, ...(job.lastReason && { lastReason: redactor.text(job.lastReason, 'any') }) };
}

type Loads = JobRecords['entry']['loads'];

/** Redacts the file names and errors in a job's loads. The rest are counts and names of tables. */
export function redactLoads(loads: Loads, redactor: Redactor): Loads {
  return loads.map((load) => ({
    ...load,
    ...(load.file && { file: redactor.name(load.file) }),
    ...(load.error && { error: redactor.json(load.error, 'any') }),
  }));
}

export function redactLogEntry(entry: JobRecords['entry'], redactor: Redactor): JobRecords['entry'] {
  return {
    ...entry,
    loads: redactLoads(entry.loads, redactor),
    ...(entry.reason && { reason: redactor.text(entry.reason, 'any') }),
    ...(entry.error && { error: redactor.json(entry.error, 'any') }),
  };
}

/** A landed file's position in the order of loading is its times and then its name. This replaces the name. */
export function concealedPosition(position: string, name: string): string {
  return `${/^(?:\d{4}-[\d:.TZ+-]+ )*/.exec(position)?.[0]}${name}`;
}

export function redactFile(file: JobRecords['file'], redactor: Redactor): JobRecords['file'] {
  const name = redactor.name(file.name);
  return {
    ...file,
    ...(isConcealed(name) && { name, position: concealedPosition(file.position, name) }),
    ...(file.error && { error: redactor.json(file.error, 'any') }),
  };
}

/** Wraps a store so that it removes the keys of erased people from every record before it stores it. */
export function withRedaction(store: JobStore, erasedIn: (texts: unknown) => Promise<Redactor>): JobStore {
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
