import { type SqlTransaction, setReplicaIdentities } from '@red/core';
import { classifyStoredMarts } from '../../marts/classify-stored-marts.js';

export async function upgradeToVersion2(tx: SqlTransaction): Promise<void> {
  await setReplicaIdentities(tx);
  await classifyStoredMarts(tx);
}
