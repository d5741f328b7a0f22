// For RED's other packages, which are released together with this one. It can change in any release.

export { adoptGrants, lapsedGrants } from '../grants/copied-grants.js';
export { grantWarnings } from '../grants/grant-warnings.js';
export type { KnownGrant } from '../grants/known-grant.js';
export { securityLimits } from '../limits.js';
export { martWeakenings } from '../marts/mart-protection.js';
export { type AroundFill, refreshMartsWith } from '../marts/refresh-marts.js';
