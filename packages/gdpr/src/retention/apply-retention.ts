import { trackedTables } from '@red/audit';
import { expireEntries, expireRows, type Owners, openTracked } from '@red/audit/internal';
import { type Database, migrate, type SqlTransaction, type Transaction, transact } from '@red/core';
import { checkInput, decodeFields, millisecondsOfTimestamp, signalOption } from '@red/core/internal';
import {
  type Erasure,
  erasedOwners,
  eraseFromMarts,
  forever,
  holdsToday,
  keyDomainOf,
  linkRule,
  namesOf,
  purgeStatistics,
  storageOf,
  storedLinks,
} from '@red/historisation/internal';
import { listDatasets } from '@red/registry';
import { expireRunLog } from '@red/registry/internal';
import { isErasedName, keyNames } from '@red/surrogate-keys/internal';
import { z } from 'zod';
import { hasHolds } from '../erasure/enter-subjects.js';
import { endHolds, heldKeys, withoutHolds } from '../erasure/holds.js';
import { gdprFormat, ledgerLock } from '../settings/gdpr-format.js';
import { catchUpLinks } from './catch-up-links.js';
import { dayMilliseconds, expireTable, type Pass, type TableExpiry } from './expire-table.js';
import { retentionOf, type TableRetention } from './retention-rules.js';

export interface RetentionOptions {
  /** Counts what is due, and changes nothing. */
  readonly dryRun?: boolean | undefined;
  /** The keys, rows or entries of one transaction. 2,000 unless set. */
  readonly stepSize?: number | undefined;
  readonly signal?: AbortSignal | undefined;
  readonly onProgress?: ((progress: { table: string; removed: number }) => void) | undefined;
}

export interface RetentionReport {
  readonly dryRun: boolean;
  readonly tables: Readonly<Record<string, TableExpiry>>;
  readonly tracked: Readonly<Record<string, { readonly rows: number; readonly entries: number }>>;
  readonly logEntries: number;
  /** The erasures that a legal hold no longer keeps from being finished. */
  readonly holdsEnded: readonly string[];
}

const optionsSchema = z.strictObject({
  dryRun: z.boolean().default(false),
  stepSize: z.int().min(1).max(100_000).default(2_000),
  signal: signalOption,
  onProgress: z.function().optional(),
});

/** Removes what has expired, in short transactions. What a cancelled call has removed stays so; the next goes on. */
export async function applyRetention(db: Database, options: RetentionOptions = {}): Promise<RetentionReport> {
  const { dryRun, stepSize, signal } = checkInput(optionsSchema, options, 'The options of retention');
  await migrate(db, gdprFormat);
  const datasets = await listDatasets(db);
  const { now, rules, definitions, erasures } = await transact(db, async (tx) => {
    const { clock, retention, catalog, ledger } = storageOf(tx);
    return {
      now: millisecondsOfTimestamp((await clock.settled()).now),
      rules: await retention.rules(),
      definitions: await catalog.definitions(),
      erasures: await ledger.erasures(),
    };
  });
  const pass: Pass = {
    db,
    now,
    dryRun,
    stepSize,
    signal,
    progress: (table, removed) => options.onProgress?.({ table, removed }),
  };
  const daysOf = (table: string): TableRetention => {
    const retention = retentionOf(table, rules, datasets);
    return holdsToday(retention.holdUntil) ? {} : retention;
  };

  const release = (erasure: Erasure): Erasure | undefined => withoutHolds(erasure, (day) => !holdsToday(day));
  const ending = erasures.filter(
    (erasure) => release(erasure) && definitions.some(({ name }) => name === erasure.table),
  );
  if (!dryRun) {
    for (const table of new Set(ending.map((erasure) => erasure.table)))
      await endHolds(db, table, release, signal);
    await transact(db, followNewRows, { signal, restartable: true });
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

/** Rows that were loaded since may belong to a subject under a hold. */
async function followNewRows(tx: Transaction): Promise<void> {
  tx.lock(ledgerLock);
  await heldKeys(tx, 'store');
}

async function inSteps(
  { db, now, dryRun, stepSize, signal, progress }: Pass,
  name: string,
  days: number | undefined,
  remove: (tx: Transaction, before: Date, limit: number | undefined) => Promise<number>,
): Promise<number> {
  if (days === undefined) return 0;
  const before = new Date(now - days * dayMilliseconds);
  for (let total = 0; ; ) {
    const removed = await transact(db, (tx) => remove(tx, before, dryRun ? undefined : stepSize), {
      signal,
      restartable: true,
    });
    total += removed;
    progress(name, total);
    if (dryRun || removed < stepSize) return total;
  }
}

async function expireTracked(
  pass: Pass,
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
  // Also where nothing was due: an earlier call may have been cancelled just before this.
  if (!pass.dryRun && (liveDays ?? historyDays) !== undefined)
    await transact(pass.db, (tx) => removeDerivedData(tx as SqlTransaction, table), { signal: pass.signal });
  return removed;
}

async function removeDerivedData(tx: SqlTransaction, name: string): Promise<void> {
  const { table, history } = await openTracked(tx, name);
  const relations = history ? [table, history] : [table];
  for (const relation of relations) await purgeStatistics(tx, relation);
  const names = (await namesOf(tx, relations)).map(({ schema, name }) => `${schema}.${name}`);
  await eraseFromMarts(tx, names, []);
}

async function heldOwners(tx: SqlTransaction, table: string): Promise<Owners[]> {
  if (!(await storageOf(tx).ledger.erasures()).some(hasHolds)) return [];
  const held: Owners[] = [];
  for (const link of (await storedLinks(tx)).filter((each) => each.table === table)) {
    const owners = (await erasedOwners(tx, link)).filter(([, erased]) => linkRule(link, erased).holdUntil);
    const keys = [...owners.map(([key]) => key), ...(await keptByHold(tx, link.subject))];
    held.push({ columns: link.columns, keys: keys.map(decodeFields) });
  }
  return held;
}

/** The keys that a hold on a historised table keeps. They enter the ledger only when it ends. */
async function keptByHold(tx: SqlTransaction, table: string): Promise<string[]> {
  const held = new Set((await heldKeys(tx, 'read')).get(table));
  for (const { bsk } of await storageOf(tx).ledger.find(table, [...held])) held.delete(bsk);
  const names = await keyNames(tx, keyDomainOf(table)).of([...held]);
  return [...names.values()].flat().filter((name) => !isErasedName(name));
}
