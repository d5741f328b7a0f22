import { type SqlTransaction, sql } from '@red/core';
import { runTables } from '../../runs/store/postgres/runs-format.js';
import type { DatasetStore } from '../dataset-store.js';

export function postgresDatasetStore(tx: SqlTransaction): DatasetStore {
  const { dataset, datasetTable } = runTables(tx.db);
  return {
    define: async ({ name, description, tables }) => {
      await tx.query(sql`
        insert into ${dataset} as stored (name, description) values (${name}, ${description ?? null})
        on conflict (name) do update set description = coalesce(excluded.description, stored.description)`);
      if (!tables) return;
      await tx.query(sql`
        with dropped as (delete from ${datasetTable} where dataset = ${name} and table_name <> all(${tables}::text[]))
        insert into ${datasetTable} select ${name}, unnest(${tables}::text[]) on conflict do nothing`);
    },
    remove: async (name) =>
      (await tx.query(sql`delete from ${dataset} where name = ${name} returning name`)).length > 0,
    list: async () => {
      const rows = await tx.query<{ name: string; description: string | null; tables: string }>(sql`
        select name, description, to_json(array(select table_name from ${datasetTable} where dataset = name)) as tables
        from ${dataset}`);
      return rows.map(({ name, description, tables }) => ({
        name,
        description: description ?? undefined,
        tables: JSON.parse(tables),
      }));
    },
  };
}
