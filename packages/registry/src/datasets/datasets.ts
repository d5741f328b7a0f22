import { type Database, migrate, type Transaction, transact } from '@red/core';
import { checkInput, compareText } from '@red/core/internal';
import { erasedKeysIn } from '@red/surrogate-keys/internal';
import { z } from 'zod';
import { checkNameLength } from '../limits.js';
import { runsFormat } from '../runs/store/postgres/runs-format.js';
import { storableName, storableText } from '../schemas.js';
import type { Dataset, DatasetDefinition, DatasetStore } from './dataset-store.js';
import { memoryDatasetStore } from './memory/memory-dataset-store.js';
import { postgresDatasetStore } from './postgres/postgres-dataset-store.js';

/** Creates or updates a named group of tables. A run that names a data set also adds its own table to it. */
export async function defineDataset(db: Database, definition: DatasetDefinition): Promise<void> {
  const schema = z.strictObject({
    name: storableName,
    description: storableText.optional(),
    tables: z.array(storableName).optional(),
  });
  const checked = checkInput(schema, definition, 'The data set');
  for (const name of [checked.name, ...(checked.tables ?? [])])
    checkNameLength(name, 'a name of a data set or table');
  await withStore(db, async (store, tx) => {
    const { description } = checked;
    const redactor = await erasedKeysIn(tx, description);
    await store.define({ ...checked, description: description && redactor.text(description, 'shared') });
  });
}

/** Removes a data set, but not its tables or runs. Returns whether it existed. */
export async function removeDataset(db: Database, name: string): Promise<boolean> {
  checkInput(storableName, name, 'The data set');
  return withStore(db, (store) => store.remove(name));
}

/** Lists all data sets with their tables, sorted by name. */
export async function listDatasets(db: Database): Promise<Dataset[]> {
  const datasets = await withStore(db, (store) => store.list());
  return datasets
    .map((dataset) => ({ ...dataset, tables: dataset.tables.toSorted(compareText) }))
    .sort((a, b) => compareText(a.name, b.name));
}

async function withStore<T>(
  db: Database,
  work: (store: DatasetStore, tx: Transaction) => Promise<T>,
): Promise<T> {
  await migrate(db, runsFormat);
  return transact(db, (tx) =>
    work(tx.kind === 'memory' ? memoryDatasetStore(tx) : postgresDatasetStore(tx), tx),
  );
}
