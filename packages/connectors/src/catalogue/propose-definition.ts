import type { ColumnDefinition, Reference, TableDefinition, ValueType } from '@red/core';
import { foldName } from '@red/core/internal';
import type { CatalogueColumn, ForeignKey } from './catalogue-table.js';
import type { DescribedTable } from './described-source.js';
import { usableColumnName, usableTableName } from './names.js';

/** A foreign key's parent, as RED has it. */
interface Parent {
  readonly name: string;
  readonly keyTypes: readonly ValueType[];
}

const numbers: readonly ValueType[] = ['integer', 'bigint', 'numeric'];

/** A key cannot have every type. Such a column is kept as its text. */
export function typeInKey(type: ValueType): ValueType {
  return ['json', 'double', 'geometry'].includes(type) ? 'text' : type;
}

/** RED's name for each column, by its number. Of two names that differ only in case, the first stays. */
export function columnNames(
  columns: readonly Pick<CatalogueColumn, 'name' | 'number'>[],
): Map<number, string> {
  const seen = new Set<string>();
  return new Map(
    columns.map(({ name, number }) => {
      const isTaken = seen.size === seen.add(foldName(name)).size;
      return [number, usableColumnName(name, number, isTaken)];
    }),
  );
}

/** The foreign keys that RED can follow: it has all their columns, in the types of the parent's key. */
export function referencesOf<Key extends Pick<ForeignKey, 'name' | 'columns'>>(
  foreignKeys: readonly Key[],
  columnOf: (number: number) => { readonly name: string; readonly type: ValueType } | undefined,
  parentOf: (foreignKey: Key) => Parent | undefined,
): Reference[] {
  const kindOf = (type: ValueType | undefined): unknown =>
    numbers.includes(type as ValueType) ? 'number' : type;
  const references = new Map<string, Reference>();
  for (const foreignKey of foreignKeys) {
    const parent = parentOf(foreignKey);
    const held = foreignKey.columns.map(columnOf);
    if (!parent?.keyTypes.every((type, place) => kindOf(type) === kindOf(held[place]?.type))) continue;
    const columns = held.map((column) => column?.name as string);
    const name = columns.length === 1 ? (columns[0] as string) : foreignKey.name;
    if (!references.has(name)) references.set(name, { name, table: parent.name, columns });
  }
  return [...references.values()];
}

/** Writes references as a definition has them: on the column if there is one, and otherwise on the table. */
export function withReferences(
  definition: TableDefinition,
  references: readonly Reference[],
): TableDefinition {
  const onTable = references.filter(({ name, columns }) => columns.length > 1 || columns[0] !== name);
  const columns = Object.entries(definition.columns).map(([name, given]) => {
    const reference = references.find((each) => each.name === name && !onTable.includes(each));
    const column: ColumnDefinition = typeof given === 'string' ? { type: given } : given;
    return [name, reference ? { ...column, references: reference.table } : given];
  });
  return {
    ...definition,
    columns: Object.fromEntries(columns),
    ...(onTable.length > 0 && {
      references: Object.fromEntries(onTable.map(({ name, table, columns }) => [name, { table, columns }])),
    }),
  };
}

/** The definition that a table's catalogue entry gives. `key` has the numbers of its columns. */
export function proposeDefinition(
  table: DescribedTable,
  key: readonly number[],
  name?: string,
): TableDefinition {
  const names = columnNames(table.columns);
  const ownName = name ?? usableTableName(table.name);
  const columns = new Map(
    table.columns.map(({ number, name: from, type }) => [
      number,
      { name: names.get(number) as string, from, type: key.includes(number) ? typeInKey(type) : type },
    ]),
  );
  const hasOwnKey = key.join() === table.primaryKey.join();
  const definition = {
    name: ownName,
    key: key.map((number) => names.get(number) as string),
    ...(hasOwnKey && table.keyIgnoresCase && { keyIgnoresCase: true }),
    columns: Object.fromEntries(
      [...columns.values()].map(({ name, from, type }) => [name, name === from ? type : { type, from }]),
    ),
  };
  const parentOf = ({
    isToItself,
    parentName,
    parentTypes,
  }: DescribedTable['foreignKeys'][number]): Parent | undefined => {
    const keyTypes = parentTypes.map(typeInKey);
    if (!isToItself) return { name: usableTableName(parentName), keyTypes };
    return hasOwnKey ? { name: ownName, keyTypes } : undefined;
  };
  return withReferences(
    definition,
    referencesOf(table.foreignKeys, (number) => columns.get(number), parentOf),
  );
}
