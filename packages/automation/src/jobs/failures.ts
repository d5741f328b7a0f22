import { type ErrorCode, RedError } from '@red/core';
import { isError, sqlStateOf } from '@red/core/internal';
import type { Failure } from './job-outcome.js';

/** A failure as the job log stores it. Only RED's own errors keep their message: any other could quote a row. */
export function storableFailure(error: unknown): Failure {
  if (error instanceof RedError) {
    const { code, message, remedies } = error;
    return { code, message, ...(remedies.length > 0 && { remedies }) };
  }
  const type = isError(error) ? error.constructor.name : typeof error;
  return { code: 'APPLICATION_ERROR', message: `The job failed with ${type}.` };
}

/** A failure as the caller gets it, including the message that their own code threw. */
export function describeFailure(error: unknown): Failure {
  const failure = storableFailure(error);
  const own = error instanceof RedError ? error.cause : error;
  if (!isError(own) || failure.code === 'CANCELLED' || failure.message.includes(own.message)) return failure;
  return { ...failure, message: `${failure.message} (${own.message})` };
}

const transientCodes: readonly string[] = [
  'CONNECTION_FAILED',
  'COMMIT_UNKNOWN',
  'CURSOR_MOVED',
  'DATABASE_BUSY',
  'COMPARISON_OUTDATED',
  'DEPENDENCY_MISSING',
  'RUN_IN_PROGRESS',
  'SOURCE_CHANGED',
] satisfies ErrorCode[];
/** Lost connections, conflicts between transactions, and a server that is full, busy or starting. */
const transientSqlStates = /^(?:08...|40001|40P01|53300|55P03|57P0.)$/;
/** A MongoDB or InfluxDB server that is down, busy or changing its primary, and a MySQL server that is full or stopping. */
const transientSourceCodes =
  /^(?:Mongo(?:ServerSelection|Network\w*|PoolCleared)Error|PoolCleared\w+|\w*Shutdown\w*|InterruptedDueToReplStateChange|NotPrimary\w+|NotWritablePrimary|PrimarySteppedDown|CursorNotFound|NO_ANSWER|TIMEOUT|HTTP_(?:408|429|5\d\d)|ER_(?:CON_COUNT_ERROR|SERVER_SHUTDOWN|LOCK_WAIT_TIMEOUT))$/;
const transientSystemCodes =
  /^(?:E(?:CONN|TIMEDOUT|PIPE|AI_AGAIN|HOST|NET|BUSY|AGAIN|MFILE|NFILE|STALE|IO$)|UND_ERR_(?:SOCKET|\w+_TIMEOUT)|CONNECT|PROTOCOL_CONNECTION_LOST)/;

/** Whether a retry may succeed. An application's own error can say so with `transient: true` or `false`. */
export function isTransient(error: unknown, depth: number = 0): boolean {
  if (typeof error !== 'object' || error === null || depth > 5) return false;
  const { code, transient, cause } = error as { code?: unknown; transient?: unknown; cause?: unknown };
  if (typeof transient === 'boolean') return transient;
  const details = error instanceof RedError ? error.details : {};
  if (typeof details.transient === 'boolean') return details.transient;
  const { sqlState, sourceCode } = details;
  const codes = [code, sqlState, sourceCode].map(String);
  return (
    transientSourceCodes.test(String(sourceCode)) ||
    codes.some((each) => transientCodes.includes(each)) ||
    codes.some((each) => transientSqlStates.test(each) || transientSystemCodes.test(each)) ||
    isTransient(cause, depth + 1)
  );
}

const warehouseCodes: readonly ErrorCode[] = [
  'APPLY_NEEDED',
  'CANCELLED',
  'CHANGE_BLOCKED',
  'DATABASE_CLOSED',
  'DEFINITION_OUTDATED',
  'ERASURE_SECRET_MISSING',
  'FORMAT_TOO_NEW',
  'INCOMPATIBLE_CHANGE',
  'PERMISSION_DENIED',
  'TEMPORARY_FILE_FAILED',
  'UNKNOWN_CODE_CATEGORY',
];

/** True if any other file would fail in the same way, so that this one must not be set aside. */
export function isNotTheFilesFault(error: unknown): boolean {
  if (!(error instanceof RedError) || isTransient(error) || warehouseCodes.includes(error.code)) return true;
  // SQLSTATE classes 22, 23 and 54 mean that the data is at fault.
  return error.code === 'DATABASE_ERROR' && !/^(?:22|23|54)/.test(sqlStateOf(error) ?? '');
}
