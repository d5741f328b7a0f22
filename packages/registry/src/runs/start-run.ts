import { type Database, migrate, RedError, sql, type Transaction, transact } from '@red/core';
import { sqlStateOf } from '@red/core/internal';
import { anyKeyIsErased } from '@red/surrogate-keys/internal';
import { checkLimit, checkNameLength } from '../limits.js';
import { actingUser } from './acting-user.js';
import { addAmbientParameters } from './ambient-parameters.js';
import { startHeartbeat } from './liveness.js';
import { runLock } from './model/heartbeat.js';
import { logEntry, type NewLogEntry } from './model/log-entry.js';
import { thisProcess } from './model/process-identity.js';
import type { RunHandle } from './model/run.js';
import type { RunRequest } from './model/run-labels.js';
import { endSpan, startSpan } from './run-spans.js';
import { insertRun } from './store/postgres/insert-run.js';
import { runsFormat } from './store/postgres/runs-format.js';
import { type NewRun, searchableLabels } from './store/run-store.js';
import { textsOfRun } from './store/screen-runs.js';
import { runStoreOf } from './store/store-of.js';

const serializationFailure = '40001';
const startEntry = logEntry('info', 'RUN_STARTED', 'The run started.');

/**
 * Records an attempt and commits it at once, so that the record stays if the work fails. It does not check whether
 * the file is already loaded. End it with `finishRun` or `failRun`.
 */
export async function startRun(db: Database, request: RunRequest): Promise<RunHandle> {
  return commitNewRun(db, newRun(request), startEntry);
}

/** Records an attempt that is committed or rolled back with the transaction. Migrate `runsFormat` first. */
export function startRunWithin(tx: Transaction, request: RunRequest): Promise<RunHandle> {
  return insertWithin(tx, newRun({ ...request, watched: false }), startEntry);
}

export async function insertWithin(tx: Transaction, given: NewRun, entry: NewLogEntry): Promise<RunHandle> {
  const run = { ...addAmbientParameters(given), user: given.user ?? (await actingUser(tx)) };
  const handle = await runStoreOf(tx).insert(run, entry);
  startSpan(tx.db, handle, run);
  tx.onRollback(() => endSpan(tx.db, handle.id, { status: 'rolled back' }));
  return handle;
}

function newRun(request: RunRequest): NewRun {
  const { watched = true, ...described } = request;
  const dependsOn = [...new Set(request.dependsOn)].sort((a, b) => a - b);
  checkLimit('dependencies', dependsOn.length, 'Too many run groups in dependsOn');
  checkLimit('parameters', Object.keys(request.parameters ?? {}).length, 'Too many parameters');
  return { ...described, dependsOn, process: watched ? thisProcess() : undefined };
}

/** An unknown commit is only a failed connection here, because none of the run's work has been done yet. */
function notStarted(error: unknown): never {
  if (!(error instanceof RedError) || error.code !== 'COMMIT_UNKNOWN') throw error;
  const message =
    'The connection to Postgres was lost before the run began its work. Nothing was changed; try again.';
  throw new RedError('CONNECTION_FAILED', message, { cause: error });
}

export async function commitNewRun(db: Database, given: NewRun, entry: NewLogEntry): Promise<RunHandle> {
  for (const label of searchableLabels) checkNameLength(given[label], `the run's ${label}`);
  await migrate(db, runsFormat);
  const run = { ...addAmbientParameters(given), user: given.user ?? (await actingUser(db)) };
  const inserted = await insertAtOnce(db, run, entry);
  const handle =
    inserted ?? (await transact(db, (tx) => runStoreOf(tx).insert(run, entry)).catch(notStarted));
  if (run.process) {
    startHeartbeat(db, handle.id);
    startSpan(db, handle, run);
  }
  return handle;
}

/**
 * The fast way on Postgres: one statement, without a transaction. It inserts nothing if the run has text and the
 * warehouse has erased keys, because that text must first be redacted.
 */
async function insertAtOnce(db: Database, run: NewRun, entry: NewLogEntry): Promise<RunHandle | undefined> {
  if (db.kind === 'memory') return undefined;
  const unless = textsOfRun(run, entry).length > 0 ? anyKeyIsErased(db) : sql`false`;
  return insertRun(db, db, run, entry, unless).catch((error: unknown) => {
    // The statement has the server's default isolation level. Above read committed, a race for the group makes it fail.
    if (sqlStateOf(error) !== serializationFailure) throw error;
    return undefined;
  });
}

/** Marks the run as alive while the transaction is open, even without a heartbeat. It need not be awaited. */
export function claimRun(tx: Transaction, run: RunHandle): Promise<void> {
  return tx.lock(runLock(run.id), { waitOnly: true });
}
