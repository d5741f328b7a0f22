import type { MemoryTransaction } from '@red/core';
import { undoablePut } from '@red/core/internal';
import type { RestrictionStore } from '../ports/privacy-stores.js';
import { clear, innerMap, memoryState } from './memory-state.js';

export function memoryRestriction(tx: MemoryTransaction): RestrictionStore {
  const { restrictedSubjects, hiddenKeys, watchedTables } = memoryState(tx);
  return {
    subjects: async () => new Map(restrictedSubjects),

    setSubjects(table, keys, restricted) {
      const next = new Set(restrictedSubjects.get(table));
      for (const bsk of keys) next[restricted ? 'add' : 'delete'](bsk);
      undoablePut(tx, restrictedSubjects, table, next.size > 0 ? [...next] : undefined);
    },

    hidden: async (table) => [...innerMap(hiddenKeys, table).keys()].sort((left, right) => left - right),

    async setHidden(keys, hide) {
      for (const { table, bsk } of keys)
        undoablePut(tx, innerMap(hiddenKeys, table), bsk, hide ? 'given' : undefined);
    },

    async replaceFollowed(keys, watched) {
      for (const ofTable of hiddenKeys.values())
        for (const [bsk, cause] of [...ofTable])
          if (cause === 'followed') undoablePut(tx, ofTable, bsk, undefined);
      for (const { table, bsk } of keys)
        if (!hiddenKeys.get(table)?.has(bsk)) undoablePut(tx, innerMap(hiddenKeys, table), bsk, 'followed');
      clear(tx, watchedTables);
      for (const table of watched) undoablePut(tx, watchedTables, table, true);
    },
  };
}
