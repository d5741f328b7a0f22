import type { MemoryTransaction } from '@red/core';
import { undoablePut } from '@red/core/internal';
import { redactRun } from '../../model/privacy/redact-run.js';
import type { ControlRecord } from '../../model/records/records.js';
import type { ControlQuery, ControlStore } from '../ports/control-store.js';
import { type ControlEntry, type MemoryTable, memoryState } from './memory-state.js';

export function memoryControl(
  tx: MemoryTransaction,
  { control, lastStamps }: MemoryTable,
  table: string,
): ControlStore {
  async function lastStamp(beforeRun: number = Number.POSITIVE_INFINITY): Promise<string | undefined> {
    let stamp: string | undefined;
    for (const { record } of control.values()) {
      if (record.run > beforeRun) break;
      stamp = record.stamp;
    }
    return stamp;
  }

  function change(run: number, next: (record: ControlRecord) => ControlRecord): void {
    const entry = control.get(run);
    undoablePut(tx, control, run, entry && { ...entry, record: next(entry.record) });
  }

  return {
    lastStamp,

    async state() {
      const { horizons, erasedKeys, watchedTables } = memoryState(tx);
      const [horizon, restricted] = [horizons.get(table), watchedTables.has(table)];
      return {
        lastStamp: lastStamps.get('any'),
        lastExclusiveStamp: lastStamps.get('exclusive'),
        horizon,
        erasedTables: [...erasedKeys.keys()],
        restricted,
      };
    },

    firstStamp: async () => control.values().next().value?.record.stamp,

    async list(query) {
      const records = [...control.values()].filter(testOf(query)).map(({ record }) => record);
      return records.slice(-(query.last ?? 0));
    },

    async lastEdits({ authors, since = '', before, limit }) {
      return [...control.values()]
        .map(({ record }) => record)
        .filter(
          ({ mode, author, stamp }) =>
            mode === 'edit' && stamp >= since && (authors?.includes(author as string) ?? true),
        )
        .filter(
          ({ stamp, run }) => !before || stamp < before.stamp || (stamp === before.stamp && run < before.run),
        )
        .slice(-limit)
        .reverse();
    },

    async touchedKeys({ domain, runs, committedAfter, overlapping, correctedAfter, deltasAfter }) {
      const listed = new Set(runs);
      return [...control.values()]
        .filter(({ record }) => domain === undefined || record.domain === domain)
        .filter(
          ({ record, touched: { first, last } }) =>
            listed.has(record.run) ||
            (committedAfter && record.stamp > committedAfter) ||
            (overlapping && last >= overlapping[0] && first <= overlapping[1]) ||
            (deltasAfter && record.mode === 'delta' && !record.reversedBy && last > deltasAfter) ||
            (correctedAfter &&
              ['correction', 'edit'].includes(record.mode) &&
              !record.reversedBy &&
              last > correctedAfter),
        )
        .flatMap(({ touched }) => touched.keys);
    },

    add(record, touched) {
      undoablePut(tx, control, record.run, { record, touched });
      undoablePut(tx, lastStamps, 'any', record.stamp);
      if (record.mode !== 'edit') undoablePut(tx, lastStamps, 'exclusive', record.stamp);
    },

    update(runs, { moreRejectsRemoved = 0, ...values }) {
      for (const run of runs)
        change(run, (record) => {
          const rejectsRemoved = (record.rejectsRemoved ?? 0) + moreRejectsRemoved;
          return { ...record, ...values, rejectsRemoved };
        });
    },

    async redact(redactor, isAbout) {
      for (const run of control.keys()) change(run, (record) => redactRun(record, redactor, isAbout));
      return [];
    },
  };
}

function testOf(query: ControlQuery): (entry: ControlEntry) => boolean {
  const { domain, fullSince, committedAfter, stagedBefore, cursorNames, touching } = query;
  const runs = query.runs && new Set(query.runs);
  return ({ record, touched }) =>
    (!runs || runs.has(record.run)) &&
    (domain === undefined || record.domain === domain) &&
    (query.modes?.includes(record.mode) ?? true) &&
    (!fullSince || (record.mode === 'full' && !record.reversedBy && record.date >= fullSince)) &&
    (!committedAfter || record.stamp > committedAfter) &&
    (!stagedBefore || (record.staged && record.stamp < stagedBefore)) &&
    (!cursorNames || cursorNames.some((name) => name === record.cursor?.name)) &&
    (!query.notReversed || !record.reversedBy) &&
    (!query.reversalsAfter || (record.mode === 'reversal' && record.stamp > query.reversalsAfter)) &&
    (!query.hasArrival || record.arrival !== undefined) &&
    (!query.hasReason || record.reason !== undefined) &&
    (!touching || touched.keys.some(([start, end]) => touching.some((bsk) => start <= bsk && bsk < end)));
}
