import { isDeepStrictEqual } from 'node:util';
import { type AdvisedCall, type Database, type Remedy, type Table, transact } from '@red/core';
import { advise, remedy } from '@red/core/internal';
import { type ApplyTableOptions, applyTable, type StoredTable, storedTables } from '@red/historisation';
import {
  canWiden,
  indexTable,
  lockForChange,
  pendingChange,
  postponeMarts,
  type StoredMart,
  type TableChange,
  withDownstream,
} from '@red/historisation/internal';
import { mirrorStatus } from '@red/mirror';
import { applyMarts } from '@red/security-views';
import { martSql } from '../definition/definition-digest.js';
import { calendarOf, type Warehouse } from '../definition/warehouse.js';
import { readMarts } from '../storage/read-marts.js';
import type { ApplyContext, StepResult } from './planned-change.js';
import { findLosses, type Loss } from './protection-losses.js';

/** Creates and changes tables, then marts. Returns the protection that they have lost as a result. */
export async function applyTablesAndMarts(context: ApplyContext): Promise<Loss[]> {
  const { db, warehouse, note } = context;
  const marts = await readMarts(db);
  const tables = await storedTables(db);
  // A mart that is about to get new SQL is not rebuilt with its old SQL, which may not fit the new tables.
  postponeMarts(db, martsWithNewSql(db, warehouse, marts));
  await applyTables(context);
  postponeMarts(db, []);
  await applyDefinedMarts(context, marts);

  const removal = (call: AdvisedCall): Remedy => remedy.phrased(call, remedy.call(call));
  const mirrored = (await mirrorStatus(db)).flatMap((mirror) => mirror.tables);
  for (const { name } of await storedTables(db)) {
    const text = `Table "${name}" is not in the definition. It keeps its history and keys`;
    if (!warehouse.tables.some((table) => table.name === name) && !mirrored.includes(name))
      note(advise`${text}; only ${removal('dropTable')} removes it.`);
  }
  for (const { name } of marts) {
    const text = `Mart "${name}" is not in the definition. It stays, and no job refreshes it`;
    if (!warehouse.marts.some((mart) => mart.name === name))
      note(advise`${text}; only ${removal('dropMart')} removes it.`);
  }
  return findLosses(context, tables, marts);
}

function martsWithNewSql(db: Database, { marts }: Warehouse, stored: readonly StoredMart[]): string[] {
  if (db.kind === 'memory') return [];
  const schemas = { psb: db.schema('psb'), apb: db.schema('apb') };
  const getsOtherSql = ({ name, sql }: StoredMart): boolean =>
    marts.some((mart) => mart.name === name && martSql(mart, schemas).replace(/;\s*$/, '') !== sql);
  return withDownstream(stored, getsOtherSql).map(({ name }) => name);
}

async function applyTables({ db, warehouse, options, step }: ApplyContext): Promise<void> {
  const optionsOf = (table: Table): ApplyTableOptions & { calendarZone: string } => ({
    ...options,
    calendarZone: calendarOf(warehouse, table).timeZone,
  });
  const changes: TableChange[] = [];
  for (const table of warehouse.tables) {
    const pending = await pendingChange(db, table, optionsOf(table));
    if (pending) changes.push(pending);
  }
  await transact(db, (tx) => lockForChange(tx, changes));

  // A first load normally builds the table's indexes. Those that a loader could not get are built here.
  const loadsWithoutDdl =
    !warehouse.automaticChanges || [...warehouse.loaders, ...(warehouse.applications ?? [])].length > 0;
  const stored = new Map((await storedTables(db)).map((table) => [table.name, table]));
  async function change(table: Table): Promise<StepResult> {
    const { name } = table;
    const pending = await pendingChange(db, table, optionsOf(table));
    const applied = pending
      ? await applyTable(db, table, optionsOf(table))
      : (stored.get(name) as StoredTable);
    const indexed = loadsWithoutDdl && (await indexTable(db, applied));
    if (!pending && !indexed) return undefined;
    const summary = pending ? describeChange(pending) : `Index table "${name}" ahead of its first load`;
    return { kind: 'table', name, action: stored.has(name) ? 'change' : 'create', summary };
  }
  // A new reference applies the erasure ledger to stored rows, so bound values may be personal data.
  for (const table of warehouse.tables) await step(() => change(table), { showValues: false });
}

/** Properties of a column that a summary names in words of their own, or that RED derives itself. */
const notListedAsSettings = ['name', 'type', 'check', 'formerNames', 'renamedFrom', 'everTracked'];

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
    const changeOfType = canWiden(before.type, column.type, next.key.includes(column.name))
      ? 'widen'
      : 'retype';
    const renamed = before.name !== column.name;
    const settings = differing(before, column, [...notListedAsSettings, ...(renamed ? ['exposeAs'] : [])]);
    return [
      ...(renamed ? [`rename "${before.name}" to "${column.name}"`] : []),
      ...(before.type !== column.type ? [`${changeOfType} "${column.name}" to ${column.type}`] : []),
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
  { db, warehouse, options, step }: ApplyContext,
  before: readonly StoredMart[],
): Promise<void> {
  if (warehouse.marts.length === 0) return;
  await step(async () => {
    const changed = await applyMarts(db, warehouse.marts, options);
    if (changed.length === 0) return undefined;
    const isNew = (name: string): boolean => !before.some((mart) => mart.name === name);
    const summary = changed.map((name) => `${isNew(name) ? 'Create' : 'Change'} mart "${name}"`).join('. ');
    const action = changed.every(isNew) ? 'create' : 'change';
    return { kind: 'mart', name: changed.join(', '), action, summary };
  });
}
