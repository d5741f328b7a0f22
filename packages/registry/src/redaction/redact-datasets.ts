import { sql, type Transaction } from '@red/core';
import { undoablePut } from '@red/core/internal';
import type { Redactor } from '@red/surrogate-keys/internal';
import { runState } from '../runs/store/memory/run-state.js';
import { runTables } from '../runs/store/postgres/runs-format.js';

/** Renames the data sets named after a person, except the `declared` ones. Returns whether SQL tables changed. */
export async function redactDatasets(
  tx: Transaction,
  redactor: Redactor,
  declared: ReadonlySet<string>,
): Promise<boolean> {
  const rename = (name: string): string => (declared.has(name) ? name : redactor.name(name, 'shared'));
  if (tx.kind === 'memory') {
    const { runs, datasets } = runState(tx.db);
    for (const [id, { info, ...run }] of runs)
      if (info.dataset)
        undoablePut(tx, runs, id, { ...run, info: { ...info, dataset: rename(info.dataset) } });
    for (const [name, dataset] of [...datasets]) {
      undoablePut(tx, datasets, name, undefined);
      undoablePut(tx, datasets, rename(name), dataset);
    }
    return false;
  }

  const { run, dataset, datasetTable } = runTables(tx.db);
  const found = await tx.query<{ name: string }>(sql`
    select name from (select distinct dataset as name from ${run} union select name from ${dataset}) as named
    where name ~* ${redactor.pattern}`);
  const renamed = found.filter(({ name }) => rename(name) !== name);
  for (const { name } of renamed) {
    const next = rename(name);
    tx.query(sql`update ${run} set dataset = ${next} where dataset = ${name}`);
    tx.query(sql`
      insert into ${dataset} select ${next}::text, description from ${dataset} where name = ${name} on conflict do nothing`);
    tx.query(sql`
      insert into ${datasetTable} select ${next}::text, table_name from ${datasetTable} where dataset = ${name}
      on conflict do nothing`);
    await tx.query(sql`delete from ${dataset} where name = ${name}`);
  }
  return renamed.length > 0;
}
