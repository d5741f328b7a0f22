import { RedError, type Table, type Transaction } from '@red/core';
import { createAsOwner } from '@red/core/internal';
import { ensureKeyDomain } from '@red/surrogate-keys';
import { keyedTables, openKeyWriters } from '../history/key-writers.js';
import { relinkKeys } from '../history/link-rows.js';
import { checkReferences } from '../model/table/check-references.js';
import { type EvolveOptions, evolveTable } from '../model/table/evolve-table.js';
import { keepProtection } from '../model/table/protection.js';
import { retypedColumns } from '../model/table/retyped-columns.js';
import { RowLayout } from '../model/table/row-layout.js';
import { securedName } from '../model/table/secured-table.js';
import { keyDomainOf, type StoredTable } from '../model/table/stored-table.js';
import { neverKnown } from '../model/timeline/business-time.js';
import { keysIn } from '../model/timeline/touched-keys.js';
import { recheckDefinition } from '../privacy/recheck/recheck-definition.js';
import { securityStoreOf } from '../store/security/security-store-of.js';
import { storageOf } from '../store/storage-of.js';
import type { TableStores } from '../store/stores.js';
import { forgetCalendarZone } from './calendar-zones.js';
import { changeIndexes } from './change-indexes.js';
import { retypeHistory } from './retype/retype-history.js';

/**
 * Definitions change one at a time, because the views of parents and children depend on each other. Take it after table
 * locks.
 */
export const definitionsLock = 'historisation definitions';

/** A table's stored definition before and after a change. `previous` is unset for a new table. */
export interface TableChange {
  readonly previous: StoredTable | undefined;
  readonly next: StoredTable;
  /** Set if the stored table has no history yet, and is dropped and created again instead of being changed. */
  readonly discarded?: StoredTable;
  /** Lets a column that becomes a number take `007` as 7. */
  readonly dropLeadingZeros?: boolean | undefined;
}

/**
 * Works out what a definition would change. If no load has succeeded yet, any definition is allowed. Hold the table's
 * lock.
 */
export async function planTableChange(
  tx: Transaction,
  given: Table,
  options: Omit<EvolveOptions, 'extraColumns'>,
  extraColumnsOf: (declared: StoredTable) => readonly string[] = () => [],
): Promise<TableChange> {
  const previous = await storageOf(tx).catalog.definition(given.name);
  return planChangeOf(tx, previous, given, options, extraColumnsOf);
}

/** The same where the stored definition has been read already. */
export async function planChangeOf(
  tx: Transaction,
  previous: StoredTable | undefined,
  given: Table,
  options: Omit<EvolveOptions, 'extraColumns'>,
  extraColumnsOf: (declared: StoredTable) => readonly string[],
): Promise<TableChange> {
  function evolve(stored: StoredTable | undefined, table: Table): StoredTable {
    const declared = evolveTable(stored, table, options);
    const extraColumns = extraColumnsOf(declared);
    return extraColumns.length > 0 ? evolveTable(stored, table, { ...options, extraColumns }) : declared;
  }
  try {
    return { previous, next: evolve(previous, given) };
  } catch (error) {
    const refused =
      error instanceof RedError && ['INCOMPATIBLE_CHANGE', 'DEFINITION_OUTDATED'].includes(error.code);
    if (!refused || !previous || (await hasHistory(storageOf(tx).table(previous)))) throw error;
    const next = evolve(undefined, keepProtection(previous, given, options.mayWeaken ?? false));
    return { previous: undefined, next, discarded: previous };
  }
}

/** Discarding a held run's rejects is recorded as a correction without a record, and does not count. */
async function hasHistory({ control }: TableStores): Promise<boolean> {
  return (await control.list({})).some(({ mode, counts }) => mode !== 'correction' || counts.read > 0);
}

export function changesNothing({ previous, next }: TableChange): boolean {
  return previous?.version === next.version;
}

export async function installTable(tx: Transaction, change: TableChange): Promise<void> {
  await tx.lock(definitionsLock);
  forgetCalendarZone(tx, change.next.name);
  if (change.discarded) await uninstallTable(tx, change.discarded);
  const install = (): Promise<void> => installObjects(tx, change);
  await (tx.kind === 'memory' ? install() : createAsOwner(tx, 'tables', install));
}

/** Hold the table's lock and that of the definitions. */
export async function uninstallTable(tx: Transaction, table: StoredTable): Promise<void> {
  await storageOf(tx).catalog.drop(table);
  forgetCalendarZone(tx, table.name);
  storageOf(tx).retention.setHorizon(table.name, undefined);
  await securityStoreOf(tx).forget(securedName(table.name));
}

async function installObjects(
  tx: Transaction,
  { previous, next, dropLeadingZeros }: TableChange,
): Promise<void> {
  const storage = storageOf(tx);
  checkReferences(next, await storage.catalog.definitions());
  for (const table of keyedTables(next).sort())
    await ensureKeyDomain(tx, { name: keyDomainOf(table), bytes: 8 });

  const origins = columnOrigins(previous, next);
  const newLinks = referencesAsText(previous) !== referencesAsText(next);
  const install = (): Promise<void> => storage.catalog.install({ previous, next, origins, newLinks });
  const columns = retypedColumns(previous, next, origins).map((column) => ({ ...column, dropLeadingZeros }));
  await (previous && columns.length > 0
    ? retypeHistory(tx, { previous, next, origins, columns }, install)
    : install());
  // A new table gets its indexes at the end of its first load, or from `applyTable`.
  if (previous) await changeIndexes(tx, previous, next);

  if (newLinks && previous && next.references.length > 0) {
    const stores = storage.table(next);
    const writers = await openKeyWriters(tx, [next]);
    const keys = keysIn(await stores.control.touchedKeys({ committedAfter: neverKnown }));
    await relinkKeys(new RowLayout(next), stores, writers, keys);
    await writers.finish();
    if (await stores.history.hasIndexes()) stores.links.indexParents();
  }
  await recheckDefinition(tx, previous, next, origins);
}

/** For each column of `next`, its position in `previous`, or -1 for a new column. */
export function columnOrigins(previous: StoredTable | undefined, next: StoredTable): number[] {
  const positionOf = (name: string | undefined): number =>
    previous?.columns.findIndex((c) => c.name === name) ?? -1;
  return next.columns.map(({ name, formerNames }) =>
    positionOf(name) >= 0 ? positionOf(name) : positionOf(formerNames.at(-1)),
  );
}

function referencesAsText(table: StoredTable | undefined): string {
  const typeOf = (name: string): string | undefined =>
    table?.columns.find((column) => column.name === name)?.type;
  return JSON.stringify(
    (table?.references ?? []).map(({ name, table, columns }) => [name, table, columns, columns.map(typeOf)]),
  );
}
