import { type Database, migrate, RedError, sql, type Transaction, transact } from '@red/core';
import { sqlStateOf } from '@red/core/internal';
import { anyKeyIsErased } from '@red/surrogate-keys/internal';
import { refuseBeyond, refuseLongName } from '../limits.js';
import { claimLock } from './liveness.js';
import { logEntry, type NewLogEntry } from './log-entry.js';
import { insertRun } from './postgres/insert-run.js';
import { runsFormat } from './postgres/runs-format.js';
import type { RunHandle } from './run.js';
import type { RunRequest } from './run-labels.js';
import { startSpan, startSpanWithin } from './run-spans.js';
import { type NewRun, searchableLabels } from './run-store.js';
import { textsOfRun } from './screen-runs.js';
import { runStoreOf } from './store-of.js';
import { thisProcess } from './this-process.js';
import { watch } from './watch.js';

const serializationFailure = '40001';

/**
 * Records an attempt and commits it at once, so that it outlives a failure of the work. It does not ask whether
 * the file is loaded. End it with `finishRun` or `failRun`.
 */
export async function startRun(db: Database, request: RunRequest): Promise<RunHandle> {
  return commitNewRun(db, newRun(request), startEntry());
}

/** Records an attempt that stands or falls with the transaction. Migrate `runsFormat` before. */
export function startRunWithin(tx: Transaction, request: RunRequest): Promise<RunHandle> {
  return insertWithin(tx, newRun({ ...request, watched: false }), startEntry());
}

export async function insertWithin(tx: Transaction, run: NewRun, entry: NewLogEntry): Promise<RunHandle> {
  const handle = await runStoreOf(tx).insert(run, entry);
  startSpanWithin(tx, handle, run);
  return handle;
}

function startEntry(): NewLogEntry {
  return logEntry('info', 'RUN_STARTED', 'The run started.');
}

function newRun(request: RunRequest): NewRun {
  const { watched = true, ...described } = request;
  const dependsOn = [...new Set(request.dependsOn)].sort((a, b) => a - b);
  refuseBeyond('dependencies', dependsOn.length, 'Too many run groups in dependsOn');
  refuseBeyond('parameters', Object.keys(request.parameters ?? {}).length, 'Too many parameters');
  return { ...described, dependsOn, process: watched ? thisProcess() : undefined };
}

/** Whether or not the run's entry was committed, none of its work has been done. */
function notStarted(error: unknown): never {
  if (!(error instanceof RedError) || error.code !== 'COMMIT_UNKNOWN') throw error;
  const message =
    'The connection to Postgres was lost before the run began its work. Nothing was changed; try again.';
  throw new RedError('CONNECTION_FAILED', message, { cause: error });
}

export async function commitNewRun(db: Database, run: NewRun, entry: NewLogEntry): Promise<RunHandle> {
  for (const label of searchableLabels) refuseLongName(run[label], `the run's ${label}`);
  await migrate(db, runsFormat);
  const inTransaction = (): Promise<RunHandle> =>
    transact(db, (tx) => runStoreOf(tx).insert(run, entry)).catch(notStarted);
  // Text that may name an erased person is screened in a transaction. Most warehouses need none for that.
  const unless =
    db.kind === 'memory' ? undefined : textsOfRun(run, entry).length > 0 ? anyKeyIsErased(db) : sql`false`;
  const alone =
    db.kind === 'postgres' && unless
      ? await insertRun(db, db, run, entry, unless).catch((error: unknown) => {
          // A lone statement has the site's isolation level, and above read committed it loses a race for its group.
          if (sqlStateOf(error) !== serializationFailure) throw error;
        })
      : undefined;
  const handle = alone ?? (await inTransaction());
  if (run.process) {
    watch(db, handle.id);
    startSpan(db, handle, run);
  }
  return handle;
}

/** Marks the run as alive for as long as the transaction is, however busy its process. Need not be awaited. */
export function claimRun(tx: Transaction, run: RunHandle): Promise<void> {
  return tx.lock(claimLock(run.id));
}
