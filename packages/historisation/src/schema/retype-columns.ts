import {
  type ColumnFormat,
  type Database,
  RedError,
  type Table,
  type Transaction,
  type ValueType,
} from '@red/core';
import {
  checkInput,
  codecs,
  columnFormatsSchema,
  formatTypeProblem,
  invalidOptions,
  tableProblems,
  withRollback,
} from '@red/core/internal';
import { z } from 'zod';
import { withOwnShape } from '../model/table/evolve-table.js';
import { columnOf } from '../model/table/secured-table.js';
import { type StoredColumn, type StoredTable, tableLock } from '../model/table/stored-table.js';
import { storageOf } from '../store/storage-of.js';
import { installTable } from './install-table.js';
import { withStoredTable } from './with-table-lock.js';

/** The options of `retypeColumns`. */
export interface RetypeOptions {
  /** By column, how its stored values are written. This becomes the column's `format`, so later loads follow it too. */
  readonly formats?: Readonly<Record<string, ColumnFormat>> | undefined;
  /** Reads `007` as 7. Without it, a number with leading zeros does not fit. */
  readonly dropLeadingZeros?: boolean | undefined;
  /** Makes the whole change and rolls it back, so it fails where the real one would. */
  readonly dryRun?: boolean | undefined;
}

/** A column that `retypeColumns` has given another type. */
export interface TypeChange {
  readonly table: string;
  readonly column: string;
  readonly from: ValueType;
  readonly to: ValueType;
}

const typesSchema = z.record(z.string(), z.enum(Object.keys(codecs) as ValueType[]));
const optionsSchema = z.strictObject({
  formats: columnFormatsSchema.default({}),
  dropLeadingZeros: z.boolean().optional(),
  dryRun: z.boolean().optional(),
});

interface NewType {
  readonly type: ValueType;
  readonly format: ColumnFormat | undefined;
}

type NewTypes = ReadonlyMap<string, NewType>;

/**
 * Gives columns of a stored table other types, in all of its history, without a definition in code. The columns of
 * other tables that refer to a retyped key follow. It fails, and changes nothing, unless every stored value fits.
 *
 * @example await retypeColumns(db, 'customer', { id: 'integer', since: 'date' });
 */
export async function retypeColumns(
  db: Database,
  table: Table | string,
  types: Readonly<Record<string, ValueType>>,
  options: RetypeOptions = {},
): Promise<TypeChange[]> {
  const given = Object.entries(checkInput(typesSchema, types, 'The new types'));
  const { formats, dropLeadingZeros, dryRun } = checkInput(
    optionsSchema,
    options,
    'The options of retypeColumns()',
  );
  const formatsByName = new Map(Object.entries(formats));
  const wanted: NewTypes = new Map(
    given.map(([name, type]) => [name, { type, format: formatsByName.get(name) }]),
  );
  const other = [...formatsByName.keys()].find((name) => !wanted.has(name));
  if (other !== undefined)
    throw invalidOptions(`The column ${JSON.stringify(other)} is given a format, but no new type`);

  async function retype(tx: Transaction, previous: StoredTable, newTypes: NewTypes): Promise<TypeChange[]> {
    const next = withTypes(previous, newTypes);
    if (next === previous) return [];
    await installTable(tx, { previous, next, dropLeadingZeros });
    const changes = next.columns.flatMap(({ name: column, type: to }) => {
      const from = columnOf(previous, column).type;
      return from === to ? [] : { table: next.name, column, from, to };
    });
    const { catalog } = storageOf(tx);
    for (const { name, references } of await catalog.definitions()) {
      if (!references.some(({ table }) => table === next.name)) continue;
      await tx.lock(tableLock(name));
      const child = await catalog.definition(name);
      if (child) changes.push(...(await retype(tx, child, new Map(referringTypes(child, next, newTypes)))));
    }
    return changes;
  }

  return withRollback<TypeChange[]>(async (rollBack) => {
    let changes: TypeChange[] = [];
    async function work(tx: Transaction, stored: StoredTable): Promise<void> {
      changes = await retype(tx, stored, wanted);
      if (dryRun) rollBack(changes);
    }
    await withStoredTable(db, table, work, (stored) => withTypes(stored, wanted));
    return changes;
  });
}

/** The columns of `child` that hold a retyped part of the parent's key, each with that part's new type. */
function* referringTypes(
  child: StoredTable,
  parent: StoredTable,
  newTypes: NewTypes,
): Generator<[string, NewType]> {
  for (const { table, columns } of child.references) {
    for (const [part, name] of table === parent.name ? columns.entries() : []) {
      const retyped = newTypes.get(parent.key[part] as string);
      if (retyped) yield [name, retyped];
    }
  }
}

/** Gives the same object if nothing changes. */
function withTypes(previous: StoredTable, given: NewTypes): StoredTable {
  const unknown = [...given.keys()].filter((name) => !columnOf(previous, name));
  if (unknown.length > 0) {
    const message = `Table "${previous.name}" has no column ${JSON.stringify(unknown[0])}. Nothing was changed.`;
    throw new RedError('UNKNOWN_COLUMN', message, { details: { unknown } });
  }
  const newTypes = new Map([...referringTypes(previous, previous, given), ...given]);
  const columns = previous.columns.map((column) => withType(column, newTypes.get(column.name)));
  if (columns.every(({ type }, position) => type === previous.columns[position]?.type)) return previous;
  const next = withOwnShape({ ...previous, columns, version: previous.version + 1 });
  const problems = [...tableProblems(next)];
  if (problems.length === 0) return next;
  throw new RedError(
    'INCOMPATIBLE_CHANGE',
    `Table "${next.name}" cannot take the new types: ${problems.join('; ')}. Nothing was changed.`,
    { details: { problems } },
  );
}

/** Of a format that was meant for the old type, only what means NULL is left. */
function withType(column: StoredColumn, given: NewType | undefined): StoredColumn {
  if (!given || given.type === column.type) return column;
  const { format: old, ...others } = column;
  const kept =
    old && formatTypeProblem(old, given.type) ? old.nullMarker && { nullMarker: old.nullMarker } : old;
  const format = (kept || given.format) && { ...(kept || {}), ...given.format };
  return { ...others, type: given.type, ...(format && { format }) };
}
