import { csv } from '@red/connectors';
import { connect, defineTable } from '@red/core';
import { historise, reverse } from '@red/historisation';
import { columns } from './extracts.js';

// Arguments: URL FILE DATE to load, or URL RUN to reverse.
const [url = '', file = '', businessDate] = process.argv.slice(2);
const customer = defineTable({ name: 'customer', key: ['id'], columns });

const start = performance.now();
const db = await connect(url);
const run = businessDate
  ? await historise(db, customer, csv(file), { businessDate })
  : await reverse(db, Number(file));
await db.close();
console.log(
  JSON.stringify({
    seconds: (performance.now() - start) / 1000,
    run: run.id,
    megabytes: process.resourceUsage().maxRSS / 1024,
  }),
);
