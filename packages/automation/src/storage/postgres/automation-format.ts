import { type Database, type Format, migrate, sql } from '@red/core';
import { checkDatabase } from '@red/core/internal';
import { gdprFormat } from '@red/gdpr/internal';
import { createJobTables, upgradeJobTables } from '@red/historisation/internal';
import { mirrorFormat } from '@red/mirror/internal';
import { codesFormat } from '@red/registry';
import { createGuardFunction } from './history-guards.js';

export const automationFormat: Format = {
  component: 'automation',
  requires: [gdprFormat, codesFormat, mirrorFormat],
  migrations: [
    createJobTables,
    async (tx) => {
      await upgradeJobTables(tx);
      await createGuardFunction(tx);
    },
  ],
};

/** Returns whether automation's tables exist, and upgrades them if they do. It never installs them. */
export async function migrateIfInstalled(db: Database, automaticChanges: boolean = true): Promise<boolean> {
  checkDatabase(db);
  if (db.kind === 'memory') return true;
  const found = await db.query(sql`
    select 1 from ${db.name('adm', 'red_migration')} where component = ${automationFormat.component}`);
  if (found.length === 0) return false;
  await migrate(db, automationFormat, { automaticChanges });
  return true;
}
