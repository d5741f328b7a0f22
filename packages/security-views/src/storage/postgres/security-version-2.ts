import type { SqlTransaction } from '@red/core';
import { setReplicaIdentities } from '@red/core/internal';
import { upgradeSecurity } from '@red/historisation/internal';

export async function upgradeToVersion2(tx: SqlTransaction): Promise<void> {
  await upgradeSecurity(tx);
  await setReplicaIdentities(tx);
}
