import { connect, migrate } from '@red/core';
import { openEmbedded } from '@red/embedded';
import { automationFormat } from '../../packages/automation/src/storage/postgres/automation-format.js';

// Upgrades every format of the warehouse at a URL or in a folder, and is killed before it can commit.

const [place] = process.argv.slice(2);
const db = await (place.includes('://') ? connect(place) : openEmbedded(place));
await migrate(db, {
  component: 'last',
  requires: [automationFormat],
  migrations: [async (tx) => tx.settle().then(() => process.kill(process.pid, 'SIGKILL'))],
});
