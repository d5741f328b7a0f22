// For RED's other packages, which are released together with this one. It can change in any release.

export { historyPrivileges } from '../access/history-privileges.js';
export { auditFormat } from '../format/audit-format.js';
export { type ColumnIdentity, isSameColumn } from '../model/match-columns.js';
export { areUnique, columnRules } from '../privacy/column-rules.js';
export { droppedHistories, openTrackedOrDropped } from '../privacy/dropped-tables.js';
export { eraseTracked, lockTracked, type TrackedCounts } from '../privacy/erase-tracked.js';
export { expireEntries, expireRows } from '../privacy/expire-tracked.js';
export { followLinks, type LinkedTables } from '../privacy/follow-links.js';
export { type ForeignKey, foreignKeysTo, isKeyOf } from '../privacy/foreign-keys.js';
export { indexHistory, indexStoredHistory } from '../privacy/index-history.js';
export {
  labelOf,
  type OpenTable,
  type Owners,
  openTracked,
  readFieldColumns,
} from '../privacy/owned-rows.js';
export { indexKeyChanges, readKeyChanges } from '../privacy/read-key-changes.js';
export {
  insertedAfter,
  type OwnedStates,
  ownedStates,
  ownersIn,
  printedValues,
  valuesInUse,
} from '../privacy/read-owned.js';
export { rowKeyOf } from '../privacy/read-states.js';
export { redactUsers } from '../privacy/redact-users.js';
export {
  type FormerColumns,
  hasEntriesBefore,
  hasHadOtherKey,
  withFormerColumns,
} from '../privacy/replaced-columns.js';
export type { ColumnRules } from '../privacy/rules/blank-value.js';
export {
  hasChangedHands,
  type Match,
  type MatchedRow,
  type OwnedKey,
  type Owner,
  owning,
  type RowLink,
  writtenAsOwn,
} from '../privacy/rules/row-links.js';
export { holdsRow, isLive, textOf, type Values, valuesOf } from '../privacy/rules/row-states.js';
export { forgetTracked, trackedNames } from '../storage/copied-tables.js';
export { userHash } from '../storage/history-indexes.js';
