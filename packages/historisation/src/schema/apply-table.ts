import { type Database, migrate, type Table, type Transaction, transact } from '@red/core';
import { checkInput, isTimeZone } from '@red/core/internal';
import { z } from 'zod';
import { checkTable } from '../model/table/check-table.js';
import { declaresIndexes } from '../model/table/declared-indexes.js';
import { weakenings } from '../model/table/protection.js';
import type { StoredTable } from '../model/table/stored-table.js';
import { historyFormat } from '../store/postgres/history-format.js';
import { storageOf } from '../store/storage-of.js';
import { changeDescriptions, changesOnlyDescriptions } from './change-descriptions.js';
import { changesNothing, installTable, planTableChange, type TableChange } from './install-table.js';
import { logWeakening } from './log-weakening.js';
import { withTableLock } from './with-table-lock.js';

/** The options of `applyTable` and `applyMarts`. */
export interface ApplyTableOptions {
  /** The user of the run that is logged if the change takes protection away. */
  readonly user?: string | undefined;
  /** Takes no protection away, whatever the definition says. Loads and jobs work that way. */
  readonly keepProtection?: boolean | undefined;
}

export const applyOptionsSchema = z.strictObject({
  user: z.string().optional(),
  keepProtection: z.boolean().optional(),
});

interface CalendarOptions {
  /** From now on, this zone decides which date is today. `apply` passes the zone of its calendar. */
  readonly calendarZone?: string | undefined;
}

const tableOptionsSchema = applyOptionsSchema.extend({
  calendarZone: z.string().refine(isTimeZone, 'expected a zone name such as Europe/Berlin').optional(),
});

/**
 * Creates or changes a table to match its definition, and returns the stored definition. Unlike a load, it also takes
 * away the protection that the definition turns off, and logs that.
 */
export async function applyTable(
  db: Database,
  table: Table,
  options: ApplyTableOptions & CalendarOptions = {},
): Promise<StoredTable> {
  checkTable(table);
  const checked = checkInput(tableOptionsSchema, options, 'The options of applyTable()');
  const { user, keepProtection, calendarZone } = checked;
  const plan = (tx: Transaction): Promise<TableChange> =>
    planTableChange(tx, table, { mayWeaken: !keepProtection, calendarZone });
  async function work(tx: Transaction): Promise<StoredTable> {
    const change = await plan(tx);
    if (!changesNothing(change)) await installTable(tx, change);
    await changeDescriptions(tx, change);
    // The first load may be made by a role that cannot build them.
    if (declaresIndexes(change.next)) await storageOf(tx).table(change.next).history.installDeclaredIndexes();
    if (changesNothing(change)) return change.next;
    const before = change.previous ?? change.discarded;
    const lost = before ? weakenings(before, change.next).map(({ protection }) => protection) : [];
    await logWeakening(tx, table.name, lost, user);
    return change.next;
  }
  return withTableLock(db, table.name, work, plan);
}

/** What `applyTable` would change, if anything. It does not wait for loads. */
export async function pendingChange(
  db: Database,
  table: Table,
  { keepProtection, calendarZone }: ApplyTableOptions & CalendarOptions = {},
): Promise<TableChange | undefined> {
  await migrate(db, historyFormat);
  const change = await transact(db, (tx) =>
    planTableChange(tx, table, { mayWeaken: !keepProtection, calendarZone }),
  );
  return changesNothing(change) && !changesOnlyDescriptions(change) ? undefined : change;
}

/** The latest definition of every table, in order of name. Each can be passed wherever a table is read or loaded. */
export async function storedTables(db: Database): Promise<StoredTable[]> {
  await migrate(db, historyFormat);
  return transact(db, (tx) => storageOf(tx).catalog.definitions());
}
