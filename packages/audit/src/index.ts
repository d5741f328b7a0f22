export { type ActivityOptions, type ActivityPage, activity } from './activity/activity.js';
export type { ActivitySource } from './activity/activity-source.js';
export type { WriteActivity } from './activity/read-writes.js';
export { allowHistory } from './allow-history.js';
export { allowBatches } from './batches/allow-batches.js';
export type { Batch, BatchCounts, WriteCounts } from './batches/batch.js';
export { closeBatch, openBatch } from './batches/batch.js';
export { type UndoResult, undoBatch } from './batches/undo-batch.js';
export { type BatchOptions, type BatchResult, withBatch } from './batches/with-batch.js';
export type { AuditField, FieldNames, FieldOptions } from './model/field-names.js';
export type { RowChange } from './model/row-changes.js';
export type { Key, Row } from './model/row-values.js';
export { currentInstant, type ReadAtOptions, readAt } from './reading/read-at.js';
export { type RowHistoryOptions, rowHistory } from './reading/row-history.js';
export { stampUser } from './stamp-user.js';
export type { TableName } from './storage/relation.js';
export {
  type TrackedTable,
  type TrackOptions,
  trackedTables,
  trackTable,
  untrackTable,
} from './track-table.js';
