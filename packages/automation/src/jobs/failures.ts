import { type ErrorCode, RedError } from '@red/core';
import { sqlStateOf } from '@red/core/internal';
import type { Failure } from './job-outcome.js';

/** For the job log. Only RED's own errors are known to quote no row. */
export function storableFailure(error: unknown): Failure {
  if (error instanceof RedError) return { code: error.code, message: error.message };
  const type = error instanceof Error ? error.constructor.name : typeof error;
  return { code: 'APPLICATION_ERROR', message: `The job failed with ${type}.` };
}

/** For the caller, who needs to know what their own code threw. */
export function describeFailure(error: unknown): Failure {
  const { code, message } = storableFailure(error);
  const own = error instanceof RedError ? error.cause : error;
  const told = own instanceof Error && code !== 'CANCELLED' && !message.includes(own.message);
  const remedies = error instanceof RedError ? error.remedies : [];
  return {
    code,
    message: told ? `${message} (${own.message})` : message,
    ...(remedies.length > 0 && { remedies }),
  };
}

const passingCodes: readonly string[] = [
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
const passingStates = /^(?:08...|40001|40P01|53300|55P03|57P0.)$/;
/** A MongoDB or InfluxDB server that is down, busy or changing its primary, and a MySQL server that is full or stopping. */
const passingSourceCodes =
  /^(?:Mongo(?:ServerSelection|Network\w*|PoolCleared)Error|PoolCleared\w+|\w*Shutdown\w*|InterruptedDueToReplStateChange|NotPrimary\w+|NotWritablePrimary|PrimarySteppedDown|CursorNotFound|NO_ANSWER|TIMEOUT|HTTP_(?:408|429|5\d\d)|ER_(?:CON_COUNT_ERROR|SERVER_SHUTDOWN|LOCK_WAIT_TIMEOUT))$/;
const passingSystemCodes =
  /^(?:E(?:CONN|TIMEDOUT|PIPE|AI_AGAIN|HOST|NET|BUSY|AGAIN|MFILE|NFILE|STALE|IO$)|UND_ERR_(?:SOCKET|\w+_TIMEOUT)|CONNECT|PROTOCOL_CONNECTION_LOST)/;

/** Whether the same work may well succeed a little later. An error of your own says so with `transient: true`. */
export function isTransient(error: unknown, depth: number = 0): boolean {
  if (typeof error !== 'object' || error === null || depth > 5) return false;
  const { code, transient, cause } = error as { code?: unknown; transient?: unknown; cause?: unknown };
  if (typeof transient === 'boolean') return transient;
  const details = error instanceof RedError ? error.details : {};
  if (typeof details.transient === 'boolean') return details.transient;
  const { sqlState, sourceCode } = details;
  if (passingSourceCodes.test(String(sourceCode))) return true;
  return (
    [code, sqlState, sourceCode]
      .map(String)
      .some(
        (each) => passingCodes.includes(each) || passingStates.test(each) || passingSystemCodes.test(each),
      ) || isTransient(cause, depth + 1)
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
  'TEMPORARY_FILE_FAILED',
  'UNKNOWN_CODE_CATEGORY',
];

/** Whether a load failed for a reason that any other file would meet too. */
export function isNotTheFilesFault(error: unknown): boolean {
  if (!(error instanceof RedError) || isTransient(error) || warehouseCodes.includes(error.code)) return true;
  // Postgres blames the data in class 22, 23 and 54.
  return error.code === 'DATABASE_ERROR' && !/^(?:22|23|54)/.test(sqlStateOf(error) ?? '');
}
