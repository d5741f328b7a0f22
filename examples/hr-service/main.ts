// Usage: npm run example:service. It keeps its data in DATABASE_URL, or in memory if that is unset.
import { serve } from '@hono/node-server';
import pg from 'pg';
import { createService } from './service.js';
import { inProcess, onPostgres } from './storage.js';

const { DATABASE_URL: connectionString, PORT: port = '3000' } = process.env;
const storage = connectionString ? await onPostgres(new pg.Pool({ connectionString })) : inProcess();
serve({ fetch: createService(storage).fetch, hostname: '127.0.0.1', port: Number(port) }, (address) =>
  console.log(`Listening on http://127.0.0.1:${address.port}`),
);
