export {
  type Attributes,
  type Entitlement,
  type JudgedRow,
  type ListedValue,
  type MartErasure,
  type Reader,
  type ReaderAttribute,
  type SecuredShape,
  visibleRow,
} from '@red/historisation/internal';
export { actAs } from './access/act-as.js';
export {
  type MartReadOptions,
  type ReadAsOptions,
  readAs,
  type SeenRow,
} from './access/read-as.js';
export { securityFormat } from './format/security-format.js';
export {
  type Grant,
  type GrantSearch,
  grant,
  listGrants,
  type RevokeRequest,
  revoke,
  secureTable,
} from './grants/grant.js';
export type { GrantRequest, Mask } from './grants/grant-request.js';
export type { GrantWarning } from './grants/grant-warnings.js';
export {
  defineTableGroup,
  listTableGroups,
  removeTableGroup,
  type TableGroup,
} from './grants/table-groups.js';
export { checkSecurity, type SecurityReport } from './inspection/check-security.js';
export { type Access, explainAccess } from './inspection/explain-access.js';
export type { Finding } from './inspection/privilege-findings.js';
export { securitySql } from './inspection/security-sql.js';
export { applyMarts, dropMart } from './marts/apply-marts.js';
export {
  defineMart,
  type Mart,
  type MartColumnDefinition,
  type MartDefinition,
  type MartSchemas,
} from './marts/define-mart.js';
export { type MartStatus, martStatus } from './marts/mart-status.js';
export { type RefreshOptions, type RefreshResult, refreshMarts } from './marts/refresh-marts.js';
export { eraseFromMarts } from './privacy/erase-from-marts.js';
export { type MartInventoryEntry, martInventory } from './privacy/mart-inventory.js';
export { restrictedKeys, type SubjectKey, setRestriction } from './privacy/restriction.js';
