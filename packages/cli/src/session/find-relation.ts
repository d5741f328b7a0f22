import { type Database, RedError } from '@red/core';
import { type StoredTable, storedTables } from '@red/historisation';
import { type StoredMart, storedMarts } from '@red/historisation/internal';
import { describeNames } from '../output/describe-values.js';
import { tableNotFound } from './find-table.js';

/** All that a warehouse has. Each mart comes after those that it reads. */
export interface Catalogue {
  readonly tables: readonly StoredTable[];
  readonly marts: readonly StoredMart[];
}

export type Relation = { readonly table: StoredTable } | { readonly mart: StoredMart };

export async function readCatalogue(db: Database): Promise<Catalogue> {
  const tables = await storedTables(db);
  return { tables, marts: db.kind === 'memory' ? [] : await db.transaction(storedMarts) };
}

/** The table of this name, or else the mart. */
export function findRelation({ tables, marts }: Catalogue, name: string, onlyMarts: boolean): Relation {
  const table = tables.find((each) => each.name === name);
  if (table && !onlyMarts) return { table };
  const mart = marts.find((each) => each.name === name);
  if (mart) return { mart };
  const known = marts.length > 0 ? ` Its marts are: ${describeNames(marts.map((each) => each.name))}.` : '';
  if (!onlyMarts) throw tableNotFound(name, tables, known);
  throw new RedError('MART_NOT_FOUND', `The warehouse has no mart ${JSON.stringify(name)}.${known}`);
}
