// For RED's other packages, which are released together with this one. It can change in any release.

export { forgetUnmatched, forgetUnmatchedOfRuns } from '../codes/work-list.js';
export { checkNameLength, registryLimits } from '../limits.js';
export { redactRegistry } from '../redaction/redact-registry.js';
export { reverseRunAndReport } from '../reversal/reverse-run.js';
export { actingUser, setActingUser } from '../runs/acting-user.js';
export { withRunParameters } from '../runs/ambient-parameters.js';
export { logWarnings } from '../runs/end-run.js';
export { expireRunLog } from '../runs/expire-run-log.js';
export { findRunsWithin, runLogWithin } from '../runs/find-runs.js';
export type { ProcessIdentity } from '../runs/model/process-identity.js';
export { mayStillRun, thisProcess } from '../runs/model/process-identity.js';
export { runLabelsShape } from '../runs/model/run-labels.js';
export { recordRun, reserveRun } from '../runs/record-run.js';
export { lastStandingRunOfFile } from '../runs/standing-run.js';
export { committedSince } from '../runs/store/postgres/commits-since.js';
export { storableName } from '../schemas.js';
export { withRestartableRun } from '../with-run/with-run.js';
