export type { MartErasure } from '@red/historisation/internal';
export {
  type MartReadOptions,
  type ReadAsOptions,
  type Reader,
  readAs,
  type SeenRow,
} from './access/read-as.js';
export { restrictedKeys, type SubjectKey, setRestriction } from './access/restriction.js';
export { type Entitlement, type JudgedRow, visibleRow } from './access/visible-row.js';
export {
  type Grant,
  type GrantSearch,
  grant,
  listGrants,
  type RevokeRequest,
  revoke,
  secureTable,
} from './grants/grant.js';
export type { GrantRequest, ListedValue, Mask } from './grants/grant-request.js';
export {
  defineTableGroup,
  listTableGroups,
  removeTableGroup,
  type TableGroup,
} from './grants/table-groups.js';
export { checkSecurity, type Finding, type SecurityReport } from './inspection/check-security.js';
export { type Access, explainAccess } from './inspection/explain-access.js';
export { securitySql } from './inspection/security-sql.js';
export { applyMarts, dropMart } from './marts/apply-marts.js';
export {
  defineMart,
  type Mart,
  type MartColumnDefinition,
  type MartDefinition,
  type MartSchemas,
} from './marts/define-mart.js';
export { eraseFromMarts } from './marts/erase-from-marts.js';
export { type MartInventoryEntry, martInventory } from './marts/mart-inventory.js';
export { type MartStatus, martStatus } from './marts/mart-status.js';
export { type RefreshOptions, type RefreshResult, refreshMarts } from './marts/refresh-marts.js';
export { securityFormat } from './storage/postgres/security-format.js';
