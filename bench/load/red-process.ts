import { csv, jsonLines, parquet, postgres } from '@red/connectors';
import { connect } from '@red/core';
import { historise, reverse } from '@red/historisation';
import { job, objects, report } from './job.js';
import { redTable } from './red-table.js';

const table = redTable(job.layout, job.table);
const format =
  job.layout.dialect === 'european' ? ({ decimalMark: ',', dateFormat: 'DD.MM.YYYY' } as const) : {};
const start = performance.now();
const db = await connect(job.url);
const sources = {
  csv: (file: string) => csv(file, format),
  jsonLines,
  parquet,
  objects: () => objects,
  table: () => postgres(db, { table: 'staging' }),
};
const run = job.reverse
  ? await reverse(db, job.reverse)
  : await historise(db, table, sources[job.feed](job.file), {
      businessDate: job.date,
      mode: job.step === 'delta' ? 'delta' : 'full',
    });
await db.close();
report(start, { id: run.id, counts: { ...run.counts } });
