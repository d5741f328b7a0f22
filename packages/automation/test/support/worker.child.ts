import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startWorker } from '@red/automation';
import { connect } from '@red/core';
import { sharedWarehouse } from './shared-warehouse.js';

const [url, prefix, folder] = process.argv.slice(2);
const killed = join(folder, '.killed');
let loads = 0;

const db = await connect(url, { prefix });
const worker = await startWorker(db, sharedWarehouse(folder), {
  onEvent({ progress }) {
    // The first worker to get this far is killed, in the middle of a load's transaction.
    if (progress?.phase !== 'committing' || ++loads < 30 || existsSync(killed)) return;
    writeFileSync(killed, '');
    process.kill(process.pid, 'SIGKILL');
  },
});
process.once('disconnect', () => worker.stop().then(() => db.close()));
process.send('ready');
