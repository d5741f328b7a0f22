import { loadIntoDuckDb } from './duckdb.js';
import { job, report } from './job.js';

const start = performance.now();
await loadIntoDuckDb(job);
report(start);
