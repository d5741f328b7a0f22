import { once } from 'node:events';
import { sql } from '@red/core';
import { openEmbedded } from '@red/embedded';

// Opens a folder when told to, commits one row, and then keeps the folder busy or just ends.
const [folder, ending] = process.argv.slice(2);
process.send('ready');
await once(process, 'message');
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
