import { type MemoryTransaction, put } from '@red/core';
import type { ErasedKey, Erasure, Lifecycle } from '../lifecycle-stores.js';
import { memoryState, within } from './memory-state.js';

export function memoryLifecycle(tx: MemoryTransaction): Lifecycle {
  const { erasures, erasedKeys, retentionRules, horizons } = memoryState(tx);
  const allKeys = (): ErasedKey[] => [...erasedKeys.values()].flatMap((keys) => [...keys.values()]);
  return {
    ledger: {
      save: (erasure) => put(tx, erasures, erasure.id, erasure),
      erasures: async () => [...erasures.values()],
      add(keys, present) {
        for (const key of keys) {
          const ofTable = within(erasedKeys, key.table);
          if (present === 'replace' || !ofTable.has(key.bsk)) put(tx, ofTable, key.bsk, key);
        }
      },
      find: async (table, keys) =>
        [...new Set(keys)]
          .flatMap((bsk) => erasedKeys.get(table)?.get(bsk) ?? [])
          .map((key) => ({ ...key, erasure: erasures.get(key.erasure.id) as Erasure })),
      subjectsOf: async ({ id, table }) =>
        [...within(erasedKeys, table).values()]
          .filter(({ erasure }) => erasure.id === id)
          .map(({ bsk }) => bsk),
      async dependantsOf(table, subjects) {
        const wanted = new Set(subjects);
        return allKeys().filter(
          (key) => key.erasure.table === table && key.table !== table && wanted.has(key.subjectBsk),
        );
      },
      lift(table, subjects) {
        const lifted = new Set(subjects);
        for (const key of allKeys()) {
          if (key.erasure.table === table && lifted.has(key.subjectBsk))
            put(tx, within(erasedKeys, key.table), key.bsk, undefined);
        }
      },
    },
    retention: {
      rules: async () => [...retentionRules.values()],
      set: (rule) => put(tx, retentionRules, `${rule.scope}/${rule.name}`, rule),
      setHorizon: (table, horizon) => put(tx, horizons, table, horizon),
      // There is no DEL view in memory.
      setHeld() {},
    },
  };
}
