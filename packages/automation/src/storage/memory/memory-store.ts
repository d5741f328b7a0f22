import { codecs, type MemoryTransaction, push, put } from '@red/core';
import { storageOf } from '@red/historisation';
import { redactorsInMemory } from '@red/historisation/lifecycle';
import type {
  AppliedDefinition,
  AutomationStore,
  JobLogEntry,
  JobState,
  LandedFile,
} from '../automation-store.js';
import { redactApplied, redactFile, redactJob, redactLogEntry } from '../screen-records.js';

export function memoryStore(tx: MemoryTransaction): AutomationStore {
  const state = tx.db.slot('automation', () => ({
    applied: [] as AppliedDefinition[],
    jobs: new Map<string, JobState>(),
    log: new Map<number, JobLogEntry>(),
    logged: 0,
    files: new Map<string, LandedFile>(),
  }));
  const { applied, jobs, log, files } = state;
  redactorsInMemory(tx.db).set('automation', (erasing, redactor) => {
    const before = applied.splice(0, applied.length, ...applied.map((each) => redactApplied(each, redactor)));
    erasing.onRollback(() => applied.splice(0, applied.length, ...before));
    for (const [name, job] of jobs) put(erasing, jobs, name, redactJob(job, redactor));
    for (const [id, entry] of log) put(erasing, log, id, redactLogEntry(entry, redactor));
    for (const [key, stored] of [...files]) {
      const file = redactFile(stored, redactor);
      put(erasing, files, key, undefined);
      put(erasing, files, `${file.job}\0${file.name}`, file);
    }
  });

  return {
    now: async () => Date.now(),
    applied: async (digest) => applied.findLast((each) => each.digest === (digest ?? each.digest)),
    addApplied: async (definition) => push(tx, applied, definition),

    jobs: async () => [...jobs.values()],
    putJob: async (job) => put(tx, jobs, job.name, job),
    removeJob: async (name) => put(tx, jobs, name, undefined),

    appendLog: async (entry) => put(tx, log, ++state.logged, JSON.parse(JSON.stringify(entry))),
    log: async (job, limit) =>
      structuredClone(
        [...log.values()]
          .filter((entry) => entry.job === (job ?? entry.job))
          .reverse()
          .slice(0, limit),
      ),
    async expireLog(before) {
      const expired = [...log].filter(([, { endedAt }]) => Date.parse(endedAt) < before);
      for (const [id] of expired) put(tx, log, id, undefined);
      return expired.length;
    },

    files: async (job) => [...files.values()].filter((file) => file.job === job),
    putFile: async (file) => put(tx, files, `${file.job}\0${file.name}`, file),
    async forgetFiles(job, names) {
      for (const name of names) put(tx, files, `${job}\0${name}`, undefined);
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
