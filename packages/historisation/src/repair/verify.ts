import { setImmediate } from 'node:timers/promises';
import { type Database, migrate, type Transaction, transact } from '@red/core';
import {
  allowLateAwait,
  callbackOption,
  checkInput,
  isJoined,
  signalOption,
  throwIfCancelled,
} from '@red/core/internal';
import { lookupEncodedKeys } from '@red/surrogate-keys';
import { z } from 'zod';
import { eventLoopPause } from '../history/pacing.js';
import { groupBy, inBatches } from '../model/batches.js';
import type { ControlRecord } from '../model/records/records.js';
import { RowLayout } from '../model/table/row-layout.js';
import { keyDomainOf, type StoredTable, tableLock } from '../model/table/stored-table.js';
import type { KeyedVersion } from '../store/ports/history-store.js';
import { historyFormat } from '../store/postgres/history-format.js';
import { storageOf } from '../store/storage-of.js';
import { type Finding, keyProblems } from './key-problems.js';

/** One inconsistency that `verify` found. */
export interface Problem extends Finding {
  readonly table: string;
  readonly bsk?: number;
  readonly run?: number;
}

/** The result of `verify`, with the numbers of tables and versions that it checked. */
export interface Verification {
  readonly ok: boolean;
  readonly tables: number;
  readonly versions: number;
  /** At most the first 1,000 problems. */
  readonly problems: readonly Problem[];
}

/** The options of `verify`. */
export interface VerifyOptions {
  readonly signal?: AbortSignal | undefined;
  readonly onProgress?: ((progress: { table: string; versions: number }) => void) | undefined;
}

const maxProblems = 1000;

/** Checks the whole history of every table, on both time axes, in one snapshot. It changes nothing. */
export async function verify(db: Database, options: VerifyOptions = {}): Promise<Verification> {
  const schema = z.strictObject({ signal: signalOption, onProgress: callbackOption });
  checkInput(schema, options, 'The options of verify');
  const { signal, onProgress } = options;
  await migrate(db, historyFormat);
  let versions = 0;
  const progress = (table: StoredTable, checked: number): void => {
    throwIfCancelled(signal);
    versions += checked;
    onProgress?.({ table: table.name, versions });
  };

  const byTable = new Map<StoredTable, Problem[]>();
  const checkAll = async (tx: Transaction): Promise<void> => {
    for (const table of await storageOf(tx).catalog.definitions())
      byTable.set(table, await problemsOf(tx, table, (checked) => progress(table, checked)));
  };
  await transact(db, checkAll, { signal, snapshot: true });

  // Shards do not share that snapshot, and a joined transaction may have none. A run that committed meanwhile then
  // looks like damage, so check again under the lock.
  for (const [table, found] of byTable) {
    if (!(table.distributed || isJoined(db)) || found.length === 0) continue;
    const checkAgain = async (tx: Transaction): Promise<Problem[]> => {
      await tx.lock(tableLock(table.name));
      const stored = await storageOf(tx).catalog.definition(table.name);
      return stored ? problemsOf(tx, stored, () => progress(stored, 0)) : [];
    };
    byTable.set(table, await transact(db, checkAgain, { signal, restartable: true }));
  }
  const problems = [...byTable.values()].flat().slice(0, maxProblems);
  return { ok: problems.length === 0, tables: byTable.size, versions, problems };
}

async function problemsOf(
  tx: Transaction,
  table: StoredTable,
  count: (versions: number) => void,
): Promise<Problem[]> {
  const found: Problem[] = [];
  const report = (problem: Omit<Problem, 'table'>): void => {
    if (found.length < maxProblems) found.push({ table: table.name, ...problem });
  };
  const { history, control, rejects } = storageOf(tx).table(table);
  const layout = new RowLayout(table);
  const records = await control.list({});
  const rejectsByRun = await rejects.byRun();
  for (const record of records)
    for (const problem of countProblems(record, rejectsByRun.get(record.run)?.count ?? 0))
      report({ run: record.run, code: 'COUNTS', message: `Run ${record.run} ${problem}.` });

  const stamps = new Map(records.map(({ run, stamp }) => [run, stamp]));
  const keyFields = Math.max(...layout.keyPositions) + 1;
  const pause = eventLoopPause();
  const batches = inBatches(await history.storedKeys());
  function selectNext(): Promise<KeyedVersion[]> | undefined {
    const { value: keys } = batches.next();
    return keys && allowLateAwait(history.select({ keys, knownAt: 'ever' }));
  }

  // While this process checks the intervals of one batch, the database looks up its keys and selects the next batch.
  for (let selecting = selectNext(); selecting; ) {
    const versions = await selecting;
    const keys = versions.map(({ row }) => layout.keyOf(row.split('\t', keyFields)));
    const mapping = allowLateAwait(lookupEncodedKeys(tx, keyDomainOf(table.name), keys));
    // A statement is sent only when the event loop runs.
    await setImmediate();
    selecting = selectNext();
    await setImmediate();

    for (const ofDomain of groupBy(versions, ({ domain }) => domain).values())
      for (const [bsk, ofKey] of groupBy(ofDomain, (version) => version.bsk)) {
        for (const finding of keyProblems(ofKey, stamps, layout.mergeable)) report({ bsk, ...finding });
        if (ofKey.length > 1) await pause();
      }
    const mapped = await mapping;
    const wrong = versions.filter((version, index) => mapped[index] !== version.bsk);
    const message = 'A version holds a key that the key map does not give this bsk.';
    for (const bsk of new Set(wrong.map((version) => version.bsk)))
      report({ bsk, code: 'WRONG_KEY', message });
    count(versions.length);
  }
  return found;
}

/** What is wrong with a run's counts. `stored` is the number of its rejects in ERR. */
function* countProblems(record: ControlRecord, stored: number): Generator<string> {
  const { mode, counts, missing, purged, rejectsRemoved = 0 } = record;
  const { read, flagged = 0, ...parts } = counts;
  const accounted = Object.values(parts).reduce((sum, part) => sum + part, -missing);
  if (mode !== 'reversal' && accounted !== read) yield `read ${read} records and accounts for ${accounted}`;
  if (stored !== (purged ? 0 : counts.rejected + flagged - rejectsRemoved))
    yield `rejected ${counts.rejected + flagged} records, and ERR holds ${stored}`;
}
