import { connect } from '@red/core';
import { csvText, itemWith, load, manyRows } from './support/deliveries.js';
import { watchedFile } from './support/watched-file.js';

// Loads items.csv. It prints a line once its transaction has read the file, and commits when its input ends.
const [url, prefix, distributed] = process.argv.slice(2);
const db = await connect(url, { prefix });
async function atEnd() {
  console.log('read');
  await process.stdin.toArray();
}
const source = watchedFile(csvText(manyRows(5000, 'b')), { fileName: 'items.csv', atEnd });
console.log(
  await load(db, 2, source, { table: itemWith({}, { distributed: distributed === 'true' }) }).then(
    ({ status }) => status,
    ({ code }) => code,
  ),
);
await db.close();
