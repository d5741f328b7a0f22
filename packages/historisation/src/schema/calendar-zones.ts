import { type Database, migrate, type Transaction, transact } from '@red/core';
import { isJoined } from '@red/core/internal';
import type { StoredTable } from '../model/table/stored-table.js';
import { historyFormat } from '../store/postgres/history-format.js';
import { storageOf } from '../store/storage-of.js';
import { isDefinitionCommitted } from '../views/sql/stored-definitions.js';

// A load without a date is for today, in the zone of the table's calendar. That date goes into the run log before the
// load's transaction reads the stored table. So each handle caches the zone, which saves the load a query.

function calendarZones(db: Database): Map<string, string | undefined> {
  return db.slot('historisation/calendar-zones', () => new Map(), { shared: true });
}

export function rememberCalendarZone(db: Database, { name, calendarZone }: StoredTable): void {
  // What a joined handle has read may be rolled back, so it can only cast doubt.
  if (!isJoined(db)) calendarZones(db).set(name, calendarZone);
  else if (calendarZones(db).get(name) !== calendarZone) calendarZones(db).delete(name);
}

/** At once for the later calls in this transaction, and at its commit for all others. */
export function forgetCalendarZone(tx: Transaction, table: string): void {
  calendarZones(tx.db).delete(table);
  tx.onCommit(() => calendarZones(tx.db).delete(table));
}

export async function calendarZoneOf(db: Database, table: string): Promise<string | undefined> {
  await migrate(db, historyFormat);
  if (calendarZones(db).has(table)) return calendarZones(db).get(table);
  return transact(db, async (tx) => {
    const [stored, mayKeep] = await Promise.all([
      storageOf(tx).catalog.definition(table),
      !isJoined(db) || (tx.kind === 'postgres' && isDefinitionCommitted(tx, table)),
    ]);
    if (mayKeep) calendarZones(db).set(table, stored?.calendarZone);
    return stored?.calendarZone;
  });
}
