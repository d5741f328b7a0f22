// For @red/historisation and @red/gdpr, which are released together with this package. Applications have no use for it.
export { isSameColumn, type Sighting } from '../columns/match-columns.js';
export { auditFormat } from '../storage/audit-format.js';
export { auditFields } from '../tracking/audit-fields.js';
export { eraseTracked } from './erase-tracked.js';
export { expireEntries, expireRows } from './expire-tracked.js';
export { type OpenTable, type Owners, openTracked, ownersIn } from './owned-rows.js';
export { ownedStates } from './owned-states.js';
export { ownedValues } from './owned-values.js';
export { columnRules } from './stand-ins.js';
export type { TrackedErasure } from './tracked-erasure.js';
export { withoutTriggers } from './without-triggers.js';
