import type { Database, Transaction } from '@red/core';
import { RedError, transact } from '@red/core';
import {
  isJoined,
  preparedSettings,
  retryOnDeadlock,
  sqlStateOf,
  throwIfCancelled,
} from '@red/core/internal';
import type { RunHandle } from '@red/registry';
import { claimRun, commitRuns } from '@red/registry';
import { checkNameLength } from '@red/registry/internal';
import { requireChecks } from '../load/plan/load-plan.js';
import { prepareWarehouse } from '../load/receive/with-deliveries.js';
import { withRecheck } from '../privacy/recheck/recheck.js';
import type { EditRequest } from './edit-request.js';
import { editedTables, prepareTable } from './edited-table.js';
import type { Attempt, Retry, WrittenEdit } from './write-edit.js';
import { isQuick, writeEdit } from './write-edit.js';

const maxAttempts = 10;

/** How Postgres refuses a statement that was made for an earlier definition: a missing object, or another type. */
const staleStatement = /^(?:42|0A000)/;

/** Makes an edit in a transaction of its own, or in the one that the handle has joined. */
export async function runEdit(db: Database, request: EditRequest): Promise<WrittenEdit> {
  const { table, signal, user, isCorrection = false } = request;
  throwIfCancelled(signal);
  requireChecks(table);
  checkNameLength(user, "the run's user");
  await prepareWarehouse(db, [request]);

  let known = editedTables(db).get(table);
  let [isFresh, screens] = [false, isCorrection];
  for (let attempts = 1; attempts <= maxAttempts; attempts++) {
    if (!known) {
      known = await prepareTable(db, table, signal);
      editedTables(db).set(table, known);
      isFresh = true;
    }
    const attempt = { known, isFresh, screens };
    const outcome = await retryOnDeadlock(() => commitEdit(db, request, attempt)).catch(
      (error: unknown): Retry => {
        if (isFresh || !staleStatement.test(sqlStateOf(error) ?? '')) throw error;
        return 'outdated';
      },
    );
    if (outcome === 'outdated') known = undefined;
    else if (outcome === 'needs screening') screens = true;
    else return outcome;
  }
  throw new RedError(
    'DEFINITION_OUTDATED',
    `The definition of table "${table.name}" keeps changing under this edit. History is unchanged. Give all its writers the same one.`,
  );
}

function commitEdit(db: Database, request: EditRequest, attempt: Attempt): Promise<WrittenEdit | Retry> {
  const { screens } = attempt;
  const options = {
    signal: request.signal,
    // Only a transaction of its own can give its connection back while it waits for a load.
    restartable: !isJoined(db),
    ...(isQuick(attempt) && { writesLast: true, settings: preparedSettings }),
  };
  const write = (tx: Transaction): Promise<WrittenEdit | Retry> =>
    screens ? withRecheck(tx, () => writeEdit(tx, request, attempt)) : writeEdit(tx, request, attempt);
  if (isJoined(db)) return transact(db, write, options);

  // If the connection is lost during the commit, the run shows what became of it.
  const runs: RunHandle[] = [];
  async function writeAndClaim(tx: Transaction): Promise<WrittenEdit | Retry> {
    const outcome = await write(tx);
    if (typeof outcome === 'string') return outcome;
    runs[0] = outcome;
    claimRun(tx, outcome);
    return outcome;
  }
  return commitRuns(db, runs, writeAndClaim, options);
}
