export { connect } from './database/connect.js';
export {
  type Database,
  type MemoryDatabase,
  type MemoryTransaction,
  type SqlDatabase,
  type SqlQueries,
  type SqlTransaction,
  type Transaction,
  type TransactionOptions,
  transact,
} from './database/database.js';
export { inMemory } from './database/in-memory.js';
export type { DatabaseOptions } from './database/open-database.js';
export { defineTable } from './definition/define-table.js';
export type {
  BusinessDomain,
  Column,
  ComputedColumn,
  KeyOf,
  Reference,
  RowOf,
  Table,
} from './definition/table.js';
export type { ColumnDefinition, TableDefinition } from './definition/table-definition.js';
export type { ErrorCode } from './error-code.js';
export type { Format } from './migrations/format.js';
export { migrate } from './migrations/migrate.js';
export { RedError } from './red-error.js';
export { reword } from './remedies/advice.js';
export type { AdvisedCall, AdvisedOption, Remedy } from './remedies/remedy.js';
export { codeWording, type RemedyWording } from './remedies/wording.js';
export type { ObjectSource, Source, TextSource } from './source.js';
export { type Fragment, identifier, type SqlValue, sql } from './sql/fragment.js';
export type { ValueType } from './values/codecs.js';
export { encodeFields } from './values/fields.js';
export type { Geometry } from './values/geometry.js';
