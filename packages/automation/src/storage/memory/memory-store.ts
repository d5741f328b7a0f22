import type { MemoryTransaction } from '@red/core';
import { codecs, undoablePush, undoablePut } from '@red/core/internal';
import { redactorsInMemory, storageOf } from '@red/historisation/internal';
import type { JobState } from '../../jobs/job-state.js';
import type { AppliedDefinition, AutomationStore, JobLogEntry, LandedFile } from '../automation-store.js';
import { redactApplied, redactFile, redactJob, redactLogEntry } from '../redact-records.js';

export function memoryStore(tx: MemoryTransaction): AutomationStore {
  const state = tx.db.slot('automation', () => ({
    applied: [] as AppliedDefinition[],
    jobs: new Map<string, JobState>(),
    log: new Map<number, JobLogEntry>(),
    logged: 0,
    files: new Map<string, LandedFile>(),
  }));
  const { applied, jobs, log, files } = state;
  // Lets an erasure remove a person from these records, as it does from the tables on Postgres.
  redactorsInMemory(tx.db).set('automation', (erasing, redactor) => {
    const before = applied.splice(0, applied.length, ...applied.map((each) => redactApplied(each, redactor)));
    erasing.onRollback(() => applied.splice(0, applied.length, ...before));
    for (const [name, job] of jobs) undoablePut(erasing, jobs, name, redactJob(job, redactor));
    for (const [id, entry] of log) undoablePut(erasing, log, id, redactLogEntry(entry, redactor));
    for (const [key, stored] of [...files]) {
      const file = redactFile(stored, redactor);
      undoablePut(erasing, files, key, undefined);
      undoablePut(erasing, files, `${file.job}\0${file.name}`, file);
    }
  });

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
      return structuredClone(entries.reverse().slice(0, limit));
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

    async deliveries({ name, businessTime }) {
      const storage = storageOf(tx);
      const stored = await storage.catalog.definition(name);
      return (stored ? await storage.table(stored).control.list({}) : [])
        .filter(({ mode, reversedBy }) => (mode === 'full' || mode === 'delta') && !reversedBy)
        .map(({ domain, date }) => ({ domain, moment: codecs[businessTime].toValue(date) as string }));
    },
  };
}
