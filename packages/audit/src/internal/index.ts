// For RED's other packages, which are released together with this one. It can change in any release.

export { isSameColumn, type Sighting } from '../columns/match-columns.js';
export { eraseTracked } from '../lifecycle/erase-tracked.js';
export { expireEntries, expireRows } from '../lifecycle/expire-tracked.js';
export { type OpenTable, type Owners, openTracked, ownersIn } from '../lifecycle/owned-rows.js';
export { ownedStates } from '../lifecycle/owned-states.js';
export { ownedValues } from '../lifecycle/owned-values.js';
export { columnRules } from '../lifecycle/stand-ins.js';
export type { TrackedErasure } from '../lifecycle/tracked-erasure.js';
export { withoutTriggers } from '../lifecycle/without-triggers.js';
export { auditFormat } from '../storage/audit-format.js';
export { auditFields } from '../tracking/audit-fields.js';
