import { type Database, migrate, RedError, type Table, type Transaction, transact } from '@red/core';
import { checkInput, isTimeZone, retryOnDeadlock, tableProblems } from '@red/core/internal';
import { reverseRunWithin } from '@red/registry';
import { forgetUnmatchedOfRuns } from '@red/registry/internal';
import { z } from 'zod';
import { rewriteHistories } from '../history/rewrite-histories.js';
import { checkTable } from '../model/table/check-table.js';
import { RowLayout } from '../model/table/row-layout.js';
import { columnOf } from '../model/table/secured-table.js';
import { afterDrop, type StoredTable, tableLock } from '../model/table/stored-table.js';
import { neverKnown } from '../model/timeline/business-time.js';
import { mergeNeighbours } from '../model/timeline/merge-neighbours.js';
import { keysIn } from '../model/timeline/touched-keys.js';
import { eraseFromMarts } from '../privacy/derived/erase-from-marts.js';
import { removeDerivedData } from '../privacy/derived/remove-derived-data.js';
import { registerReversals } from '../reversal/reverse.js';
import { historyFormat } from '../store/postgres/history-format.js';
import { storageOf } from '../store/storage-of.js';
import { dropFromRecords } from './drop-from-records.js';
import {
  changesNothing,
  definitionsLock,
  installTable,
  planTableChange,
  uninstallTable,
  weakeningsOf,
} from './install-table.js';
import { logWeakening } from './log-weakening.js';

async function underLock<Result>(
  db: Database,
  table: string,
  work: (tx: Transaction) => Promise<Result>,
): Promise<Result> {
  await migrate(db, historyFormat);
  return retryOnDeadlock(() =>
    transact(
      db,
      async (tx) => {
        await tx.lock(tableLock(table));
        return work(tx);
      },
      { restartable: true },
    ),
  );
}

function nameOf(table: Table | string): string {
  if (typeof table === 'string') return table;
  checkTable(table);
  return table.name;
}

async function requireStored(tx: Transaction, name: string): Promise<StoredTable> {
  const stored = await storageOf(tx).catalog.definition(name);
  if (stored) return stored;
  throw new RedError(
    'TABLE_NOT_FOUND',
    `The warehouse has no table ${JSON.stringify(name)}. Nothing was changed.`,
  );
}

export interface ApplyTableOptions {
  /** For the run that records a loss of protection. */
  readonly user?: string | undefined;
  /** Takes no protection away, whatever the definition says. Loads and jobs work that way. */
  readonly keepProtection?: boolean | undefined;
}

export const applyOptionsSchema = z.strictObject({
  user: z.string().optional(),
  keepProtection: z.boolean().optional(),
});

export interface CalendarOptions {
  /** The zone that decides what today is from now on. `apply` passes that of its calendar. */
  readonly calendarZone?: string | undefined;
}

const tableOptionsSchema = applyOptionsSchema.extend({
  calendarZone: z.string().refine(isTimeZone, 'expected a zone name such as Europe/Berlin').optional(),
});

/**
 * Creates a table or brings it in line with its definition. Unlike a load, it also takes away the protection that the
 * definition turns off, and logs that. Gives the stored definition.
 */
export async function applyTable(
  db: Database,
  table: Table,
  options: ApplyTableOptions & CalendarOptions = {},
): Promise<StoredTable> {
  checkTable(table);
  const { user, keepProtection, calendarZone } = checkInput(
    tableOptionsSchema,
    options,
    'The options of applyTable()',
  );
  return underLock(db, table.name, async (tx) => {
    const change = await planTableChange(tx, table, { mayWeaken: !keepProtection, calendarZone });
    if (changesNothing(change)) return change.next;
    await installTable(tx, change);
    await logWeakening(
      tx,
      table.name,
      weakeningsOf(change).map(({ protection }) => protection),
      user,
    );
    return change.next;
  });
}

/** The latest definition of every table, in order of name. Each can be passed wherever a table is read or loaded. */
export async function storedTables(db: Database): Promise<StoredTable[]> {
  await migrate(db, historyFormat);
  return transact(db, (tx) => storageOf(tx).catalog.definitions());
}

/** Destroys a column's values in all of history, and in staged and rejected records. */
export async function dropColumn(db: Database, given: Table | string, column: string): Promise<void> {
  const table = nameOf(given);
  await underLock(db, table, async (tx) => {
    const previous = await requireStored(tx, table);
    const columns = previous.columns.filter(({ name }) => name !== column);
    const next = {
      ...previous,
      columns,
      domains: previous.domains.map((domain) => ({
        ...domain,
        columns: domain.columns?.filter(({ name }) => name !== column),
      })),
      version: previous.version + 1,
      shapes: [...previous.shapes, afterDrop],
    };
    const problems =
      columns.length < previous.columns.length ? [...tableProblems(next)] : ['there is none of that name'];
    if (problems.length > 0) {
      throw new RedError(
        'INCOMPATIBLE_CHANGE',
        `The column ${JSON.stringify(column)} of table "${table}" cannot be dropped: ${problems.join('; ')}. Nothing was changed.`,
      );
    }
    await dropFromRecords(tx, previous, columnOf(previous, column));
    await installTable(tx, { previous, next });

    const stores = storageOf(tx).table(next);
    const layout = new RowLayout(next);
    const sameRow = layout.mergeable;
    for (const domain of new Set((await stores.control.list({})).map((record) => record.domain))) {
      const keys = keysIn(await stores.control.touchedKeys({ domain, committedAfter: neverKnown }));
      await rewriteHistories(layout, stores, domain, keys, ({ versions, storedStatements }) => ({
        versions: mergeNeighbours(versions, sameRow),
        storedStatements,
      }));
    }
    await removeDerivedData(tx, next);
  });
}

/**
 * Destroys a table with its whole history. Its keys keep their numbers. Its runs count as reversed, so that their
 * files can be loaded again; where other runs depend on them, that takes `cascade: true`.
 */
export async function dropTable(
  db: Database,
  given: Table | string,
  options: { readonly cascade?: boolean } = {},
): Promise<void> {
  const table = nameOf(given);
  registerReversals(db);
  await underLock(db, table, async (tx) => {
    const storage = storageOf(tx);
    const stored = await requireStored(tx, table);
    const records = await storage.table(stored).control.list({});
    await forgetUnmatchedOfRuns(tx, [...(await storage.table(stored).rejects.byRun()).keys()]);
    await tx.lock(definitionsLock);
    await uninstallTable(tx, stored);
    const undone = new Set<number>();
    for (const { run, mode, reversedBy } of records.reverse()) {
      if (mode === 'reversal' || reversedBy || undone.has(run)) continue;
      const { reversed } = await reverseRunWithin(tx, run, {
        cascade: options.cascade,
        reason: 'The table was dropped',
      });
      for (const id of reversed) undone.add(id);
    }
    // A mart that reads it through a function did not keep it from being dropped.
    await eraseFromMarts(tx, [table], []);
  });
}
