// For @red/gdpr, which is released together with this package. Applications have no use for it.
export { inBatches } from '../batches.js';
export { checkTable } from '../definition/check-table.js';
export { RowLayout } from '../definition/row-layout.js';
export { keyDomainOf, tableLock } from '../definition/stored-table.js';
export {
  eraseHistory,
  lockReach,
  type Reach,
  type SweepOptions,
  tableNotFound,
} from '../erasure/erase-history.js';
export type { ErasureCounts, ExposedKey } from '../erasure/erase-table.js';
export { findErased } from '../erasure/erasure-screen.js';
export { followSubjects } from '../erasure/follow-subjects.js';
export { isOwned, parentageOf } from '../erasure/key-owners.js';
export { pseudonymOf } from '../erasure/pseudonyms.js';
export { isPersonal, isSubject, ruleOf } from '../erasure/scrub-row.js';
export { mentionOf, tablesReached } from '../erasure/subject-links.js';
export { RowShape } from '../reading/row-shape.js';
export { Entities } from '../references/entities.js';
export { parentKeyReader } from '../references/link-rows.js';
export { showReject } from '../repair/rejects.js';
export { readHistories, storedDomains } from '../repair/rewrite-histories.js';
export { heldRuns, runsToUnstage, unstageRuns } from '../retention/expire-staging.js';
export { planPruning, pruneKeys } from '../retention/prune-table.js';
export {
  type ErasedKey,
  type Erasure,
  type ErasureRule,
  forever,
  type RetentionRule,
} from '../storage/lifecycle-stores.js';
export { historyFormat } from '../storage/postgres/history-format.js';
export { storageOf } from '../storage/storage-of.js';
