import { type SqlTransaction, setReplicaIdentities } from '@red/core';

export async function upgradeToVersion2(tx: SqlTransaction): Promise<void> {
  await setReplicaIdentities(tx);
}
