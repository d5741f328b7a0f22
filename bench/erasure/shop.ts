import { createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { csv } from '@red/connectors';
import { defineTable, type SqlDatabase, type Table } from '@red/core';
import { historise } from '@red/historisation';

const personal = { type: 'text', personal: true } as const;
const owner = { type: 'text', references: 'customer' } as const;

export const customer = defineTable({
  name: 'customer',
  key: ['id'],
  columns: { id: 'text', email: personal, score: 'integer' },
});
const invoice = defineTable({
  name: 'invoice',
  key: ['id'],
  columns: { id: 'text', customer_id: owner, address: personal, total: 'integer' },
});
const visit = defineTable({
  name: 'visit',
  key: ['customer_id', 'number'],
  columns: { customer_id: owner, number: 'integer', device: personal, pages: 'integer' },
});

/** Each customer has one row in each table. */
const records: readonly (readonly [Table, (index: number, amount: number) => string])[] = [
  [customer, (index, amount) => `C${index},c${index}@example.com,${amount}`],
  [invoice, (index, amount) => `I${index},C${index},${index} Elm Street,${amount}`],
  [visit, (index, amount) => `C${index},1,device-${index},${amount}`],
];

/** A full delivery of the three tables, in which one row in a hundred differs from day to day. */
export async function loadDay(db: SqlDatabase, folder: string, keys: number, day: number): Promise<void> {
  for (const [table, record] of records) {
    function* chunks(): Generator<string> {
      yield `${table.columns.map(({ name }) => name).join(',')}\n`;
      for (let start = 0; start < keys; start += 10_000) {
        const indexes = Array.from({ length: Math.min(10_000, keys - start) }, (_, offset) => start + offset);
        yield indexes.map((index) => `${record(index, index % 100 === 0 ? day : index % 50)}\n`).join('');
      }
    }
    const path = join(folder, `${table.name}.csv`);
    await pipeline(chunks(), createWriteStream(path));
    await historise(db, table, csv(path), { businessDate: `2026-03-0${day}` });
  }
}
