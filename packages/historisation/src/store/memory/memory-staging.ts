import type { MemoryTransaction } from '@red/core';
import { undoablePut } from '@red/core/internal';
import type { RecordPlace } from '../../model/records/privacy-records.js';
import type { StagingStore } from '../stores.js';
import { type MemoryTable, within } from './memory-state.js';

const byPlace = (left: RecordPlace, right: RecordPlace): number =>
  left.run - right.run || left.line - right.line;

export function memoryStaging(
  tx: MemoryTransaction,
  { staged, rejects, control }: MemoryTable,
): StagingStore {
  return {
    stage: (run, records) => undoablePut(tx, staged, run, [...(staged.get(run) ?? []), records]),

    unstage(runs) {
      for (const run of runs) undoablePut(tx, staged, run, undefined);
    },

    reject(records) {
      for (const record of records) undoablePut(tx, within(rejects, record.run), record.line, record);
    },

    rejects: async (run, { after, limit } = {}) =>
      [...rejects]
        .flatMap(([of, lines]) => (run === undefined || run === of ? [...lines.values()] : []))
        .filter((reject) => !after || byPlace(reject, after) > 0)
        .sort(byPlace)
        .slice(0, limit),

    rejectCounts: async () => new Map([...rejects].map(([run, lines]) => [run, lines.size])),

    markReplayed(run, lines, replayedBy) {
      const records = within(rejects, run);
      for (const line of lines) {
        const record = records.get(line);
        undoablePut(tx, records, line, record && { ...record, replayedBy });
      }
    },

    openHeldRuns: async () =>
      [...rejects]
        .filter(
          ([run, lines]) => !control.has(run) && [...lines.values()].some(({ replayedBy }) => !replayedBy),
        )
        .map(([run]) => run),

    closeRejects(runs, replayedBy) {
      for (const records of runs.flatMap((run) => rejects.get(run) ?? []))
        for (const [line, record] of records) undoablePut(tx, records, line, { ...record, replayedBy });
    },

    removeRejects: (run) => undoablePut(tx, rejects, run, undefined),
  };
}
