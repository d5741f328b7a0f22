import { deepStrictEqual } from 'node:assert';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { debezium, jsonLines } from '@red/connectors';
import { connect, defineTable, type Source } from '@red/core';
import { historise, type LoadOptions, read } from '@red/historisation';
import { type BenchContext, type Comparison, median, seconds } from '../suite.js';

const start = Date.parse('2026-03-01T00:00:00Z');
const linesPerWrite = 10_000;

/** Writes the same changes as events and as rows. The first half adds keys, and the second changes each of them. */
function writeChanges(eventsPath: string, rowsPath: string, count: number): void {
  const keys = Math.ceil(count / 2);
  for (let first = 0; first < count; first += linesPerWrite) {
    let [events, rows] = ['', ''];
    for (let n = first; n < Math.min(count, first + linesPerWrite); n++) {
      const [op, state] = n < keys ? ['c', 'new'] : ['u', 'paid'];
      const after = { id: n % keys, state, buyer: `Buyer ${n % 997}`, items: n % 7, gift: n % 3 === 0 };
      const source = { connector: 'postgresql', name: 'shop', table: 'orders', ts_ms: start + n, lsn: 8 * n };
      events += `${JSON.stringify({ before: null, after, source, op, ts_ms: start + n })}\n`;
      rows += `${JSON.stringify({ ...after, time: new Date(start + n) })}\n`;
    }
    appendFileSync(eventsPath, events);
    appendFileSync(rowsPath, rows);
  }
}

/** A file of Debezium's events beside a delta of the same rows, each into a new table. It has a fifth of `--rows`. */
export default async function events({ url, folder, rows, rounds }: BenchContext): Promise<Comparison[]> {
  const count = Math.ceil(rows / 5);
  const [eventsPath, rowsPath] = [join(folder, 'events.jsonl'), join(folder, 'rows.jsonl')];
  writeChanges(eventsPath, rowsPath, count);
  const db = await connect(url);
  let tables = 0;
  async function load(source: Source, options: LoadOptions, times: number[]): Promise<unknown> {
    const table = defineTable({
      name: `orders_${++tables}`,
      key: ['id'],
      businessTime: 'timestamp',
      columns: { id: 'integer', state: 'text', buyer: 'text', items: 'integer', gift: 'boolean' },
    });
    times.push(await seconds(() => historise(db, table, source, options)));
    return read(db, table, { on: new Date(start + Math.floor(0.75 * count)).toISOString() });
  }

  const [ofEvents, ofRows]: [number[], number[]] = [[], []];
  try {
    // The first load sets up the warehouse.
    await load([], { mode: 'delta' }, []);
    for (let round = 0; round < rounds; round++) {
      deepStrictEqual(
        await load(debezium(eventsPath), {}, ofEvents),
        await load(jsonLines(rowsPath), { mode: 'delta', dateColumn: 'time' }, ofRows),
      );
    }
  } finally {
    await db.close();
  }
  return [
    {
      work: `Loading ${count} events of Debezium from a file`,
      alternative: 'A jsonLines delta with dateColumn',
      redSeconds: median(ofEvents),
      alternativeSeconds: median(ofRows),
    },
  ];
}
