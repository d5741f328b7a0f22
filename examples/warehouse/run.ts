import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { apply, runJobs, status } from '@red/automation';
import { connect } from '@red/core';
import { openEmbedded } from '@red/embedded';
import { erase } from '@red/gdpr';
import { read } from '@red/historisation';
import { readAs } from '@red/security-views';
import warehouse, { customer, order, revenue } from './red.config.js';

// On a server it keeps to the schemas example_adm, example_psa and so on, and leaves them there.
const url = process.env.DATABASE_URL;
const folder = mkdtempSync(join(tmpdir(), 'red-example-'));
const db = url ? await connect(url, { prefix: 'example' }) : await openEmbedded(folder);

function show(title: string, lines: readonly (string | object)[]): void {
  console.log(`${title}:`);
  for (const line of lines) console.log(`  ${typeof line === 'string' ? line : JSON.stringify(line)}`);
}

async function run(title: string): Promise<void> {
  const { ok, jobs } = await runJobs(db, warehouse);
  show(
    title,
    jobs.map(({ job, status, reason }) => `${job}: ${status}${reason ? `. ${reason}` : ''}`),
  );
  if (!ok) process.exitCode = 1;
}

try {
  show(
    'Applied',
    (await apply(db, warehouse)).changes.map(({ summary }) => summary),
  );
  await run('Jobs');
  show('Revenue', await readAs(db, 'austria', revenue));
  show('The customers that the role "austria" sees', await readAs(db, 'austria', customer));

  await erase(db, customer, { id: 'C1' });
  await run('Jobs after C1 is erased, with the API still sending the order');
  show('That order', await read(db, order, { where: { id: 'O1' } }));
  show('The customers that "austria" sees now', await readAs(db, 'austria', customer));
  show(
    'Status',
    (await status(db, warehouse)).tables.map(({ table, state }) => `${table}: ${state}`),
  );
} finally {
  await db.close();
  rmSync(folder, { recursive: true });
}
