import { type Database, type Transaction, transact } from '@red/core';
import { dayInZone, timestampOfMilliseconds, timestampToIso } from '@red/core/internal';
import { getRun } from '@red/registry';
import { forgetUnmatchedOfRuns } from '@red/registry/internal';
import { countUnstaged, runsToUnstage, unstageRuns } from '../../history/expire-staging.js';
import { heldRuns } from '../../history/stored-rejects.js';
import { inBatches } from '../../model/batches.js';
import type { Horizon, RetentionRule } from '../../model/records/privacy-records.js';
import { RowLayout } from '../../model/table/row-layout.js';
import { type StoredTable, tableLock } from '../../model/table/stored-table.js';
import { zoneOfToday } from '../../model/timeline/business-time.js';
import { storageOf } from '../../store/storage-of.js';
import { findHeldKeys } from '../holds/held-keys.js';
import { expireRejects, runsWithOldRejects } from './expire-rejects.js';
import { finishPruning, planPruning, pruneKeys } from './prune-table.js';

const dayMilliseconds = 86_400_000;

type Days = Pick<RetentionRule, 'liveDays' | 'historyDays'>;

/** One call of `applyRetention`. */
export interface RetentionPass {
  readonly db: Database;
  /** By the database's clock. */
  readonly now: number;
  readonly dryRun: boolean;
  readonly stepSize: number;
  readonly signal: AbortSignal | undefined;
  progress(table: string, removed: number): void;
}

/** What retention removed from one historised table. */
export interface TableExpiry {
  readonly versions: number;
  readonly statements: number;
  readonly staged: number;
  readonly rejects: number;
  /** The earliest business time and `knownAt` that can be read. Unset where the table keeps all. */
  readonly horizon?: { readonly on: string; readonly knownAt: string } | undefined;
}

/** Runs one short transaction under the table's lock, so that loads get their turn. Skipped if the table is gone. */
function step<Result>(
  { db, signal }: RetentionPass,
  name: string,
  work: (tx: Transaction, layout: RowLayout) => Promise<Result>,
): Promise<Result | undefined> {
  const locked = async (tx: Transaction): Promise<Result | undefined> => {
    await tx.lock(tableLock(name));
    const table = await storageOf(tx).catalog.definition(name);
    return table && work(tx, new RowLayout(table));
  };
  return transact(db, locked, { signal, restartable: true });
}

/** The times before which rows expire. An event's business date counts against `liveDays`, not `historyDays`. */
function cutoffsOf(table: StoredTable, { liveDays, historyDays }: Days, now: number): Partial<Horizon> {
  const ago = (days: number): string => timestampOfMilliseconds(now - days * dayMilliseconds);
  const today = (): number => Date.parse(dayInZone(now, zoneOfToday(table)));
  const day = (days: number): string => new Date(today() - days * dayMilliseconds).toISOString().slice(0, 10);
  const businessDays = table.events ? liveDays : historyDays;
  return {
    ...(businessDays !== undefined && {
      business: (table.businessTime === 'date' ? day : ago)(businessDays),
    }),
    ...(historyDays !== undefined && { technical: ago(historyDays) }),
  };
}

/** Removes a table's old staged records, and then the versions, statements and rejects that are older than its days. */
export async function expireTable(pass: RetentionPass, table: StoredTable, days: Days): Promise<TableExpiry> {
  const { name } = table;
  const { dryRun } = pass;
  const staging = await expireStaging(pass, table);
  const removed = { versions: 0, statements: 0, staged: staging.staged, rejects: staging.rejects };
  const cutoffs = cutoffsOf(table, days, pass.now);
  if (!cutoffs.business && !cutoffs.technical) return removed;

  // The horizon is committed first, so nobody reads or builds on a past that is half gone.
  const plan = await step(pass, name, async (tx, layout) => {
    const planned = await planPruning(tx, layout, cutoffs);
    if (!dryRun) storageOf(tx).retention.setHorizon(name, planned.horizon);
    return planned;
  });
  if (!plan) return removed;

  const { horizon } = plan;
  for (const keys of inBatches(plan.keys, pass.stepSize)) {
    await step(pass, name, async (tx, layout) => {
      const held = (await findHeldKeys(tx)).get(name);
      const due = keys.filter((bsk) => !held?.has(bsk));
      const pruned = await pruneKeys(tx, layout, horizon, due, dryRun);
      removed.versions += pruned.versions;
      removed.statements += pruned.statements;
    });
    pass.progress(name, removed.versions);
  }
  const withRejects = await step(pass, name, (tx, layout) => runsWithOldRejects(tx, layout, horizon));
  for (const record of withRejects ?? []) {
    const options = { dryRun, wasUnstaged: staging.runs.includes(record.run) };
    removed.rejects +=
      (await step(pass, name, (tx, layout) => expireRejects(tx, layout, horizon, record, options))) ?? 0;
  }
  if (!dryRun) await step(pass, name, finishPruning);
  const on = new RowLayout(table).time.show(horizon.business);
  return { ...removed, horizon: { on, knownAt: timestampToIso(horizon.technical) } };
}

/** Ends old staging, one run in each step. Loads do this too, but a table may no longer be loaded. */
async function expireStaging(
  pass: RetentionPass,
  table: StoredTable,
): Promise<Pick<TableExpiry, 'staged' | 'rejects'> & { readonly runs: readonly number[] }> {
  const due = await step(pass, table.name, async (tx) => {
    const stores = storageOf(tx).table(table);
    const staged = await runsToUnstage(table, stores, timestampOfMilliseconds(pass.now));
    return { staged, held: await heldRuns(stores) };
  });
  const steps: [staged: number[], held: number[]][] = (due?.staged ?? []).map((run) => [[run], []]);
  for (const run of due?.held ?? []) {
    const started = Date.parse((await getRun(pass.db, run))?.startedAt ?? '1970');
    if (started < pass.now - table.stagingDays * dayMilliseconds) steps.push([[], [run]]);
  }

  const removed = { staged: 0, rejects: 0, runs: due?.staged ?? [] };
  for (const [staged, held] of steps) {
    await step(pass, table.name, async (tx, layout) => {
      const stores = storageOf(tx).table(layout.table);
      const counts = await countUnstaged(stores, staged, held);
      removed.staged += counts.staged;
      removed.rejects += counts.rejects;
      if (pass.dryRun) return;
      await unstageRuns(stores, staged, held);
      await forgetUnmatchedOfRuns(tx, held);
    });
  }
  return removed;
}
