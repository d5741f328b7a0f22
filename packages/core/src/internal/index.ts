// For RED's other packages, which are released together with this one. It can change in any release.

export { deepCopy, isDate, isError } from '../across-realms.js';
export { allowLateAwait } from '../allow-late-await.js';
export { throwIfCancelled, unlessCancelled } from '../cancellation.js';
export { callbackOption, checkInput, dateOption, invalidOptions, signalOption } from '../check-input.js';
export { type Layer, layers, type Statement, type TextRow } from '../database/database.js';
export { sqlStateOf, transactionConflict } from '../database/database-error.js';
export { fixedStatement } from '../database/fixed-statement.js';
export { isHosted, isJoined, joinTransaction, outerHandle } from '../database/join-transaction.js';
export { checkDatabase } from '../database/transact.js';
export { undoablePush, undoablePut } from '../database/undoable.js';
export { withRollback } from '../database/with-rollback.js';
export { descriptionSchema } from '../definition/definition-schema.js';
export type { SeenValue } from '../definition/inferred-types.js';
export type { KnownName, WithKnownKeys } from '../definition/known-names.js';
export { namesBeside } from '../definition/names-beside.js';
export { renameInCheck } from '../definition/rename-in-check.js';
export { defaultDomain, foldName, tableSuffixes } from '../definition/reserved-names.js';
export type { FactsOf } from '../definition/table.js';
export { tableProblems } from '../definition/table-problems.js';
export { dependencyOrder } from '../dependency-order.js';
export { type Connection, type Driver, rowOf } from '../driver/driver.js';
export { openPool, textQuery } from '../driver/postgres-js.js';
export {
  isTlsParameter,
  takeTlsParameters,
  tlsConnectOptions,
  tlsSettings,
} from '../driver/tls-parameters.js';
export { setLocal } from '../host/set-local.js';
export { isTransient } from '../is-transient.js';
export { limits } from '../limits.js';
export { addressOfThisProcess, type ProcessAddress, processHasEnded } from '../local-process.js';
export { announceRelations, closeGate, lockBehindGates } from '../locks/lock-gates.js';
export { markLock } from '../locks/lock-marks.js';
export { advisoryLock, lockKey, waitFor } from '../locks/lock-waits.js';
export { retryOnDeadlock } from '../locks/retry-on-deadlock.js';
export {
  applyNeeded,
  makesAutomaticChanges,
  requireAutomaticChanges,
} from '../migrations/automatic-changes.js';
export { coreFormat } from '../migrations/core-format.js';
export { ensureLayer } from '../migrations/ensure-layer.js';
export { installWarehouse } from '../migrations/install-warehouse.js';
export { isInUse } from '../migrations/migrate.js';
export { setReplicaIdentities } from '../migrations/replica-identity.js';
export { openDatabase } from '../open/open-database.js';
export {
  awaitAnyWorkers,
  awaitWorkers,
  awaitWorkersFunction,
  createAwaitWorkers,
} from '../postgres/await-workers.js';
export {
  askWorkers,
  asSeparateStatements,
  citusIsPresent,
  hasCitus,
  oneConnectionPerWorker,
  revokeWorkersDefaults,
} from '../postgres/citus.js';
export { continueTime, isReplica, pastInstant } from '../postgres/clock.js';
export { createAsOwner } from '../postgres/create-as-owner.js';
export { describeQuery, type QueryColumn } from '../postgres/describe-query.js';
export { findPostgis } from '../postgres/find-postgis.js';
export { grantToWriters } from '../postgres/grant-to-writers.js';
export { ifOwnerElseCall } from '../postgres/if-owner.js';
export { type Advice, advise, joinAdvice } from '../remedies/advice.js';
export { remediesOfReason } from '../remedies/reject-remedies.js';
export { remedy } from '../remedies/remedy.js';
export { loggedRemedies } from '../remedies/wording.js';
export type {
  BatchedObjects,
  ChangeLog,
  ChangeLogLoad,
  ColumnBatch,
  Extract,
  IncrementalReading,
  IncrementalSource,
  LastReading,
  RecordBatch,
  SharedConnections,
} from '../source.js';
export { BinaryRows } from '../sql/binary-copy.js';
export { valueWriters } from '../sql/binary-values.js';
export { isCommittedRow } from '../sql/committed-row.js';
export { isoInstant, join, raw, withLiterals, withPlaceholders } from '../sql/fragment.js';
export { identifierProblem } from '../sql/quoting.js';
export { type FileRange, TemporaryFile } from '../temporary-file.js';
export { PendingCopies } from '../transaction/pending-copies.js';
export { transactionSettings, valueSettings } from '../transaction/settings.js';
export {
  isPrepared,
  preparedSettings,
  withPreparedStatements,
} from '../transaction/with-prepared-statements.js';
export { insertsOfCopy } from '../transaction/without-copy.js';
export {
  type ByteBlock,
  byteBlock,
  copyBytes,
  copyUntilSpecial,
  indexOfByte,
  indexOfEither,
} from '../values/byte-block.js';
export {
  type CanonicalTest,
  canonicalTest,
  copyUtcTimestamp,
  secondsLength,
  zoneOfUtcTimestamp,
} from '../values/canonical.js';
export { type Codec, codecs, compareText } from '../values/codecs.js';
export {
  type ColumnFormats,
  columnFormatsSchema,
  formatTypeProblem,
  typeOfFormat,
} from '../values/column-format.js';
export { CsvWriter } from '../values/csv-writer.js';
export { cutNesting } from '../values/cut-nesting.js';
export { type DateOrder, isUnsettledDateOrder, orderHintOf, withHint } from '../values/date-order.js';
export { dateOrderPattern } from '../values/date-pattern.js';
export { withColumnFormat } from '../values/field-format.js';
export { decodeField, decodeFields, encodeField, nullField } from '../values/fields.js';
export {
  type FieldFinder,
  FoundFields,
  fieldKinds,
  type RecordFrame,
  type SplitFields,
} from '../values/found-fields.js';
export { isStorable, madeStorable } from '../values/is-storable.js';
export { canonicalJson, parseJson } from '../values/json.js';
export type { ParseError } from '../values/parse-error.js';
export { readValue } from '../values/read-value.js';
export { countProperties, repeatsProperty } from '../values/repeated-property.js';
export { dateText, dayText, serialText, timestampText, timeText } from '../values/time-text.js';
export { dayInZone, instantOfWallClock, isTimeZone } from '../values/time-zone.js';
export {
  millisecondsOfTimestamp,
  timestampOfMilliseconds,
  timestampToIso,
} from '../values/timestamps.js';
export { valueAsJson } from '../values/value-as-json.js';
export { type DeadEnd, valueAtPath } from '../values/value-at-path.js';
export type { ValueFormat } from '../values/value-format.js';
