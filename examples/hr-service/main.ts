// Usage: npm run example:service, and then: curl -H 'x-user: demo' http://127.0.0.1:3000/employees
// Its data is in memory. For a server, set OWNER_URL, and DATABASE_URL for a role that owns nothing.
import { setInterval } from 'node:timers/promises';
import { serve } from '@hono/node-server';
import { connect } from '@red/core';
import pg from 'pg';
import { deploy } from './deploy.js';
import { employee } from './employee.js';
import { eraseDeletedAccounts } from './erasure-worker.js';
import { inProcess } from './memory-storage.js';
import { onPostgres } from './postgres-storage.js';
import { createService } from './service.js';

const { OWNER_URL: ownerUrl, DATABASE_URL: applicationUrl, PORT: port = '3000' } = process.env;
if (!ownerUrl !== !applicationUrl) throw new Error('Set both OWNER_URL and DATABASE_URL, or neither.');

// In production the deploy, the service and the worker are three processes, and the service never has the owner's URL.
const owner = ownerUrl && new pg.Pool({ connectionString: ownerUrl });
const pool = applicationUrl && new pg.Pool({ connectionString: applicationUrl });
if (owner && pool)
  await deploy(owner, (await pool.query('select current_user')).rows[0].current_user, employee);

const storage = pool ? await onPostgres(pool) : await inProcess();
if (!(await storage.account('demo')))
  await storage.addAccount({ id: 'demo', tenant: 'demo', role: 'hr', email: 'demo@example.com' });
serve(
  { fetch: createService(storage, employee).fetch, hostname: '127.0.0.1', port: Number(port) },
  (address) => console.log(`Listening on http://127.0.0.1:${address.port}`),
);

if (owner) {
  const db = await connect(owner);
  for await (const _ of setInterval(10_000)) await eraseDeletedAccounts(db);
}
