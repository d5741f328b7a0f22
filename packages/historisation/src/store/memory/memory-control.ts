import type { MemoryTransaction } from '@red/core';
import { undoablePut } from '@red/core/internal';
import { concealedName } from '@red/surrogate-keys/internal';
import type { ControlRecord } from '../../model/records/records.js';
import type { ControlStore } from '../stores.js';
import { type MemoryTable, memoryState } from './memory-state.js';

/** A cursor is a value of the rows that were read. */
function withoutReading({ cursor }: ControlRecord): Partial<ControlRecord> {
  return { reading: undefined, cursor: cursor && { name: cursor.name, value: undefined } };
}

export function memoryControl(tx: MemoryTransaction, { control }: MemoryTable, table: string): ControlStore {
  async function lastStamp(beforeRun: number = Number.POSITIVE_INFINITY): Promise<string | undefined> {
    let stamp: string | undefined;
    for (const { record } of control.values()) {
      if (record.run > beforeRun) break;
      stamp = record.stamp;
    }
    return stamp;
  }
  return {
    lastStamp,

    async state() {
      const { horizons, erasedKeys, watchedTables } = memoryState(tx);
      const erasedTables = [...erasedKeys].filter(([, keys]) => keys.size > 0).map(([name]) => name);
      return {
        lastStamp: await lastStamp(),
        horizon: horizons.get(table),
        erasedTables,
        restricted: watchedTables.has(table),
      };
    },

    list: async ({ runs, domain, fullSince, committedAfter, stagedBefore }) =>
      [...control.values()]
        .map(({ record }) => record)
        .filter(
          (record) =>
            (!runs || runs.includes(record.run)) &&
            (domain === undefined || record.domain === domain) &&
            (!fullSince || (record.mode === 'full' && !record.reversedBy && record.date >= fullSince)) &&
            (!committedAfter || record.stamp > committedAfter) &&
            (!stagedBefore || (record.staged && record.stamp < stagedBefore)),
        ),

    async cursor(domain, name) {
      const names: unknown[] = [name, concealedName(name)];
      const last = [...control.values()].findLast(
        ({ record }) => names.includes(record.cursor?.name) && record.domain === domain && !record.reversedBy,
      )?.record;
      return last && { run: last.run, value: last.cursor?.value };
    },

    arrivals: async (domain) =>
      new Map(
        [...control.values()].flatMap(({ record }) =>
          record.arrival && record.domain === domain ? [[record.run, record.arrival]] : [],
        ),
      ),

    touchedKeys: async ({ domain, runs, committedAfter, reaching, correctedAfter }) => {
      const listed = new Set(runs);
      return [...control.values()]
        .filter(({ record }) => domain === undefined || record.domain === domain)
        .filter(
          ({ record, touched: { first, last } }) =>
            listed.has(record.run) ||
            (committedAfter && record.stamp > committedAfter) ||
            (reaching && last >= reaching[0] && first <= reaching[1]) ||
            (correctedAfter && record.mode === 'correction' && !record.reversedBy && last > correctedAfter),
        )
        .flatMap(({ touched }) => touched.keys);
    },

    add: (record, touched) => undoablePut(tx, control, record.run, { record, touched }),

    mark(runs, change) {
      for (const run of runs) {
        const entry = control.get(run);
        undoablePut(
          tx,
          control,
          run,
          entry && {
            ...entry,
            record: { ...entry.record, ...change, ...('purged' in change && withoutReading(entry.record)) },
          },
        );
      }
    },
  };
}
