import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { sql } from '@red/core';
import { openEmbedded } from '@red/embedded';

// Opens a folder when told to, commits one row, and then keeps the folder busy or just ends.
const [folder, ending] = process.argv.slice(2);
process.send('ready');
await once(process, 'message');

/** The test could come too late to kill this process while the database is being made. */
function crashWhileCreating() {
  if (existsSync(join(folder, 'postgres'))) process.kill(process.pid, 'SIGKILL');
  setImmediate(crashWhileCreating);
}
if (ending === 'crash') crashWhileCreating();

try {
  const db = await openEmbedded(folder);
  await db.query(sql`create table if not exists public.visit (pid integer)`);
  await db.query(sql`insert into public.visit values (${process.pid})`);
  const timers = process.getActiveResourcesInfo().filter((kind) => kind === 'Timeout').length;
  await new Promise((resolve) => process.send({ opened: true, timers }, resolve));
  // As during a long query, the event loop stands still.
  if (ending === 'block') Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100_000);
} catch (error) {
  process.send({ code: error.code });
}
