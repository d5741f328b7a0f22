export { type BackfillOptions, backfill, type DatedSource } from './backfill/backfill.js';
export {
  type ApplyTableOptions,
  applyTable,
  dropColumn,
  dropTable,
  storedTables,
} from './definition/change-table.js';
export { definitionsLock, type TableChange } from './definition/install-table.js';
export { indexTable, pendingChange } from './definition/prepare-table.js';
export { refreshKind, refreshReversal } from './definition/refresh-reversal.js';
export { type SecuredTable, securedName, securedTable } from './definition/secured-table.js';
export { type StoredColumn, type StoredTable, tableLock } from './definition/stored-table.js';
export type { Transform } from './delivery/transformed.js';
export type { LoadResult } from './load/complete-loads.js';
export { domainOfRun, filePartOfRun } from './load/describe-run.js';
export type { DryRunResult } from './load/dry-run.js';
export { historise, historiseAll, type TableLoad } from './load/historise.js';
export { type LoadOptions, type LoadProgress, loadOptionsSchema } from './load/load-options.js';
export { type Change, type ChangeOptions, changes, type Difference } from './reading/changes.js';
export { type DiffOptions, diff } from './reading/diff.js';
export { knownNow } from './reading/known-at.js';
export { type Provenance, provenance } from './reading/provenance.js';
export { read, readStream } from './reading/read.js';
export type { Comparison, Order, ReadOptions, Shown, Viewpoint, Where } from './reading/read-options.js';
export { readSeen, type SeenOptions, type Sightline } from './reading/read-seen.js';
export { readSeenSelect } from './reading/select-chosen.js';
export { type RowVersion, type VersionOptions, versions } from './reading/versions.js';
export { type FusionRequest, fuse } from './references/fuse.js';
export { type MissingReference, missingReferences } from './references/missing-references.js';
export { type Join, type Joined, readJoined } from './references/read-joined.js';
export { type Correction, correct } from './repair/correct.js';
export { type Reject, type RejectOptions, rejects } from './repair/rejects.js';
export { type ReplayOptions, replayRejects } from './repair/replay-rejects.js';
export { type ReverseResult, reverse } from './repair/reverse.js';
export { historyFormat } from './storage/postgres/history-format.js';
export { rebuildSecuredViews } from './storage/postgres/rebuild-secured.js';
export { installSecuredViews, securedViews } from './storage/postgres/secured-views.js';
export { upgradeSecurity } from './storage/postgres/upgrade-security.js';
export type { Counts } from './storage/records.js';
export { storageOf } from './storage/storage-of.js';
export { zoneOfToday } from './timeline/business-time.js';
export { type Interval, type Slice, type Statement, timeline } from './timeline/timeline.js';
export { type Problem, type Verification, type VerifyOptions, verify } from './verify/verify.js';
