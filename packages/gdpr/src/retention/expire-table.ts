import { type Database, type Transaction, transact } from '@red/core';
import { dayInZone, timestampOfMilliseconds, timestampToIso } from '@red/core/internal';
import type { StoredTable } from '@red/historisation';
import {
  countUnstaged,
  expireRejects,
  finishPruning,
  type Horizon,
  heldRuns,
  inBatches,
  planPruning,
  pruneKeys,
  RowLayout,
  runsToUnstage,
  runsWithOldRejects,
  storageOf,
  tableLock,
  unstageRuns,
  zoneOfToday,
} from '@red/historisation/internal';
import { getRun } from '@red/registry';
import { forgetUnmatchedOfRuns } from '@red/registry/internal';
import { heldKeys } from '../erasure/holds.js';
import type { TableRetention } from './retention-rules.js';

export const dayMilliseconds = 86_400_000;

export interface Pass {
  readonly db: Database;
  /** By the database's clock. */
  readonly now: number;
  readonly dryRun: boolean;
  readonly stepSize: number;
  readonly signal: AbortSignal | undefined;
  progress(table: string, removed: number): void;
}

export interface TableExpiry {
  readonly versions: number;
  readonly statements: number;
  readonly staged: number;
  readonly rejects: number;
  /** The earliest business time and `knownAt` that can be read. Unset where the table keeps all. */
  readonly horizon?: { readonly on: string; readonly knownAt: string } | undefined;
}

/** One step, under the table's lock, so that loads get their turn in between. It is skipped if the table is gone. */
function step<Result>(
  { db, signal }: Pass,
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

/** An event is live for as long as it is believed, so only live days end it. */
function cutoffsOf(
  table: StoredTable,
  { liveDays, historyDays }: TableRetention,
  now: number,
): { business?: string; technical?: string } {
  const ago = (days: number): string => timestampOfMilliseconds(now - days * dayMilliseconds);
  const day = (days: number): string =>
    new Date(Date.parse(dayInZone(now, zoneOfToday(table))) - days * dayMilliseconds)
      .toISOString()
      .slice(0, 10);
  const businessDays = table.events ? liveDays : historyDays;
  return {
    ...(businessDays !== undefined && {
      business: (table.businessTime === 'date' ? day : ago)(businessDays),
    }),
    ...(historyDays !== undefined && { technical: ago(historyDays) }),
  };
}

export async function expireTable(
  pass: Pass,
  table: StoredTable,
  retention: TableRetention,
): Promise<TableExpiry> {
  const { name } = table;
  const { dryRun } = pass;
  const staging = await expireStaging(pass, table);
  const removed = { versions: 0, statements: 0, staged: staging.staged, rejects: staging.rejects };
  const cutoffs = cutoffsOf(table, retention, pass.now);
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
      const held = (await heldKeys(tx, 'read')).get(name);
      const pruned = await pruneKeys(
        tx,
        layout,
        horizon,
        keys.filter((bsk) => !held?.has(bsk)),
        dryRun,
      );
      removed.versions += pruned.versions;
      removed.statements += pruned.statements;
    });
    pass.progress(name, removed.versions);
  }
  removed.rejects += await expireOldRejects(pass, name, horizon, staging.runs);
  if (!dryRun) await step(pass, name, finishPruning);
  return {
    ...removed,
    horizon: {
      on: new RowLayout(table).time.show(horizon.business),
      knownAt: timestampToIso(horizon.technical),
    },
  };
}

/** Each run is a step. The stray rejects of the `unstaged` runs have been counted already. */
async function expireOldRejects(
  pass: Pass,
  name: string,
  horizon: Horizon,
  unstaged: readonly number[],
): Promise<number> {
  let removed = 0;
  for (const record of (await step(pass, name, (tx, layout) => runsWithOldRejects(tx, layout, horizon))) ??
    []) {
    await step(pass, name, async (tx, layout) => {
      const held = (await heldKeys(tx, 'read')).get(name);
      const hasHold = (await storageOf(tx).ledger.erasures()).some(({ rules }) => rules[name]?.holdUntil);
      removed += await expireRejects(tx, layout, horizon, record, {
        dryRun: pass.dryRun,
        // A reject that names a parent may be the only trace of its key, which no hold then lists.
        spares: ({ bsk, mentions }) =>
          mentions.length > 0 && hasHold
            ? true
            : bsk === undefined
              ? mentions.length === 0 && unstaged.includes(record.run)
              : !!held?.has(bsk),
      });
    });
  }
  return removed;
}

/** Loads do this too, but a table may no longer get any. Each run is a step. */
async function expireStaging(
  pass: Pass,
  table: StoredTable,
): Promise<Pick<TableExpiry, 'staged' | 'rejects'> & { readonly runs: readonly number[] }> {
  const due = await step(pass, table.name, async (tx) => {
    const stores = storageOf(tx).table(table);
    return {
      staged: await runsToUnstage(table, stores, timestampOfMilliseconds(pass.now)),
      held: await heldRuns(stores),
    };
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
