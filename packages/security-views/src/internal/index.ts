// For RED's other packages, which are released together with this one. It can change in any release.

export { securityLimits } from '../limits.js';
export { martWeakenings } from '../marts/mart-protection.js';
export { adoptGrants, lapsedGrants } from '../storage/postgres/copied-grants.js';
