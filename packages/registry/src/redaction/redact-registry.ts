import type { Transaction } from '@red/core';
import {
  changeableColumns,
  type Redactor,
  redactColumns,
  type SearchedTable,
} from '@red/surrogate-keys/internal';
import { runTables } from '../runs/store/postgres/runs-format.js';
import { redactCodeChanges, redactWorkLists } from './redact-codes.js';
import { redactDatasets } from './redact-datasets.js';
import { redactRunsInMemory, runPlaces } from './redact-runs.js';

/**
 * Redacts erased people in runs, their log, data sets and codes. `tables` held these people's rows. `datasets` keep
 * their names, because definitions or settings refer to them.
 */
export async function redactRegistry(
  tx: Transaction,
  redactor: Redactor,
  { tables, datasets }: { readonly tables: readonly string[]; readonly datasets: ReadonlySet<string> },
): Promise<SearchedTable[]> {
  const renamed = await redactDatasets(tx, redactor, datasets);
  if (tx.kind === 'memory') {
    redactRunsInMemory(tx, redactor, tables);
    await redactWorkLists(tx, redactor);
    await redactCodeChanges(tx, redactor);
    return [];
  }

  const { run, dataset, datasetTable } = runTables(tx.db);
  const searched = [run, dataset, datasetTable].map((relation) => ({ relation, changed: renamed }));
  for (const place of runPlaces(tx.db, tables)) searched.push(...(await redactColumns(tx, place, redactor)));
  for (const [name, redact] of [
    ['code_unmatched', redactWorkLists],
    ['code_change', redactCodeChanges],
  ] as const) {
    const relation = tx.db.name('adm', name);
    if ((await changeableColumns(tx, relation)).size > 0)
      searched.push({ relation, changed: await redact(tx, redactor) });
  }
  return searched;
}
