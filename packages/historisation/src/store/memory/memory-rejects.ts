import type { MemoryTransaction } from '@red/core';
import { undoablePut } from '@red/core/internal';
import { groupBy } from '../../model/batches.js';
import type { RejectRecord } from '../../model/records/records.js';
import type { RejectFilter, RejectStore } from '../ports/reject-store.js';
import { innerMap, type MemoryTable } from './memory-state.js';
import { byPlace, placeTest } from './record-filter.js';

export function memoryRejects(tx: MemoryTransaction, { rejects, control }: MemoryTable): RejectStore {
  function find(filter: RejectFilter): RejectRecord[] {
    const { runs = [...rejects.keys()], after, about, keyless, ownerless, open } = filter;
    const isAtPlace = placeTest(filter);
    const named = new Set<unknown>(about && [...about.keys, ...about.mentions]);
    return runs
      .flatMap((run) => [...(rejects.get(run)?.values() ?? [])])
      .filter(
        (reject) =>
          isAtPlace(reject) &&
          (!after || byPlace(reject, after) > 0) &&
          (!about || [reject.bsk, ...reject.mentions].some((name) => named.has(name))) &&
          (!open || !reject.replayedBy) &&
          (!keyless || reject.bsk === undefined) &&
          (!ownerless || (reject.bsk === undefined && reject.mentions.length === 0)),
      );
  }

  function add(records: readonly RejectRecord[]): void {
    for (const record of records) undoablePut(tx, innerMap(rejects, record.run), record.line, record);
  }

  return {
    add,
    find: async (query) => find(query).sort(byPlace).slice(0, query.limit),

    async byRun(filter = {}) {
      const groups = [...groupBy(find(filter), ({ run }) => run)];
      return new Map(
        groups.map(([run, { length }]) => [run, { count: length, committed: control.has(run) }]),
      );
    },

    markReplayed: (filter, replayedBy) => add(find(filter).map((reject) => ({ ...reject, replayedBy }))),

    remove(filter) {
      for (const { run, line } of find(filter)) undoablePut(tx, innerMap(rejects, run), line, undefined);
    },
  };
}
