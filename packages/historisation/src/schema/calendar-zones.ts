import { type Database, migrate, transact } from '@red/core';
import type { StoredTable } from '../model/table/stored-table.js';
import { historyFormat } from '../store/postgres/history-format.js';
import { storageOf } from '../store/storage-of.js';

// A load without a date is for today, in the zone of the table's calendar. That date goes into the run log before the
// load's transaction reads the stored table. So each handle caches the zone, which saves the load a query.

function calendarZones(db: Database): Map<string, Promise<string | undefined>> {
  return db.slot('historisation/calendar-zones', () => new Map(), { shared: true });
}

export function rememberCalendarZone(db: Database, { name, calendarZone }: StoredTable): void {
  calendarZones(db).set(name, Promise.resolve(calendarZone));
}

export function forgetCalendarZone(db: Database, table: string): void {
  calendarZones(db).delete(table);
}

export async function calendarZoneOf(db: Database, table: string): Promise<string | undefined> {
  await migrate(db, historyFormat);
  const zone =
    calendarZones(db).get(table) ??
    transact(db, async (tx) => (await storageOf(tx).catalog.definition(table))?.calendarZone);
  calendarZones(db).set(table, zone);
  return zone.catch((error: unknown) => {
    forgetCalendarZone(db, table);
    throw error;
  });
}
