import type { Sql } from 'postgres';

const batchSize = 10_000;

/** The usual hand-written key map. Like RED's, it compares keys under collation "C" and is indexed both ways. */
export interface UpsertBaseline {
  /** `INSERT … ON CONFLICT DO NOTHING` and a `SELECT` for each batch, all in one transaction. */
  resolveMany(keys: readonly string[]): Promise<number[]>;
  /** The common single query. It writes even for a known key, and is right under any race. */
  upsert(key: string): Promise<number>;
  /** The fastest single query: it only reads a known key. It would need a retry if two callers raced for a key. */
  resolve(key: string): Promise<number>;
}

export async function createUpsertTable(sql: Sql, table: string): Promise<void> {
  await sql`
    create table if not exists ${sql(table)} (
      uid bigint generated always as identity primary key,
      key text collate "C" not null unique
    )`;
}

export function upsertBaseline(sql: Sql, table: string): UpsertBaseline {
  return {
    resolveMany: async (keys) => {
      const uids: number[] = [];
      await sql.begin(async (tx) => {
        // Without statistics the planner would read the whole table for each batch.
        await tx`set local enable_seqscan = off`;
        await tx`set local jit = off`;
        for (let start = 0; start < keys.length; start += batchSize) {
          const batch = keys.slice(start, start + batchSize);
          await tx`insert into ${tx(table)} (key) select unnest(${batch}::text[]) on conflict do nothing`;
          const rows = await tx`select key, uid from ${tx(table)} where key = any(${batch}::text[])`;
          const uidByKey = new Map(rows.map(({ key, uid }) => [key, Number(uid)]));
          for (const key of batch) uids.push(uidByKey.get(key) as number);
        }
      });
      return uids;
    },
    upsert: async (key) => {
      const [row] = await sql`
        insert into ${sql(table)} (key) values (${key})
        on conflict (key) do update set key = excluded.key returning uid`;
      return Number(row?.uid);
    },
    resolve: async (key) => {
      const [row] = await sql`
        with found as (select uid from ${sql(table)} where key = ${key}),
        added as (
          insert into ${sql(table)} (key) select ${key}::text where not exists (select from found)
          on conflict do nothing returning uid
        )
        select uid from found union all select uid from added`;
      return Number(row?.uid);
    },
  };
}
