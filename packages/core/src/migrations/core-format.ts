import { createRunBatch } from '../driver/run-batch.js';
import { createLockMarks } from '../locks/lock-marks.js';
import { sql } from '../sql/fragment.js';
import type { Format } from './format.js';
import { setReplicaIdentities } from './replica-identity.js';

export const coreFormat: Format = {
  component: 'core',
  migrations: [
    (tx) =>
      tx.script(sql`
        create table ${tx.db.name('adm', 'layer')} (name text primary key);

        -- Has a row after a copy to a server whose clock was behind: the millisecond by which that has caught up.
        create table ${tx.db.name('adm', 'clock')} (caught_up bigint not null)`),
    async (tx) => {
      await setReplicaIdentities(tx);
      await createLockMarks(tx);
      await createRunBatch(tx);
    },
  ],
};
