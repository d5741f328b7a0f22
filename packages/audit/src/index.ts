export { allowBatches } from './batches/allow-batches.js';
export type { Batch, BatchCounts, WriteCounts } from './batches/batch.js';
export { closeBatch, openBatch } from './batches/open-batch.js';
export { type BatchOptions, type BatchResult, withBatch } from './batches/with-batch.js';
export type { RowChange } from './reading/changes-of.js';
export { currentInstant, type ReadAtOptions, readAt } from './reading/read-at.js';
export { type RowHistoryOptions, rowHistory } from './reading/row-history.js';
export type { Key, Row } from './reading/row-values.js';
export type { TableName } from './tracking/find-relation.js';
export {
  type TrackedTable,
  type TrackOptions,
  trackedTables,
  trackTable,
  untrackTable,
} from './tracking/track-table.js';
export { type UndoResult, undoBatch } from './undo/undo-batch.js';
