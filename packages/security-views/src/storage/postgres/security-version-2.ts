import { type SqlTransaction, setReplicaIdentities } from '@red/core';
import { upgradeSecurity } from '@red/historisation';

export async function upgradeToVersion2(tx: SqlTransaction): Promise<void> {
  await upgradeSecurity(tx);
  await setReplicaIdentities(tx);
}
