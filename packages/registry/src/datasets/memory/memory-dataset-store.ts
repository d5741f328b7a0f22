import type { MemoryTransaction } from '@red/core';
import { undoablePut } from '@red/core/internal';
import { runState } from '../../runs/store/memory/run-state.js';
import type { DatasetStore } from '../dataset-store.js';

export function memoryDatasetStore(tx: MemoryTransaction): DatasetStore {
  const { datasets } = runState(tx.db);
  return {
    define: async ({ name, description, tables }) =>
      undoablePut(tx, datasets, name, {
        description: description ?? datasets.get(name)?.description,
        tables: [...new Set(tables ?? datasets.get(name)?.tables)],
      }),
    remove: async (name) => {
      const existed = datasets.has(name);
      undoablePut(tx, datasets, name, undefined);
      return existed;
    },
    list: async () => [...datasets].map(([name, { description, tables }]) => ({ name, description, tables })),
  };
}
