export { cancelled, throwIfCancelled, unlessCancelled } from './cancellation.js';
export { checkInput, invalidOptions } from './check-input.js';
export { callbackOption, signalOption } from './common-options.js';
export { BinaryRows, readBinaryRows } from './database/binary-copy.js';
export { checkDatabase } from './database/check-database.js';
export { connect } from './database/connect.js';
export {
  type Database,
  type Layer,
  layers,
  type MemoryDatabase,
  type MemoryTransaction,
  type SqlDatabase,
  type SqlQueries,
  type SqlTransaction,
  type TextRow,
  type Transaction,
  type TransactionOptions,
  transact,
} from './database/database.js';
export { sqlStateOf } from './database/database-error.js';
export { despiteDeadlocks } from './database/despite-deadlocks.js';
export type { Connection, Driver } from './database/driver.js';
export { inMemory } from './database/in-memory.js';
export { lockKey } from './database/lock-key.js';
export { type DatabaseOptions, openDatabase } from './database/open-database.js';
export { readPostgresUrl, schemaOfUrl } from './database/postgres-url.js';
export { valueSettings } from './database/settings.js';
export {
  isTlsParameter,
  takeTlsParameters,
  tlsConnectOptions,
  tlsSettings,
} from './database/tls-parameters.js';
export { push, put } from './database/undoable.js';
export { defineTable } from './definition/define-table.js';
export { defaultDomain, foldName } from './definition/reserved-names.js';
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
export { tableProblems } from './definition/table-problems.js';
export { limits } from './limits.js';
export { placeOfThisProcess, processExists } from './local-process.js';
export { fillMart, tryFillMart } from './marts/fill-mart.js';
export {
  installMart,
  installSecuredMart,
  martColumnType,
  martViews,
  postponeMarts,
  rebuildMart,
  setMartsAside,
} from './marts/install-mart.js';
export { isPersonal, mayRead } from './marts/personal-reads.js';
export { type MartProbe, probeMart, storedDefinitions } from './marts/probe-mart.js';
export {
  lacksSubject,
  martLock,
  martQuery,
  martSource,
  type StoredMart,
  storedMarts,
  withDownstream,
} from './marts/stored-mart.js';
export { isUnpinned, unpinnedFunctions } from './marts/unpinned-functions.js';
export {
  applyNeeded,
  makesAutomaticChanges,
  requireAutomaticChanges,
} from './migrations/automatic-changes.js';
export { ensureLayer } from './migrations/ensure-layer.js';
export type { Format } from './migrations/format.js';
export { installWarehouse } from './migrations/install-warehouse.js';
export { joinTransaction } from './migrations/join-transaction.js';
export { migrate } from './migrations/migrate.js';
export { setReplicaIdentities } from './migrations/replica-identity.js';
export { RedError } from './red-error.js';
export { type Advice, advise, joinAdvice, reword } from './remedies/advice.js';
export { remediesOfReason } from './remedies/reject-remedies.js';
export { type AdvisedCall, type AdvisedOption, type Remedy, remedy } from './remedies/remedy.js';
export { codeWording, type RemedyWording } from './remedies/wording.js';
export { admitReaders } from './secured/admit-readers.js';
export { fixedSettings } from './secured/fixed-settings.js';
export { installLookupIndexes } from './secured/lookup-indexes.js';
export { lookupText, partOf } from './secured/reader-rights.js';
export { orphanedGrants, thisCopy } from './secured/role-binding.js';
export { ownSessionFunction } from './secured/rows-functions.js';
export { selectFor } from './secured/secured-select.js';
export {
  forgetSecured,
  type RowFilter,
  rowFilter,
  type SecuredColumn,
  type SecuredShape,
  type Sight,
  securedInMemory,
  securedRelations,
  securityIsInstalled,
  sightsOf,
} from './secured/secured-shape.js';
export type { SecuredSource } from './secured/secured-source.js';
export {
  installSecuredFunctions,
  publishSecuredViews,
  type SecuredView,
  securedView,
} from './secured/secured-view.js';
export type {
  Extract,
  IncrementalReading,
  IncrementalSource,
  LastReading,
  ObjectSource,
  RecordBatch,
  SharedConnections,
  Source,
  TextSource,
} from './source.js';
export {
  awaitAnyWorkers,
  awaitWorkers,
  awaitWorkersFunction,
  createAwaitWorkers,
} from './sql/await-workers.js';
export {
  askWorkers,
  citusIsPresent,
  hasCitus,
  oneByOne,
  oneConnectionPerWorker,
  revokeWorkersDefaults,
  viewPlacement,
} from './sql/citus.js';
export { continueTime, isReplica, pastInstant } from './sql/clock.js';
export { createAsOwner } from './sql/create-as-owner.js';
export { describeQuery, type QueryColumn } from './sql/describe-query.js';
export {
  type Fragment,
  identifier,
  isoInstant,
  join,
  raw,
  type SqlValue,
  sql,
  withLiterals,
  withPlaceholders,
} from './sql/fragment.js';
export { identifierProblem } from './sql/quoting.js';
export { findPostgis } from './sql/use-postgis.js';
export { createView, dropRelations, emptied, installViews, type View, type ViewColumn } from './sql/views.js';
export { unwatched } from './unwatched.js';
export { type Codec, codecs, compareText, type ValueType } from './values/codecs.js';
export { csvLine } from './values/csv-line.js';
export { cutNesting } from './values/cut-nesting.js';
export { decodeField, decodeFields, encodeField, encodeFields, nullField } from './values/fields.js';
export type { Geometry } from './values/geometry.js';
export { isStorable } from './values/is-storable.js';
export { canonicalJson, parseJson } from './values/json.js';
export type { Misfit } from './values/misfit.js';
export { readValue } from './values/read-value.js';
export { countProperties, repeatsProperty } from './values/repeated-property.js';
export type { Spelling } from './values/spelling.js';
export { dayInZone, instantOfWallClock, isTimeZone } from './values/time-zone.js';
export {
  millisecondsOfTimestamp,
  nextMicrosecond,
  timestampOfMilliseconds,
  timestampToIso,
} from './values/timestamps.js';
