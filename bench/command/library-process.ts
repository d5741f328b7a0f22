import { once } from 'node:events';
import { csv } from '@red/connectors';
import { connect, defineTable } from '@red/core';
import { historise, readStream } from '@red/historisation';
import { customerColumns } from '../load/shapes.js';

// The least program that does the work of `red load` or `red show --format json`.
const [work, url = '', prefix, date, path = ''] = process.argv.slice(2);
const columns = Object.fromEntries(Object.keys(customerColumns).map((name) => [name, 'text' as const]));
const table = defineTable({ name: 'customer', key: ['id'], columns });
const db = await connect(url, { prefix });

if (work === 'load') await historise(db, table, csv(path), { businessDate: date });
else {
  let [text, separator] = ['[\n', ''];
  for await (const row of readStream(db, table, { on: date })) {
    text += separator + JSON.stringify(row);
    separator = ',\n';
    if (text.length < 250_000) continue;
    if (!process.stdout.write(text)) await once(process.stdout, 'drain');
    text = '';
  }
  process.stdout.write(`${text}\n]\n`);
}
await db.close();
