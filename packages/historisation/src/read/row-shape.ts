import { type Column, RedError, type Table } from '@red/core';
import { codecs, decodeField, decodeFields, readValue } from '@red/core/internal';
import { convertValue } from '../model/table/convert-value.js';
import type { StoredColumn, StoredTable } from '../model/table/stored-table.js';
import { canWiden, narrowValue, widenValue } from '../model/table/widening.js';

interface Property {
  readonly name: string;
  /** -1 where the column is declared but not stored yet. */
  readonly position: number;
  toValue(stored: string): unknown;
}

/** Turns stored rows into objects for the caller's definition, which may be older or newer than the stored one. */
export class RowShape {
  readonly #declared: Table;
  readonly #stored: StoredTable;
  readonly #properties: readonly Property[];
  /** The properties that are stored, in the order of their fields. */
  readonly #inRowOrder: readonly Property[];
  readonly #key: readonly Property[];
  readonly #blank: Record<string, unknown>;

  /** With `chosen`, its rows have only those columns. */
  constructor(declared: Table, stored: StoredTable, chosen?: readonly string[]) {
    this.#declared = declared;
    this.#stored = stored;
    const added = stored.columns.filter(
      (column) =>
        column.undeclared &&
        !declared.columns.some(({ name, renamedFrom }) => [name, renamedFrom].includes(column.name)),
    );
    const all = [...declared.columns, ...added];
    const shown = chosen?.map((name) => all.find((column) => column.name === name) ?? this.#refuse(name));
    this.#properties = (shown ?? all).map((column) => this.#propertyOf(column));
    this.#key = stored.key.map((name) => {
      const position = stored.columns.findIndex((column) => column.name === name);
      return (
        this.#properties.find((property) => property.position === position) ??
        this.#propertyOf(stored.columns[position] as Column)
      );
    });
    this.#inRowOrder = this.#properties
      .filter(({ position }) => position >= 0)
      .sort((left, right) => left.position - right.position);
    // V8 gives an object from JSON.parse in-object slots for all its properties. That makes it quick to copy for each row.
    this.#blank = JSON.parse(`{${this.#properties.map(({ name }) => `${JSON.stringify(name)}:null`)}}`);
  }

  #propertyOf({ name, type, renamedFrom }: Column): Property {
    const { columns, timeZone } = this.#stored;
    const knows = (later: string): boolean => this.#declared.columns.some((each) => each.name === later);
    // A definition from before a rename means the renamed column, also if a new one has taken its name since.
    const isRenamedSince = ({ name: present, formerNames, retired }: StoredColumn): boolean =>
      !retired &&
      formerNames.includes(name) &&
      ![...formerNames.slice(formerNames.lastIndexOf(name) + 1), present].some(knows);
    const column =
      columns.find(isRenamedSince) ??
      columns.find((each) => each.name === name) ??
      columns.find((each) => each.name === renamedFrom || each.formerNames.includes(name));
    const position = column ? columns.indexOf(column) : -1;
    if (column && canWiden(type, column.type, false)) {
      // An earlier definition gets the type that it knows, wherever the value has one.
      const toValue = (stored: string): unknown => {
        const narrow = narrowValue(stored, column.type, type, timeZone);
        return narrow === undefined ? codecs[column.type].toValue(stored) : codecs[type].toValue(narrow);
      };
      return { name, position, toValue };
    }
    if (!column || column.type === type) return { name, position, toValue: codecs[type].toValue };
    const conversion = { from: column.type, to: type, timeZone };
    const toValue = (stored: string): unknown => {
      const value = convertValue(stored, conversion);
      return typeof value === 'string' ? codecs[type].toValue(value) : codecs[column.type].toValue(stored);
    };
    return { name, position, toValue };
  }

  /** The shape of a read's `columns`, for decoding its rows. */
  only(chosen: readonly string[] | undefined): RowShape {
    return chosen ? new RowShape(this.#declared, this.#stored, [...new Set(chosen)]) : this;
  }

  /** The stored positions of the columns that its rows have. */
  get positions(): number[] {
    return this.#inRowOrder.map(({ position }) => position);
  }

  row(row: string): Record<string, unknown> {
    const values = { ...this.#blank };
    const hasEscapes = row.includes('\\');
    let reached = -1;
    let start = 0;
    let end = -1;
    for (const { name, position, toValue } of this.#inRowOrder) {
      for (; reached < position; reached++) {
        start = end + 1;
        end = row.indexOf('\t', start);
      }
      const text = row.slice(start, end < 0 ? row.length : end);
      const field = hasEscapes ? decodeField(text) : text;
      if (field !== null) values[name] = toValue(field);
    }
    return values;
  }

  /** A row as a read returns it. `bdomain` is a reserved name, so it cannot replace a declared column. */
  shown(row: string, domain: string, withDomain: boolean | undefined): Record<string, unknown> {
    const values = this.row(row);
    if (withDomain) values.bdomain = domain;
    return values;
  }

  key(row: string): Record<string, unknown> {
    const fields = decodeFields(row);
    const value = ({ position, toValue }: Property): unknown =>
      fields[position] === null ? null : toValue(fields[position] as string);
    return Object.fromEntries(this.#key.map((property) => [property.name, value(property)]));
  }

  get keyNames(): string[] {
    return this.#key.map(({ name }) => name);
  }

  /** The stored position of a column that the caller named. */
  positionOf(name: string): number {
    const position =
      [...this.#properties, ...this.#key].find((property) => property.name === name)?.position ?? -1;
    return position >= 0 ? position : this.#refuse(name);
  }

  #refuse(name: string): never {
    const message = `Table "${this.#stored.name}" holds no column ${JSON.stringify(name)}.`;
    throw new RedError('UNKNOWN_COLUMN', message, { details: { unknown: [name] } });
  }

  /** Refuses to sort or compare numbers that are stored as text by now, where 10 is below 9 and 1.5 is not 1.50. */
  requireComparable(name: string, by: 'order' | 'equality'): void {
    const declared = this.#declared.columns.find((column) => column.name === name)?.type;
    const differs =
      declared === 'numeric' || (by === 'order' && (declared === 'integer' || declared === 'bigint'));
    if (!differs || this.#stored.columns[this.positionOf(name)]?.type !== 'text') return;
    throw new RedError(
      'DEFINITION_OUTDATED',
      `Column "${name}" of table "${this.#stored.name}" has become text, and no longer compares as ${declared}. Use the newer definition.`,
    );
  }

  /** The stored text of a value that the caller gave for a column. */
  stored(name: string, value: unknown): string | null {
    const { type } = this.#stored.columns[this.positionOf(name)] as StoredColumn;
    const { timeZone } = this.#stored;
    const declared = this.#declared.columns.find((column) => column.name === name)?.type ?? type;
    const narrow = canWiden(declared, type, false) && readValue(declared, value, { timeZone });
    if (typeof narrow === 'string') return widenValue(narrow, declared, type, timeZone);
    const text = readValue(type, value, { timeZone });
    if (typeof text === 'string' || value === null) return text as string | null;
    throw new RedError('INVALID_VALUE', `The value for column "${name}" ${text?.reason ?? 'is missing'}.`, {
      details: { column: name },
    });
  }
}
