import { cancelled } from '../cancellation.js';
import { RedError } from '../red-error.js';
import type { Fragment } from '../sql/fragment.js';
import { insufficientPrivilege, permissionDenied } from './permission-denied.js';

const programLimitExceeded = '54000';
const conflicts = ['40001', '40P01'];
const lostConnection = /^(?:08|57P0|CONNECT|E(?:CONN|PIPE|TIMEDOUT|NOTFOUND|HOST|NET|AI_|NOENT))/;
const tlsFailure = /SSL_|TLS_|CERT|CRL|^UNABLE_TO_|^INVALID_(?:CA|PURPOSE)$/;

/**
 * Wraps a driver's error, or gives `CANCELLED` if the signal has fired. The original is not kept as the cause, because
 * its detail, context and parameters can quote a row. So can the message of a data exception (class 22).
 * `isJoined` says that only a savepoint of somebody else's transaction is undone. `statements` are those that were sent.
 */
export function databaseError(
  error: unknown,
  signal?: AbortSignal,
  isJoined: boolean = false,
  statements: readonly Fragment[] = [],
): RedError {
  if (signal?.aborted) return cancelled(signal);
  if (error instanceof RedError) return error;
  const { code = '', message = String(error) } = error as { code?: string; message?: string };
  const details = { sqlState: code };
  if (isJoined && conflicts.includes(code)) return transactionConflict(code);
  const undone = isJoined ? 'The work of this call is undone.' : 'The transaction is undone.';
  if (code === insufficientPrivilege) return permissionDenied(message, statements, undone);
  if (lostConnection.test(code)) {
    return new RedError(
      'CONNECTION_FAILED',
      `The connection to Postgres failed (${message || code}). Work that was not committed is undone; try again.`,
      { details },
    );
  }
  if (tlsFailure.test(code)) {
    return new RedError(
      'CONNECTION_FAILED',
      `No TLS connection to Postgres could be made (${message}). Check that the server offers TLS, and that its ` +
        "certificate has the URL's host and comes from the authority in sslrootcert.",
      { details },
    );
  }
  if (code === programLimitExceeded) {
    return new RedError(
      'LIMIT_EXCEEDED',
      `The work is past a limit of Postgres (${message}). ${undone} ` +
        'Where a row is too big, split its table, or gather columns in a json one.',
      { details },
    );
  }
  const reason = String(code).startsWith('22') ? 'a value was not accepted' : message;
  return new RedError('DATABASE_ERROR', `Postgres reported ${code}: ${reason}. ${undone}`, {
    details: { ...details, ...constraintDetails(error as Record<string, string | undefined>) },
  });
}

/** For a joined handle, whose transaction only its owner can start again. */
export function transactionConflict(sqlState: string = '40001'): RedError {
  const cause = sqlState === '40P01' ? 'is in a deadlock with' : 'has a snapshot that conflicts with';
  return new RedError(
    'TRANSACTION_CONFLICT',
    `This transaction ${cause} another one (SQLSTATE ${sqlState}). The work of this call is undone. ` +
      'Roll the whole transaction back, and run it again.',
    { details: { sqlState } },
  );
}

/** Where a constraint was violated. PGlite calls the field `table`, and postgres.js `table_name`. */
function constraintDetails(error: Record<string, string | undefined>): Record<string, string> {
  const [schema, table, column, constraint] = ['schema', 'table', 'column', 'constraint'].map(
    (field) => error[`${field}_name`] ?? error[field],
  );
  return {
    ...(table && { table: `${schema}.${table}` }),
    ...(column && { column }),
    ...(constraint && { constraint }),
  };
}

/** The SQLSTATE behind an error, if it came from Postgres. */
export function sqlStateOf(error: unknown): string | undefined {
  return error instanceof RedError ? (error.details.sqlState as string | undefined) : undefined;
}
