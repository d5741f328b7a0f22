import type { Database, Table } from '@red/core';
import type { NamedMart } from '@red/historisation';
import { usageError } from '../../session/explain-error.js';
import { findRelation, readCatalogue } from '../../session/find-relation.js';
import { findColumn, type HasColumns, readKnownAt } from '../../session/find-table.js';
import type { ReaderFlags } from '../../session/reader-flags.js';
import { type SortKey, splitBounds } from './numbers-in-text.js';
import { readConditions } from './where-conditions.js';

/** The flags with which `red show` and `red export` choose rows. */
export interface ListFlags extends ReaderFlags {
  readonly mart?: boolean;
  readonly on?: string;
  readonly knownAt?: string;
  readonly domain?: string;
  readonly where?: readonly string[];
  readonly columns?: readonly string[];
  readonly orderBy?: readonly string[];
  readonly fused?: boolean;
}

export interface ChosenList extends ReturnType<typeof splitBounds> {
  readonly target: Table | NamedMart;
  /** Unset for a mart. */
  readonly table: Table | undefined;
  readonly shape: HasColumns;
  readonly knownAt: string | undefined;
  readonly columns: string[] | undefined;
  readonly order: SortKey[];
}

export async function readListFlags(db: Database, flags: ListFlags, name: string): Promise<ChosenList> {
  const found = findRelation(await readCatalogue(db), name, Boolean(flags.mart));
  const table = 'table' in found ? found.table : undefined;
  const shape: HasColumns = 'table' in found ? found.table : found.mart;
  if (!table && (flags.on ?? flags.knownAt ?? flags.domain ?? flags.fused) !== undefined)
    throw usageError(
      `Mart "${name}" has only its present rows. Leave out --on, --known-at, --domain and --fused.`,
    );
  return {
    target: table ?? { kind: 'mart', name },
    table,
    shape,
    columns: flags.columns?.map((column) => findColumn(shape, column)),
    ...splitBounds(shape, readConditions(shape, flags.where ?? [])),
    order: (flags.orderBy ?? []).map((term) => ({
      column: findColumn(shape, term.replace(/:(?:asc|desc)$/i, '')),
      descending: /:desc$/i.test(term),
    })),
    knownAt: table && (await readKnownAt(db, table, flags.knownAt)),
  };
}
