import { strictEqual } from 'node:assert';
import { status } from '@red/automation';
import { csv } from '@red/connectors';
import { connect, defineTable, sql, type Table } from '@red/core';
import { historise } from '@red/historisation';
import { type BenchContext, type Comparison, median, seconds } from '../suite.js';

const customer = defineTable({ name: 'customer', key: ['id'], columns: { id: 'integer', name: 'text' } });
const sale = defineTable({
  name: 'sale',
  key: ['id'],
  columns: { id: 'integer', buyer: { type: 'integer', references: 'customer' } },
});
const missing = 10;

export default async function* statusSuite({ url, rows, rounds }: BenchContext): AsyncGenerator<Comparison> {
  const db = await connect(url);
  async function load(table: Table, length: number, value: (id: number) => number): Promise<void> {
    const lines = Array.from({ length }, (_, id) => `${id},${value(id)}\n`);
    await historise(
      db,
      table,
      csv(Buffer.from(`${table.columns.map(({ name }) => name)}\n${lines.join('')}`)),
    );
    await db.query(sql`analyze`);
  }
  async function time(work: string): Promise<Comparison> {
    const times: number[] = [];
    for (let round = 0; round < rounds; round++) times.push(await seconds(() => status(db)));
    return { work, redSeconds: median(times) };
  }

  try {
    const customers = Math.ceil(rows / 10);
    await load(customer, customers, (id) => id);
    yield await time(`status of a table of ${customers.toLocaleString('en')} rows`);
    await load(sale, rows, (id) => (id < missing ? customers + id : id % customers));
    strictEqual((await status(db)).tables.find(({ table }) => table === 'sale')?.missingReferences, missing);
    yield await time(`The same with ${rows.toLocaleString('en')} rows that refer to it`);
  } finally {
    await db.close();
  }
}
