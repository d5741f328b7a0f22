import type { Format, SqlTransaction } from '@red/core';
import { runsFormat } from '@red/registry';
import { keysFormat } from '@red/surrogate-keys';
import { installViews } from '../../views/ddl/install-views.js';
import { rebuildSecuredViews } from '../../views/rebuild-secured-views.js';
import { storedDefinitions } from '../../views/sql/stored-definitions.js';
import { installArgumentChecks } from '../../views/table-views/argument-checks.js';
import { tableViews } from '../../views/table-views/table-views.js';
import { carryStagingPrivileges } from './migrations/staging-view.js';
import { createVersion1 } from './migrations/version-1.js';
import { upgradeToVersion2 } from './migrations/version-2.js';
import { continueFromLastRun } from './postgres-clock.js';

async function rebuildViews(tx: SqlTransaction): Promise<void> {
  await installArgumentChecks(tx, 'psb');
  const tables = await storedDefinitions(tx);
  for (const table of tables) {
    await carryStagingPrivileges(tx, table.name);
    await installViews(tx, tableViews(tx.db, table, tables));
  }
  await rebuildSecuredViews(tx);
}

/** The objects that this package keeps in Postgres, and their migrations. */
export const historyFormat: Format = {
  component: 'historisation',
  requires: [keysFormat, runsFormat],
  migrations: [createVersion1, upgradeToVersion2],
  onFirstUse: continueFromLastRun,
  rebuild: rebuildViews,
};
