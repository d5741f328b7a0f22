import { deepStrictEqual } from 'node:assert';
import { closeBatch, openBatch, trackTable } from '@red/audit';
import { connect, type SqlDatabase } from '@red/core';
import postgres, { type Sql } from 'postgres';
import { genericFields, genericHistory } from '../audit/generic-trigger.js';
import { type BenchContext, type Comparison, median, seconds } from '../suite.js';

const methods = ['red', 'generic'] as const;
type Method = (typeof methods)[number];

const columns = 'id, customer, status, amount, quantity, ordered_on, shipped_at, note';
const valuesOf = (id: string): string =>
  `${id}, 'customer ' || ${id} % 5000, 'new', ${id} % 10000 / 100.0, ${id} % 7, date '2026-01-01' + ${id} % 365,
   timestamptz '2026-01-01 00:00Z' + ${id} * interval '1 minute', md5(${id}::text)`;

const singleWrites = {
  INSERT: (table: string) => `insert into ${table} (${columns}) values (${valuesOf('(-$1::integer)')})`,
  UPDATE: (table: string) => `update ${table} set quantity = quantity + 1 where id = $1`,
  DELETE: (table: string) => `delete from ${table} where id = $1`,
};

async function createTables(
  sql: Sql,
  db: SqlDatabase,
  rows: number,
  fields: boolean,
  suffix: string,
): Promise<Record<Method, string>> {
  const tables = { red: `red_${suffix}`, generic: `generic_${suffix}` };
  for (const table of Object.values(tables)) {
    await sql.unsafe(`
      create table ${table} (
        id integer primary key, customer text, status text, amount numeric(12, 2), quantity integer,
        ordered_on date, shipped_at timestamptz, note text
      ) with (autovacuum_enabled = false);
      insert into ${table} select ${valuesOf('i')} from generate_series(1, ${rows}) as i`);
    await sql.unsafe(`vacuum analyze ${table}`);
  }
  await trackTable(db, tables.red, { fields });
  await sql.unsafe(genericHistory(tables.generic));
  if (fields) await sql.unsafe(genericFields(tables.generic));
  return tables;
}

/** Writes the rows after `from` one by one. The methods take turns, so that other load falls on both. */
async function takeTurns(
  sql: Sql,
  tables: Record<Method, string>,
  statement: (table: string) => string,
  from: number,
  calls: number,
): Promise<Record<Method, number>> {
  const taken = { red: 0, generic: 0 };
  for (let id = from + 1; id <= from + calls; id++) {
    for (const method of id % 2 === 0 ? methods : methods.toReversed()) {
      const text = statement(tables[method]);
      taken[method] += await seconds(async () => await sql.unsafe(text, [id], { prepare: true }));
    }
  }
  return taken;
}

/** Both must hold the same rows, and the same earlier states. */
async function checkAgreement(sql: Sql, { red, generic }: Record<Method, string>): Promise<void> {
  const digest = async (rows: string): Promise<unknown> =>
    (await sql.unsafe(`select count(*), sum(hashtext(row(${columns})::text)) from ${rows}`))[0];
  deepStrictEqual(await digest(red), await digest(generic));
  deepStrictEqual(
    await digest(`history.${red} where history_operation <> 'insert'`),
    await digest(`(select r.* from ${generic}_history, jsonb_populate_record(null::${generic}, old_row) as r
                   where old_row is not null) as earlier`),
  );
}

export default async function auditSuite({ url, rows, rounds }: BenchContext): Promise<Comparison[]> {
  const size = Math.ceil(rows / 10);
  const calls = Math.min(Math.floor(size / 2), 3_000);
  const db = await connect(url);
  // Waiting for the disk at each commit would hide the triggers, so neither method does.
  const sql = postgres(url, { max: 1, onnotice: () => {}, connection: { synchronous_commit: 'off' } });
  const times = new Map<string, Record<Method, number[]> & { target: number | undefined }>();
  function record(work: string, target: number | undefined, taken: Record<Method, number>): void {
    const all = times.get(work) ?? { red: [], generic: [], target };
    for (const method of methods) all[method].push(taken[method]);
    times.set(work, all);
  }

  try {
    for (let round = 0; round < rounds; round++) {
      const order = round % 2 === 0 ? methods : methods.toReversed();
      for (const fields of [false, true]) {
        const tables = await createTables(sql, db, size, fields, `${round}_${fields}`);
        const kept = fields ? 'history and audit fields' : 'history';
        const bulk = { red: 0, generic: 0 };
        for (const method of order) {
          const statement = `update ${tables[method]} set status = 'paid', amount = amount + 1`;
          bulk[method] = await seconds(async () => await sql.unsafe(statement));
        }
        record(`UPDATE of ${size.toLocaleString('en')} rows, ${kept}`, 2, bulk);

        for (const [operation, statement] of Object.entries(singleWrites)) {
          const single = await takeTurns(sql, tables, statement, 0, calls);
          record(`${calls.toLocaleString('en')} single-row ${operation}s, ${kept}`, 1, single);
        }
        if (fields) {
          const work = `${calls.toLocaleString('en')} single-row UPDATEs in a batch, which only RED checks and counts`;
          const batch = await openBatch(db);
          await sql.unsafe(`set adm.batch = ${batch.id}; set app.batch = ${batch.id}`);
          record(work, undefined, await takeTurns(sql, tables, singleWrites.UPDATE, size - calls, calls));
          await sql.unsafe('reset adm.batch; reset app.batch');
          await closeBatch(db, batch.id);
        }
        await checkAgreement(sql, tables);
      }
    }
  } finally {
    await Promise.all([sql.end(), db.close()]);
  }
  return [...times].map(([work, { red, generic, target }]) => ({
    work,
    alternative: 'Generic row-level PL/pgSQL triggers',
    redSeconds: median(red),
    alternativeSeconds: median(generic),
    target,
  }));
}
