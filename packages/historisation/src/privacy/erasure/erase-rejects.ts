import { removeRejects, replaceRejects } from '../../history/stored-rejects.js';
import { isSubject } from '../../model/privacy/ledger-entries.js';
import { actionOf, applies, type LedgerMatch } from '../../model/privacy/scrub-row.js';
import type { RejectRecord } from '../../model/records/records.js';
import type { MatchedKey } from '../matching/match-keys.js';
import { matchRejects } from '../matching/match-rejects.js';
import { identifiersOfReject } from '../text/identifiers.js';
import { forgetUnmatchedCodes, valuesOfReject } from '../text/unmatched-codes.js';
import { detachReject } from './detach-reject.js';
import type { TableErasure } from './table-erasure.js';

/** A rejected or staged record that was a subject's. Only a reject has a `code`. */
export interface RemovedRecord extends Partial<Pick<RejectRecord, 'bsk' | 'code'>> {
  readonly match: LedgerMatch;
}

/** Deletes a subject's own rejects, and removes the subject's key from other people's. Gives the deleted ones. */
export async function eraseRejects(
  { matcher, counts, identifiers, parentRejects, removedRejects }: TableErasure,
  keys: readonly MatchedKey[],
  rejects: readonly RejectRecord[],
): Promise<RemovedRecord[]> {
  const { table } = matcher.layout;
  const containsSubject = (match: LedgerMatch): boolean =>
    applies(table.name, match) && (!!match.link || isSubject(match.erased));
  const inKey = new Map<unknown, LedgerMatch | undefined>(
    keys.map(({ bsk, key }) => [bsk, key?.matches.find(containsSubject)]),
  );
  const detached: RejectRecord[] = [];
  const removed: (RejectRecord & RemovedRecord)[] = [];
  for (const { reject, mentioned, byKey } of await matchRejects(matcher, keys, rejects)) {
    const [byParent] = reject.mentions.flatMap((mention) => parentRejects.get(mention) ?? []);
    const left = byParent || inKey.get(reject.bsk) ? undefined : detachReject(table, reject, mentioned);
    const match = byParent ?? [...mentioned.values()][0] ?? inKey.get(reject.bsk) ?? byKey;
    if (left) detached.push(left);
    else if (match) removed.push({ ...reject, match });
  }

  counts.rejects += detached.length + removed.length;
  replaceRejects(matcher.stores, detached);
  removeRejects(matcher.stores, removed);
  if (removed.length > 0)
    await forgetUnmatchedCodes(matcher.tx, table.columns, removed.flatMap(valuesOfReject));
  for (const reject of removed) {
    if (actionOf(table.name, reject.match) === 'detach') continue;
    identifiers.push(...identifiersOfReject(table, reject));
    removedRejects.push(reject);
  }
  return removed;
}
