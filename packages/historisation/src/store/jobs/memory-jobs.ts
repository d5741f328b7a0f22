import type { MemoryTransaction } from '@red/core';
import { codecs, deepCopy, undoablePush, undoablePut } from '@red/core/internal';
import type { Redactor } from '@red/surrogate-keys/internal';
import type { ControlRecord } from '../../model/records/records.js';
import { storageOf } from '../storage-of.js';
import type { JobRecords, JobStore } from './job-store.js';
import { redactApplied, redactFile, redactJob, redactLogEntry } from './redact-records.js';

class MemoryJobs {
  readonly applied: JobRecords['applied'][] = [];
  readonly jobs = new Map<string, JobRecords['job']>();
  readonly log = new Map<number, JobRecords['entry']>();
  readonly files = new Map<string, JobRecords['file']>();
  logged = 0;
}

const stateOf = ({ db }: MemoryTransaction): MemoryJobs =>
  db.slot('historisation/jobs', () => new MemoryJobs());

export function redactMemoryJobs(tx: MemoryTransaction, redactor: Redactor): void {
  const { applied, jobs, log, files } = stateOf(tx);
  const before = applied.splice(0, applied.length, ...applied.map((each) => redactApplied(each, redactor)));
  tx.onRollback(() => applied.splice(0, applied.length, ...before));
  for (const [name, job] of jobs) undoablePut(tx, jobs, name, redactJob(job, redactor));
  for (const [id, entry] of log) undoablePut(tx, log, id, redactLogEntry(entry, redactor));
  for (const [key, stored] of [...files]) {
    const file = redactFile(stored, redactor);
    undoablePut(tx, files, key, undefined);
    undoablePut(tx, files, `${file.job}\0${file.name}`, file);
  }
}

export function memoryJobs(tx: MemoryTransaction): JobStore {
  const state = stateOf(tx);
  const { applied, jobs, log, files } = state;
  return {
    now: async () => Date.now(),
    applied: async (digest) => applied.findLast((each) => each.digest === (digest ?? each.digest)),
    addApplied: async (definition) => undoablePush(tx, applied, definition),

    jobs: async () => [...jobs.values()],
    putJob: async (job) => undoablePut(tx, jobs, job.name, job),
    removeJob: async (name) => undoablePut(tx, jobs, name, undefined),

    appendLog: async (entry) => undoablePut(tx, log, ++state.logged, JSON.parse(JSON.stringify(entry))),
    async log(job, limit) {
      const entries = [...log.values()].filter((entry) => entry.job === (job ?? entry.job));
      return deepCopy(entries.reverse().slice(0, limit));
    },
    async expireLog(before) {
      for (const [id, { endedAt }] of log)
        if (Date.parse(endedAt) < before) undoablePut(tx, log, id, undefined);
    },

    files: async (job) => [...files.values()].filter((file) => file.job === job),
    putFile: async (file) => undoablePut(tx, files, `${file.job}\0${file.name}`, file),
    async forgetFiles(job, names) {
      for (const name of names) undoablePut(tx, files, `${job}\0${name}`, undefined);
    },

    deliveries: async ({ name, businessTime }) =>
      (await loadsOf(tx, name)).map(({ domain, date }) => ({
        domain,
        moment: codecs[businessTime].toValue(date) as string,
      })),
    arrivals: async ({ name }, since) =>
      (await loadsOf(tx, name))
        .map(({ domain, stamp }) => ({ domain, at: codecs.timestamp.toValue(stamp) as string }))
        .filter(({ at }) => at >= since),
  };
}

async function loadsOf(tx: MemoryTransaction, table: string): Promise<ControlRecord[]> {
  const storage = storageOf(tx);
  const stored = await storage.catalog.definition(table);
  return stored ? storage.table(stored).control.list({ modes: ['full', 'delta'], notReversed: true }) : [];
}
