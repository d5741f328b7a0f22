import type { SqlTransaction } from '@red/core';
import { sql } from '@red/core';
import { fixedStatement, withLiterals } from '@red/core/internal';
import type { RunHandle } from '../../model/run.js';
import type { DoneRun } from '../run-store.js';
import { idSequences, runTables } from './runs-format.js';

export async function drawIds(tx: SqlTransaction): Promise<RunHandle> {
  const draw = fixedStatement(tx.db, 'registry/draw ids', () => {
    const [run, group] = idSequences(tx.db).map(withLiterals) as [string, string];
    return sql`select nextval(${run}) as run, nextval(${group}) as run_group`;
  });
  const [row] = await tx.query(draw);
  return { id: Number(row?.run), group: Number(row?.run_group) };
}

export function insertDoneRun(tx: SqlTransaction, { id, group }: RunHandle, run: DoneRun): void {
  const tables = runTables(tx.db);
  const { kind, table, businessDate = null, dataset = null, user = null, parameters = {}, counts } = run;
  tx.query(
    sql`insert into ${tables.group} (id, business_date) overriding system value values (${group}, ${businessDate})`,
  );
  tx.query(sql`
    insert into ${tables.run} (
      id, run_group, kind, status, table_name, business_date, dataset, user_name, parameters, counts, ended_at, done_in
    ) overriding system value values (
      ${id}, ${group}, ${kind}, 'done', ${table}, ${businessDate}, ${dataset}, ${user}, ${JSON.stringify(parameters)},
      ${JSON.stringify(counts)}, clock_timestamp(), pg_current_xact_id()
    )`);
  if (dataset === null) return;
  tx.query(sql`insert into ${tables.dataset} (name) values (${dataset}) on conflict do nothing`);
  tx.query(sql`insert into ${tables.datasetTable} values (${dataset}, ${table}) on conflict do nothing`);
}
