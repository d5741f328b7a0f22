export type { Transform } from './delivery/transformed.js';
export {
  type EditKey,
  type EditOptions,
  type EditResult,
  put,
  remove,
  type UpdateOptions,
  update,
} from './edit/edits.js';
export type { ExportFormat, ExportProgress, TableExportOptions } from './export/export-options.js';
export { exportTable, type TableExport } from './export/export-table.js';
export { type HistoryImport, type ImportOptions, importHistory } from './export/import-history.js';
export { type BackfillOptions, backfill, type DatedSource } from './load/backfill.js';
export type { DryRunResult } from './load/dry-run.js';
export type { LoadResult } from './load/finish/end-run.js';
export {
  type HeldDelivery,
  type HeldSummary,
  heldDeliveries,
  heldDelivery,
} from './load/held/held-deliveries.js';
export { historise, historiseAll, type TableLoad } from './load/historise.js';
export type { ChildLoad, LoadOptions, LoadProgress } from './load/plan/load-options.js';
export type { Counts } from './model/records/records.js';
export type { StoredColumn, StoredTable } from './model/table/stored-table.js';
export { type Interval, type Slice, type Statement, timeline } from './model/timeline/timeline.js';
export type { ColumnChange } from './read/change-causes.js';
export { type Change, type ChangeOptions, changes, type Difference } from './read/changes.js';
export { type DifferenceByColumn, type DiffOptions, diff } from './read/diff.js';
export { type EditActivity, editsOf } from './read/edits-of.js';
export { knownNow } from './read/known-at.js';
export { lastChange } from './read/last-change.js';
export { type MissingReference, missingReferences } from './read/missing-references.js';
export type { NamedMart } from './read/open-list.js';
export { type Period, type PeriodOptions, periods } from './read/periods.js';
export { type Provenance, provenance } from './read/provenance.js';
export { read, readStream } from './read/read.js';
export { type Join, type Joined, readJoined } from './read/read-joined.js';
export type {
  Comparison,
  Order,
  Page,
  PageOptions,
  ReadOptions,
  Search,
  Shown,
  Viewpoint,
  Where,
} from './read/read-options.js';
export { type Reject, type RejectOptions, rejects } from './read/rejects.js';
export { type RowVersion, type VersionOptions, versions } from './read/versions.js';
export { type Correction, correct } from './repair/correct.js';
export { type FusionRequest, fuse } from './repair/fuse.js';
export { type ReplayOptions, replayRejects } from './repair/replay-rejects.js';
export { type Problem, type Verification, type VerifyOptions, verify } from './repair/verify.js';
export { type ReverseResult, reverse } from './reversal/reverse.js';
export {
  type ApplyTableOptions,
  applyTable,
  storedTables,
} from './schema/apply-table.js';
export { dropColumn } from './schema/drop-column.js';
export { dropTable } from './schema/drop-table.js';
export { type RetypeOptions, retypeColumns, type TypeChange } from './schema/retype-columns.js';
