import { type Database, migrate, timestampToIso } from '@red/core';
import { defineReversal, type Reversal, type ReverseOptions, reverseRunAndReport } from '@red/registry';
import { refreshKind, refreshReversal } from '../definition/refresh-reversal.js';
import { tableLock } from '../definition/stored-table.js';
import { historyFormat } from '../storage/postgres/history-format.js';
import type { Counts } from '../storage/records.js';
import { storageOf } from '../storage/storage-of.js';
import { reverseStep } from './reverse-step.js';

/** The registry's kinds of run that this package makes. */
export const runKinds = { full: 'load', delta: 'load', correction: 'correction', fusion: 'fusion' } as const;

const reversal: Reversal = { locks: ({ table = '' }) => [tableLock(table)], reverse: reverseStep };

/** Lets the registry undo this package's runs, also within a cascade that starts elsewhere. */
export function teachReversals(db: Database): void {
  for (const kind of Object.values(runKinds)) defineReversal(db, kind, reversal);
  defineReversal(db, refreshKind, refreshReversal);
}

export interface ReverseResult {
  /** The reversal's own run. */
  readonly id: number;
  readonly group: number;
  /** The runs that were undone, dependants first. */
  readonly reversed: readonly number[];
  /** Both are unset where the run was not one of a historised table. `counts` are of keys. */
  readonly knownAt: string | undefined;
  readonly counts: Counts | undefined;
}

/**
 * Undoes any run: the timeline becomes what it would be had the run never been loaded, and what was known before
 * stays as it was. With `purge: true` the run's data is also removed from the past.
 *
 * @example await reverse(db, run.id, { reason: 'wrong file' });
 */
export async function reverse(
  db: Database,
  runId: number,
  options: ReverseOptions = {},
): Promise<ReverseResult> {
  await migrate(db, historyFormat);
  teachReversals(db);
  return reverseRunAndReport(db, runId, options, async (tx, { id, group, reversed }, logged) => {
    const storage = storageOf(tx);
    const name = (await logged(runId)).table;
    const table = name === undefined ? undefined : await storage.catalog.definition(name);
    const [record] = table ? await storage.table(table).control.list({ runs: [id] }) : [];
    return { id, group, reversed, knownAt: record && timestampToIso(record.stamp), counts: record?.counts };
  });
}
