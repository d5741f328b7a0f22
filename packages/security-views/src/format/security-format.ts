import type { Format, SqlTransaction } from '@red/core';
import { setReplicaIdentities } from '@red/core/internal';
import {
  createSecurityTables,
  historyFormat,
  rebuildSecuredViews,
  upgradeSecurity,
} from '@red/historisation/internal';
import { createMartRowsFunction } from './mart-rows-function.js';
import { createOwnSessionFunctions } from './own-session.js';
import { createRightsFunctions } from './version-1/rights-functions.js';
import { createShardRowsFunctions } from './version-1/shard-rows-function.js';

async function createVersion1(tx: SqlTransaction): Promise<void> {
  await createSecurityTables(tx);
  await createRightsFunctions(tx);
  await createOwnSessionFunctions(tx, 1_000_000);
  await createShardRowsFunctions(tx);
  await createMartRowsFunction(tx);
}

async function upgradeToVersion2(tx: SqlTransaction): Promise<void> {
  await upgradeSecurity(tx);
  await createOwnSessionFunctions(tx);
  await setReplicaIdentities(tx);
}

/** The stored format of grants and marts. Pass it to `migrate` to install it before a transaction of your own. */
export const securityFormat: Format = {
  component: 'security',
  requires: [historyFormat],
  migrations: [createVersion1, upgradeToVersion2],
  rebuild: rebuildSecuredViews,
};
