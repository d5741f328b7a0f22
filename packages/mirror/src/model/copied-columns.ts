import type { ValueType } from '@red/core';
import type { AddedColumn, KnownTable } from './mirror-record.js';
import type { SourceColumn, SourceTable } from './source-table.js';

// A migration often adds a column, copies an old one into it, and then swaps the two. The copy is known by its name,
// such as `card_new`, or by its first values.

/** Shorter values, such as `t` or `0`, are often equal by chance. */
const minLength = 4;
/** Postgres keeps longer values out of line, and leaves them out of the WAL while they do not change. */
const outOfLineLength = 2000;
/** With such a type, `email_verified` or `password_changed_at` says something about a column, and does not copy it. */
const describingTypes: readonly ValueType[] = ['boolean', 'date', 'timestamp'];

/** Notes that a column seems to copy these others, and so also whatever they copy. */
export function withCopy(
  table: KnownTable,
  number: number,
  originals: readonly SourceColumn[],
  isCompared?: true,
): KnownTable {
  const { addedColumns = {}, formerColumnNames } = table;
  const names = originals.flatMap((original) => [
    original.name,
    ...(formerColumnNames[original.number] ?? []),
    ...(addedColumns[original.number]?.copyOf ?? []),
  ]);
  const added: AddedColumn = {
    copyOf: [...new Set([...(addedColumns[number]?.copyOf ?? []), ...names])],
    isCompared: isCompared ?? addedColumns[number]?.isCompared,
  };
  return { ...table, addedColumns: { ...addedColumns, [number]: added } };
}

/** Notes the columns that the table has gained since `before`, each with the older ones whose name it contains. */
export function withAddedColumns(table: KnownTable, before: SourceTable): KnownTable {
  const added = table.source.columns.filter(
    ({ number }) => !before.columns.some((column) => column.number === number),
  );
  return added.reduce(
    (known, column) =>
      withCopy(
        known,
        column.number,
        before.columns.filter((older) => isNamedAfter(column, older)),
      ),
    table,
  );
}

function isNamedAfter(column: SourceColumn, older: SourceColumn): boolean {
  if (column.type !== older.type && describingTypes.includes(column.type)) return false;
  const [own, parts] = [wordsOf(column.name), wordsOf(older.name)];
  return parts.length > 0 && parts.every((word) => own.includes(word));
}

/** `card_v2` and `cardV2` both give `card`, `v` and `2`. */
function wordsOf(name: string): string[] {
  const words = name.match(/\p{Lu}?[\p{Ll}\p{Lo}]+|\p{Lu}+(?!\p{Ll})|\d+/gu) ?? [];
  return words.map((word) => word.toLowerCase());
}

/** Counts how often an added column has the value of each older one. */
export class FirstValues {
  #rows = 0;
  readonly #equal = new Map<number, { column: SourceColumn; rows: number }>();

  constructor(readonly number: number) {}

  /** `tuple` has the values of `columns`, and `undefined` for one that is not in the WAL. */
  add(columns: readonly SourceColumn[], tuple: readonly unknown[]): void {
    const value = tuple[columns.findIndex(({ number }) => number === this.number)];
    if (typeof value !== 'string' || value.length < minLength) return;
    this.#rows++;
    for (const [place, column] of columns.entries()) {
      const isEqual = tuple[place] === undefined ? value.length > outOfLineLength : tuple[place] === value;
      if (isEqual && column.number < this.number)
        this.#equal.set(column.number, { column, rows: (this.#equal.get(column.number)?.rows ?? 0) + 1 });
    }
  }

  /** The columns that it equals in at least half of its rows. Unset while it has had no value to compare. */
  originals(): SourceColumn[] | undefined {
    if (this.#rows === 0) return undefined;
    return [...this.#equal.values()].flatMap(({ column, rows }) => (2 * rows >= this.#rows ? column : []));
  }
}
