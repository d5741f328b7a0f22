// For RED's other packages, which are released together with this one. It can change in any release.

export { historyPrivileges } from '../access/history-privileges.js';
export { auditFormat } from '../format/audit-format.js';
export { type ColumnIdentity, isSameColumn } from '../model/match-columns.js';
export { eraseTracked } from '../privacy/erase-tracked.js';
export { expireEntries, expireRows } from '../privacy/expire-tracked.js';
export { type OpenTable, type Owners, openTracked } from '../privacy/owned-rows.js';
export { ownedStates, ownedValues, ownersIn } from '../privacy/read-owned.js';
export { redactUsers } from '../privacy/redact-users.js';
export { columnRules, type TrackedErasure } from '../privacy/tracked-erasure.js';
export { auditFields } from '../storage/audit-fields.js';
export { forgetTracked, trackedNames } from '../storage/copied-tables.js';
