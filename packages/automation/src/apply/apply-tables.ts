import { isDeepStrictEqual } from 'node:util';
import { type Database, type Table, transact } from '@red/core';
import {
  type ApplyTableOptions,
  applyTable,
  type StoredTable,
  storedTables,
  type TableChange,
} from '@red/historisation';
import {
  indexTable,
  pendingChange,
  postponeMarts,
  type StoredMart,
  storedMarts,
  tableLock,
  withDownstream,
} from '@red/historisation/internal';
import { applyMarts } from '@red/security-views';
import { martSql } from '../definition/definition-digest.js';
import { calendarOf, type Warehouse } from '../definition/warehouse.js';
import type { Reconciliation } from './planned-change.js';
import { findLosses, type Loss } from './protection-losses.js';

/** Gives the protection that tables and marts have lost by it. */
export async function applyTablesAndMarts(reconciliation: Reconciliation): Promise<Loss[]> {
  const { db, warehouse, note } = reconciliation;
  const marts = db.kind === 'memory' ? [] : await db.transaction(storedMarts);
  const tables = await storedTables(db);
  // A mart's old SQL need not fit the new tables, where its new SQL is about to come.
  postponeMarts(db, martsToCome(db, warehouse, marts));
  await applyTables(reconciliation);
  postponeMarts(db, []);
  await applyDefinedMarts(reconciliation, marts);

  for (const { name } of await storedTables(db)) {
    if (!warehouse.tables.some((table) => table.name === name))
      note(
        `Table "${name}" is not in the definition. It keeps its history and keys; only dropTable removes it.`,
      );
  }
  for (const { name } of marts) {
    if (!warehouse.marts.some((mart) => mart.name === name))
      note(
        `Mart "${name}" is not in the definition. It stays, and no job refreshes it; only dropMart removes it.`,
      );
  }
  return findLosses(reconciliation, tables, marts);
}

function martsToCome(db: Database, { marts }: Warehouse, stored: readonly StoredMart[]): string[] {
  if (db.kind === 'memory') return [];
  const schemas = { psb: db.schema('psb'), apb: db.schema('apb') };
  const getsOtherSql = ({ name, sql }: StoredMart): boolean =>
    marts.some((mart) => mart.name === name && martSql(mart, schemas).replace(/;\s*$/, '') !== sql);
  return withDownstream(stored, getsOtherSql).map(({ name }) => name);
}

async function applyTables({ db, warehouse, options, step }: Reconciliation): Promise<void> {
  const optionsOf = (table: Table): ApplyTableOptions & { calendarZone: string } => ({
    ...options,
    calendarZone: calendarOf(warehouse, table).timeZone,
  });
  // A table that stays as it is need not wait for its loads. The others are locked in the order in which loads lock.
  const locks: string[] = [];
  for (const table of warehouse.tables)
    if (await pendingChange(db, table, optionsOf(table))) locks.push(tableLock(table.name));
  for (const lock of locks.sort()) await transact(db, (tx) => tx.lock(lock));

  const loadsWithoutDdl = !warehouse.automaticChanges || warehouse.loaders.length > 0;
  const stored = new Map((await storedTables(db)).map((table) => [table.name, table]));
  for (const table of warehouse.tables) {
    const { name } = table;
    await step(
      async () => {
        const change = await pendingChange(db, table, optionsOf(table));
        const applied = change
          ? await applyTable(db, table, optionsOf(table))
          : (stored.get(name) as StoredTable);
        const indexed = loadsWithoutDdl && (await indexTable(db, applied));
        if (!change && !indexed) return undefined;
        const action = stored.has(name) ? 'change' : 'create';
        const summary = change ? describeChange(change) : `Index table "${name}" ahead of its first load`;
        return { kind: 'table', name, action, summary };
      },
      // A new reference applies the erasure ledger to stored rows.
      { values: false },
    );
  }
}

function describeChange({ previous, next, discarded }: TableChange): string {
  if (discarded) return `Make table "${next.name}" anew; no load of it has succeeded`;
  if (!previous) return `Create table "${next.name}"`;
  const differing = <T extends object>(before: T, after: T, ignored: readonly string[]): string[] =>
    (Object.keys({ ...before, ...after }) as (keyof T & string)[]).filter(
      (key) => !ignored.includes(key) && !isDeepStrictEqual(asStored(before[key]), asStored(after[key])),
    );

  const parts = next.columns.flatMap((column) => {
    const before = previous.columns.find(({ id }) => id === column.id);
    if (!before) return [`add column "${column.name}"`];
    const renamed = before.name !== column.name;
    const derived = [
      'name',
      'type',
      'check',
      'formerNames',
      'renamedFrom',
      'everTracked',
      renamed ? 'exposeAs' : '',
    ];
    const settings = differing(before, column, derived);
    return [
      ...(renamed ? [`rename "${before.name}" to "${column.name}"`] : []),
      ...(before.type !== column.type ? [`widen "${column.name}" to ${column.type}`] : []),
      ...(settings.length > 0 ? [`set ${settings.join(', ')} of "${column.name}"`] : []),
    ];
  });
  const settings = differing(previous, next, ['columns', 'version', 'shapes']);
  if (settings.length > 0) parts.push(`set ${settings.join(', ')}`);
  return `Change table "${next.name}": ${parts.join('; ') || 'store its definition'}`;
}

function asStored(value: unknown): unknown {
  return JSON.parse(JSON.stringify(value ?? null));
}

async function applyDefinedMarts(
  { db, warehouse, options, step }: Reconciliation,
  before: readonly StoredMart[],
): Promise<void> {
  if (warehouse.marts.length === 0) return;
  await step(async () => {
    const changed = await applyMarts(db, warehouse.marts, options);
    if (changed.length === 0) return undefined;
    const isNew = (name: string): boolean => !before.some((mart) => mart.name === name);
    const summary = changed.map((name) => `${isNew(name) ? 'Create' : 'Change'} mart "${name}"`).join('. ');
    return {
      kind: 'mart',
      name: changed.join(', '),
      action: changed.every(isNew) ? 'create' : 'change',
      summary,
    };
  });
}
