import type { Transaction } from '@red/core';
import { isJoined } from '@red/core/internal';
import { actingUser } from '@red/registry/internal';
import { readableDomains, withoutErasedKeys } from '@red/surrogate-keys/internal';
import type { ControlRecord } from '../model/records/records.js';
import type { EditRequest } from './edit-request.js';

/** Who makes an edit and why. The author defaults to the user that is stamped on the joined transaction. */
export async function editLabels(
  tx: Transaction,
  { user, reason }: EditRequest,
): Promise<Pick<ControlRecord, 'author' | 'reason'>> {
  if (user !== undefined || !isJoined(tx.db)) return withoutErasedKeys(tx, { author: user, reason });
  // Both are asked for at once, so that a stamped user costs the edit no round trip.
  const [author, domains] = await Promise.all([actingUser(tx), readableDomains(tx)]);
  return withoutErasedKeys(tx, { author, reason }, domains);
}
