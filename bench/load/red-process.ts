import { csv, jsonLines, parquet, postgres } from '@red/connectors';
import { connect } from '@red/core';
import { historise, reverse } from '@red/historisation';
import { job, objects, report } from './job.js';
import { redTable } from './red-table.js';
import { shapes } from './shapes.js';

const table = redTable(shapes[job.shape]);
const start = performance.now();
const db = await connect(job.url);
const sources = {
  csv,
  jsonLines,
  parquet,
  objects: () => objects,
  table: () => postgres(db, { table: 'staging' }),
};
const run = job.reverse
  ? await reverse(db, job.reverse)
  : await historise(db, table, sources[job.feed](job.file), { businessDate: job.date });
await db.close();
report(start, run.id);
