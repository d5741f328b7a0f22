import type { ErrorCode } from './error-code.js';
import { RedError } from './red-error.js';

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
