import { trackedTables } from '@red/audit';
import { expireEntries, expireRows, openTracked } from '@red/audit/internal';
import { type Database, migrate, type SqlTransaction, type Transaction, transact } from '@red/core';
import { checkInput, millisecondsOfTimestamp, signalOption } from '@red/core/internal';
import {
  type Erasure,
  eraseFromMartsReading,
  expireTable,
  forever,
  heldOwners,
  holdsToday,
  purgeStatistics,
  type RetentionPass,
  saveHeldKeys,
  storageOf,
  storedLinks,
  type TableExpiry,
} from '@red/historisation/internal';
import { listDatasets } from '@red/registry';
import { expireRunLog } from '@red/registry/internal';
import { z } from 'zod';
import { endHolds, withoutHolds } from '../erasure/release-holds.js';
import { gdprFormat } from '../format/gdpr-format.js';
import { ledgerLock } from '../subjects/with-subjects.js';
import { catchUpLinks } from './catch-up-links.js';
import { retentionOf, type TableRetention } from './retention-rules.js';

/** The options of `applyRetention`. */
export interface RetentionOptions {
  /** Counts what is due, and changes nothing. */
  readonly dryRun?: boolean | undefined;
  /** The keys, rows or entries of one transaction. 2,000 unless set. */
  readonly stepSize?: number | undefined;
  readonly signal?: AbortSignal | undefined;
  readonly onProgress?: ((progress: { table: string; removed: number }) => void) | undefined;
}

/** What `applyRetention` removed or, in a dry run, would remove. */
export interface RetentionReport {
  readonly dryRun: boolean;
  readonly tables: Readonly<Record<string, TableExpiry>>;
  readonly tracked: Readonly<Record<string, { readonly rows: number; readonly entries: number }>>;
  readonly logEntries: number;
  /** The ids of the erasures in which a legal hold has ended. */
  readonly holdsEnded: readonly string[];
}

const optionsSchema = z.strictObject({
  dryRun: z.boolean().default(false),
  stepSize: z.int().min(1).max(100_000).default(2_000),
  signal: signalOption,
  onProgress: z.function().optional(),
});

/** Removes what has expired, in short transactions. After a cancellation, the next call continues. */
export async function applyRetention(db: Database, options: RetentionOptions = {}): Promise<RetentionReport> {
  const { dryRun, stepSize, signal } = checkInput(optionsSchema, options, 'The options of retention');
  await migrate(db, gdprFormat);
  const datasets = await listDatasets(db);
  const { now, rules, definitions, erasures, links } = await transact(db, async (tx) => {
    const { clock, retention, catalog, ledger } = storageOf(tx);
    return {
      now: millisecondsOfTimestamp((await clock.settled()).now),
      rules: await retention.rules(),
      definitions: await catalog.definitions(),
      erasures: await ledger.erasures(),
      links: await storedLinks(tx),
    };
  });
  const progress: RetentionPass['progress'] = (table, removed) => options.onProgress?.({ table, removed });
  const pass: RetentionPass = { db, now, dryRun, stepSize, signal, progress };
  const daysOf = (table: string): TableRetention => {
    const retention = retentionOf(table, rules, datasets);
    return holdsToday(retention.holdUntil) ? {} : retention;
  };

  const release = (erasure: Erasure): Erasure | undefined => withoutHolds(erasure, (day) => !holdsToday(day));
  const roots = [
    ...definitions.map(({ name }) => name),
    ...links.flatMap((link) => (link.isSubject ? link.subject : [])),
  ];
  const ending = erasures.filter((erasure) => release(erasure) && roots.includes(erasure.table));
  if (!dryRun) {
    for (const table of new Set(ending.map((erasure) => erasure.table)))
      await endHolds(db, table, release, signal);
    await transact(db, updateHeldKeys, { signal, restartable: true });
    await catchUpLinks(db, signal);
  }

  const tables = new Map<string, TableExpiry>();
  for (const table of definitions) tables.set(table.name, await expireTable(pass, table, daysOf(table.name)));
  const tracked = new Map<string, { rows: number; entries: number }>();
  for (const { table } of db.kind === 'memory' ? [] : await trackedTables(db))
    tracked.set(table, await expireTracked(pass, table, daysOf(table)));

  const logDays = rules.find(({ scope }) => scope === 'run log')?.historyDays ?? forever;
  const logEntries = await inSteps(pass, 'run log', logDays < forever ? logDays : undefined, expireRunLog);
  if (!dryRun && logDays < forever && db.kind === 'postgres')
    await db.transaction((tx) => purgeStatistics(tx, db.name('adm', 'run_log')), { signal });
  return {
    dryRun,
    tables: Object.fromEntries(tables),
    tracked: Object.fromEntries(tracked),
    logEntries,
    holdsEnded: ending.map(({ id }) => id),
  };
}

/** Rows that were loaded since the last call may belong to a subject under a legal hold. */
async function updateHeldKeys(tx: Transaction): Promise<void> {
  tx.lock(ledgerLock);
  await saveHeldKeys(tx);
}

/** Calls `remove` in one transaction after another, until nothing older than `days` is left. Gives the total. */
async function inSteps(
  { db, now, dryRun, stepSize, signal, progress }: RetentionPass,
  name: string,
  days: number | undefined,
  remove: (tx: Transaction, before: Date, limit: number | undefined) => Promise<number>,
): Promise<number> {
  if (days === undefined) return 0;
  const before = new Date(now - days * 86_400_000);
  const limit = dryRun ? undefined : stepSize;
  for (let total = 0; ; ) {
    const removed = await transact(db, (tx) => remove(tx, before, limit), { signal, restartable: true });
    total += removed;
    progress(name, total);
    if (dryRun || removed < stepSize) return total;
  }
}

async function expireTracked(
  pass: RetentionPass,
  table: string,
  { liveDays, historyDays }: TableRetention,
): Promise<{ rows: number; entries: number }> {
  const expire = (days: number | undefined, remove: typeof expireRows): Promise<number> =>
    inSteps(pass, table, days, async (given, before, limit) => {
      const tx = given as SqlTransaction;
      return remove(tx, await openTracked(tx, table), { before, limit, held: await heldOwners(tx, table) });
    });
  const removed = {
    rows: await expire(liveDays, expireRows),
    entries: await expire(historyDays, expireEntries),
  };
  // Even if nothing was due: an earlier call may have been cancelled just before this step.
  if (!pass.dryRun && (liveDays ?? historyDays) !== undefined)
    await transact(pass.db, (tx) => removeDerivedData(tx as SqlTransaction, table), { signal: pass.signal });
  return removed;
}

async function removeDerivedData(tx: SqlTransaction, name: string): Promise<void> {
  const { table, history } = await openTracked(tx, name);
  const relations = history ? [table, history] : [table];
  for (const relation of relations) await purgeStatistics(tx, relation);
  await eraseFromMartsReading(tx, relations);
}
