// For @red/gdpr and @red/security-views, which are released together with this package. Applications have no use for it.
export {
  concealedName,
  erasedKeysIn,
  isConcealed,
  type Redactor,
  withoutErasedKeys,
} from '@red/surrogate-keys/erasure';
export { groupBy, inBatches } from '../batches.js';
export { applyOptionsSchema } from '../definition/change-table.js';
export { checkTable } from '../definition/check-table.js';
export { keptWarnings, logWeakening } from '../definition/log-weakening.js';
export { weakenings } from '../definition/protection.js';
export { RowLayout } from '../definition/row-layout.js';
export { keyDomainOf, tableLock } from '../definition/stored-table.js';
export { eraseDerived } from '../erasure/erase-derived.js';
export { withoutErasedValues } from '../erasure/erase-from-grants.js';
export { eraseFromMarts, type MartErasure } from '../erasure/erase-from-marts.js';
export { eraseHistory, type SweepOptions } from '../erasure/erase-history.js';
export type { ExposedKey } from '../erasure/erase-keys.js';
export { erasedOwners, eraseLinked, keysSwept, linkRule } from '../erasure/erase-linked.js';
export { ErasureScreen } from '../erasure/erasure-screen.js';
export { followSubjects } from '../erasure/follow-subjects.js';
export { heldBelow } from '../erasure/held-below.js';
export { identifiersOfKeys } from '../erasure/identifiers.js';
export { type JudgedKey, judgeKeys } from '../erasure/judge-keys.js';
export { judgeRejects } from '../erasure/judge-rejects.js';
export { findErased } from '../erasure/lines-of-keys.js';
export { lockReach, type Reach, tableNotFound } from '../erasure/lock-reach.js';
export { Ownership } from '../erasure/ownership.js';
export { placedRows } from '../erasure/placed-rows.js';
export { pseudonymOf } from '../erasure/pseudonyms.js';
export { isSameSubject, isSubject, ruleOf } from '../erasure/scrub-row.js';
export { type LinkRecord, linkName, linksTo, type StoredLink, storedLinks } from '../erasure/stored-links.js';
export { mentionOf, tablesReached } from '../erasure/subject-links.js';
export type { ErasureCounts } from '../erasure/table-erasure.js';
export { always, ever } from '../erasure/tenure.js';
export { concealedPosition, redactLoads, redactorsInMemory } from '../erasure/text-places.js';
export { purgedLoadAmong } from '../load/purged-load.js';
export { RowShape } from '../reading/row-shape.js';
export { Entities } from '../references/entities.js';
export { showReject } from '../repair/rejects.js';
export { expireRejects, runsWithOldRejects } from '../retention/expire-rejects.js';
export { heldRuns, runsToUnstage, unstageRuns } from '../retention/expire-staging.js';
export { finishPruning, planPruning, pruneKeys } from '../retention/prune-table.js';
export {
  type ErasedKey,
  type Erasure,
  type ErasureRule,
  forever,
  type Horizon,
  type RetentionRule,
} from '../storage/lifecycle-stores.js';
export { historyFormat } from '../storage/postgres/history-format.js';
export { hasPurgedStatistics, purgeStatistics } from '../storage/postgres/purge-statistics.js';
export { namesOf, type QualifiedName } from '../storage/postgres/qualified-names.js';
export { storageOf } from '../storage/storage-of.js';
export { adoptRules, holdsToday, ruleForToday } from './adopt-rules.js';
export { hideRestricted } from './hide-restricted.js';
