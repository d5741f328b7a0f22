import {
  codecs,
  encodeField,
  nullField,
  type ParseError,
  readValue,
  type ValueFormat,
} from '@red/core/internal';
import type { StoredColumn } from '../model/table/stored-table.js';

/** Gives the canonical code for a value of this column, if there is one. */
export type Translate = (column: StoredColumn, value: string) => string | undefined;

export const isEmpty: ParseError = { code: 'VALUE_REQUIRED', reason: 'is empty' };
const emptyKey: ParseError = { code: 'EMPTY_KEY', reason: 'is empty, and is part of the key' };
/** It does not advise `optional`, under which a record that lacks the field would wipe out the stored value. */
const lacking: ParseError = {
  code: 'MISSING_FIELD',
  reason: 'is missing; a record states the whole row, so give its value, or null if it has none',
};

const harmful = /[\0-\r\\]/;

/** One look at the record spares one at each text in it. In JSON, harmful characters come with a backslash. */
export function isHarmless(record: string): boolean {
  return !harmful.test(record);
}

/** Reads one column of a delivery's records. */
export class ColumnReader {
  readonly column: StoredColumn;
  readonly inKey: boolean;
  readonly #place: number;
  readonly #expected: boolean;
  readonly #valueFormat: ValueFormat;
  readonly #translate: Translate;
  readonly #mayNeedEscapes: boolean;
  readonly #takesAnyText: boolean;

  /** `place` is its position among the fields, or -1; `expected` says that every record must have it. */
  constructor(
    column: StoredColumn,
    { inKey, place, expected }: { inKey: boolean; place: number; expected: boolean },
    valueFormat: ValueFormat,
    translate: Translate,
  ) {
    this.column = column;
    this.inKey = inKey;
    this.#place = place;
    this.#expected = expected;
    this.#valueFormat = valueFormat;
    this.#translate = translate;
    this.#mayNeedEscapes = column.type === 'text' || column.type === 'json';
    this.#takesAnyText = column.type === 'text' && !inKey && !column.codes && !column.check;
  }

  /** The encoded field. `harmless` says that no text in the record needs an escape or is unfit for Postgres. */
  read(fields: readonly unknown[], harmless: boolean): string | ParseError {
    const given = this.#place < 0 ? undefined : fields[this.#place];
    if (harmless && this.#takesAnyText && typeof given === 'string') return given;

    const { column } = this;
    let value = readValue(column.type, given, this.#valueFormat);
    if (value === null) return this.#readNull(given);
    if (typeof value !== 'string') return value;
    if (this.inKey && !column.nullable && value.trim() === '') return emptyKey;

    if (column.codes) {
      if (value === '') return this.#readNull(given);
      value = this.#translate(column, value) ?? null;
      if (value === null)
        return { code: 'UNMATCHED_CODE', reason: `matches no code of the category "${column.codes}"` };
    }
    const failure = column.check && failureOf(column.check, codecs[column.type].toValue(value));
    if (failure) return { code: 'CHECK_FAILED', reason: `fails its check (${failure})` };
    return this.#mayNeedEscapes ? encodeField(value) : value;
  }

  #readNull(given: unknown): string | ParseError {
    if (this.inKey && !this.column.nullable) return emptyKey;
    if (!this.#expected) return nullField;
    if (given === undefined) return lacking;
    return this.column.required ? isEmpty : nullField;
  }
}

/** The schema's own message, or what it throws, may quote the value. */
function failureOf(check: NonNullable<StoredColumn['check']>, value: unknown): string | undefined {
  try {
    return check.safeParse(value).error?.issues[0]?.code;
  } catch {
    return 'it threw, or is not synchronous';
  }
}
