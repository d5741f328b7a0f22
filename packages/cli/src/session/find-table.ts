import { type Column, type Database, RedError, type Table } from '@red/core';
import { foldName } from '@red/core/internal';
import { provenance, type StoredTable, storedTables } from '@red/historisation';
import { describeNames } from '../output/describe-values.js';
import { usageError } from './explain-error.js';
import type { Session } from './session.js';

export function tableNotFound(name: string, tables: readonly Table[], advice: string = ''): RedError {
  const names = describeNames(tables.map((each) => each.name));
  const known = tables.length > 0 ? `Its tables are: ${names}` : 'It has none yet';
  const message = `The warehouse has no table ${JSON.stringify(name)}. ${known}.${advice}`;
  return new RedError('TABLE_NOT_FOUND', message);
}

/** Throws for an unknown table. The libraries would read it as empty, which would hide a typing error. */
export async function findTable(db: Database, name: string): Promise<StoredTable> {
  const tables = await storedTables(db);
  const table = tables.find((each) => each.name === name);
  if (!table) throw tableNotFound(name, tables);
  return table;
}

/** A table or a mart. */
export interface HasColumns {
  readonly name: string;
  readonly columns: readonly (Pick<Column, 'name' | 'type'> & Partial<Pick<Column, 'from'>>)[];
}

/** Finds a column by its name, or by any name that a file's header may have for it. */
export function columnNamed({ columns }: HasColumns, given: string): string | undefined {
  const column =
    columns.find(({ name }) => name === given) ??
    columns.find(({ name, from = [] }) => [name, ...from].map(foldName).includes(foldName(given)));
  return column?.name;
}

export function findColumn(table: HasColumns, given: string): string {
  const column = columnNamed(table, given);
  if (column !== undefined) return column;
  const names = describeNames(table.columns.map(({ name }) => name));
  throw usageError(
    `Table "${table.name}" has no column ${JSON.stringify(given)}. Its columns are: ${names}.`,
  );
}

export function readKey(
  { name, key }: Pick<Table, 'name' | 'key'>,
  values: readonly string[],
  nullMarker: string | undefined,
): Record<string, string | null> {
  if (values.length !== key.length) {
    throw usageError(
      `Give one value for each part of the key of table "${name}", in this order: ${key.join(', ')}.`,
    );
  }
  return Object.fromEntries(values.map((value, part) => [key[part], value === nullMarker ? null : value]));
}

/** The value of `--known-at`: an instant, or `run:7` for the technical time of that run. */
export async function readKnownAt(
  db: Database,
  table: Table,
  given: string | undefined,
): Promise<string | undefined> {
  const run = /^run:(\d+)$/.exec(given ?? '')?.[1];
  return run === undefined ? given : (await provenance(db, table, Number(run))).knownAt;
}

/** Prefers the configured table to the stored one, because a stored definition has no `check` functions. */
export async function findTableToChange(session: Session, db: Database, name: string): Promise<Table> {
  const stored = await findTable(db, name);
  return (await session.warehouse())?.tables.find((each) => each.name === name) ?? stored;
}
