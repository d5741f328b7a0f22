import { type Database, migrate } from '@red/core';
import { timestampToIso } from '@red/core/internal';
import { defineReversal, type Reversal, type ReverseOptions } from '@red/registry';
import { reverseRunAndReport } from '@red/registry/internal';
import type { Counts } from '../model/records/records.js';
import { tableLock } from '../model/table/stored-table.js';
import { historyFormat } from '../store/postgres/history-format.js';
import { storageOf } from '../store/storage-of.js';
import { refreshKind, refreshReversal } from './refresh-reversal.js';
import { reverseStep } from './reverse-step.js';

/** The registry's kinds of run that this package makes. */
export const runKinds = {
  full: 'load',
  delta: 'load',
  correction: 'correction',
  edit: 'edit',
  fusion: 'fusion',
} as const;

const reversal: Reversal = { locks: ({ table = '' }) => [tableLock(table)], reverse: reverseStep };

/** Lets the registry undo this package's runs, also within a cascade that starts elsewhere. */
export function registerReversals(db: Database): void {
  for (const kind of Object.values(runKinds)) defineReversal(db, kind, reversal);
  defineReversal(db, refreshKind, refreshReversal);
}

/** What `reverse` did. */
export interface ReverseResult {
  /** The reversal's own run. */
  readonly id: number;
  readonly group: number;
  /** The runs that were undone, dependants first. */
  readonly reversed: readonly number[];
  /** This and `counts` are unset if the run was not on a historised table. `counts` are of keys. */
  readonly knownAt: string | undefined;
  readonly counts: Counts | undefined;
}

/**
 * Undoes any run: the timeline becomes what it would be had the run never been loaded, and what was known before
 * stays as it was. With `purge: true` the run's data is also removed from the past. Without `purge`, it refuses to
 * undo an edit if that would break a `unique` check.
 *
 * @example await reverse(db, run.id, { reason: 'wrong file' });
 */
export async function reverse(
  db: Database,
  runId: number,
  options: ReverseOptions = {},
): Promise<ReverseResult> {
  await migrate(db, historyFormat);
  registerReversals(db);
  return reverseRunAndReport(db, runId, options, async (tx, { id, group, reversed }, logged) => {
    const storage = storageOf(tx);
    const name = (await logged(runId)).table;
    const table = name === undefined ? undefined : await storage.catalog.definition(name);
    const [record] = table ? await storage.table(table).control.list({ runs: [id] }) : [];
    return { id, group, reversed, knownAt: record && timestampToIso(record.stamp), counts: record?.counts };
  });
}
