export type {
  Database,
  MemoryDatabase,
  MemoryTransaction,
  SqlDatabase,
  SqlQueries,
  SqlTransaction,
  Transaction,
  TransactionOptions,
} from './database/database.js';
export { transact } from './database/transact.js';
export type { CheckDefinition, TableCheck } from './definition/check-definition.js';
export type { ColumnDefinition } from './definition/column-definition.js';
export { columnsOf } from './definition/columns-of.js';
export { defineTable } from './definition/define-table.js';
export type { TableFacts } from './definition/inferred-types.js';
export type {
  BusinessDomain,
  Column,
  ComputedColumn,
  InputOf,
  KeyOf,
  Reference,
  RowOf,
  Table,
  TableIndex,
} from './definition/table.js';
export type {
  HoldSettings,
  IndexDefinition,
  TableDefinition,
} from './definition/table-definition.js';
export type { KyselyViews, ViewsOf } from './definition/view-types.js';
export type { ErrorCode } from './error-code.js';
export type { HostTransaction, SqlClient } from './host/host-transaction.js';
export type { Format } from './migrations/format.js';
export { migrate } from './migrations/migrate.js';
export { connect, type NodePostgresPool } from './open/connect.js';
export { inMemory } from './open/in-memory.js';
export type { DatabaseOptions } from './open/open-database.js';
export { within } from './open/within.js';
export { RedError } from './red-error.js';
export { reword } from './remedies/advice.js';
export type { AdvisedCall, AdvisedOption, Remedy } from './remedies/remedy.js';
export { codeWording, type RemedyWording } from './remedies/wording.js';
export type { ObjectSource, Source, TextSource } from './source.js';
export { type Fragment, identifier, type SqlValue, sql } from './sql/fragment.js';
export type { ValueType } from './values/codecs.js';
export { encodeFields } from './values/fields.js';
export type { Geometry } from './values/geometry.js';
export type { ColumnFormat } from './values/value-format.js';
