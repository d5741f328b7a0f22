import {
  codecs,
  encodeField,
  nullField,
  type ParseError,
  readValue,
  type ValueFormat,
  withColumnFormat,
} from '@red/core/internal';
import { convertValue } from '../model/table/convert-value.js';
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

const needsCare = /[\0-\r\\]/;

/** True when no text in the record needs an escape or is unfit for Postgres. One test of the record saves one for each field. */
export function isPlainText(record: string): boolean {
  return !needsCare.test(record);
}

interface ColumnRole {
  readonly inKey: boolean;
  /** Its position among the fields, or -1. */
  readonly place: number;
  /** Every record must have it. */
  readonly expected: boolean;
  /** The reason for a failed check is that check's own message, which may quote the value. */
  readonly quotesCheck?: boolean;
  /** The column as it is stored, and the table's zone. An earlier definition may give it another name or type. */
  readonly storedAs?: { readonly column: StoredColumn; readonly timeZone: string };
}

/** Reads one column of a delivery's records. */
export class ColumnReader {
  readonly inKey: boolean;
  readonly place: number;
  private readonly expected: boolean;
  private readonly mayNeedEscapes: boolean;
  private readonly takesAnyText: boolean;
  private readonly quotesCheck: boolean;
  private readonly storedAs: ColumnRole['storedAs'];
  /** Reads the writer's text in the column's present type. */
  private readonly storedFormat: ValueFormat;

  constructor(
    readonly column: StoredColumn,
    { inKey, place, expected, quotesCheck = false, storedAs }: ColumnRole,
    readonly valueFormat: ValueFormat,
    private readonly translate: Translate,
  ) {
    this.inKey = inKey;
    this.place = place;
    this.storedAs = storedAs?.column === column ? undefined : storedAs;
    const format = column.type === 'text' ? this.storedAs?.column.format : undefined;
    this.storedFormat = format ? withColumnFormat(valueFormat, format) : valueFormat;
    this.quotesCheck = quotesCheck;
    this.expected = expected;
    const { type } = storedAs?.column ?? column;
    this.mayNeedEscapes = type === 'text' || type === 'json';
    this.takesAnyText =
      column.type === 'text' &&
      type === 'text' &&
      !inKey &&
      !column.codes &&
      !column.check &&
      !valueFormat.readDeclared;
  }

  /** Gives the encoded field. `isPlain` is the result of `isPlainText` for the record. */
  read(fields: readonly unknown[], isPlain: boolean): string | ParseError {
    const given = this.place < 0 ? undefined : fields[this.place];
    if (isPlain && this.takesAnyText && typeof given === 'string') return given;
    return this.readField(given);
  }

  readField(given: unknown): string | ParseError {
    const { column, storedAs } = this;
    let value = readValue(column.type, given, this.valueFormat);
    if (value === null) return this.readNull(given);
    if (typeof value !== 'string') return value;
    if (this.inKey && !column.nullable && value.trim() === '') return emptyKey;

    if (column.codes) {
      if (value === '') return this.readNull(given);
      value = this.translate(storedAs?.column ?? column, value) ?? null;
      if (value === null)
        return { code: 'UNMATCHED_CODE', reason: `matches no code of the category "${column.codes}"` };
    }
    const failure =
      column.check && failureOf(column.check, codecs[column.type].toValue(value), this.quotesCheck);
    if (failure)
      return { code: 'CHECK_FAILED', reason: this.quotesCheck ? failure : `fails its check (${failure})` };
    if (storedAs) {
      const conversion = { from: column.type, to: storedAs.column.type, timeZone: storedAs.timeZone };
      value = convertValue(value, conversion, this.storedFormat);
      if (typeof value !== 'string') return value ?? this.readNull(given);
    }
    return this.mayNeedEscapes ? encodeField(value) : value;
  }

  private readNull(given: unknown): string | ParseError {
    if (this.inKey && !this.column.nullable) return emptyKey;
    if (!this.expected) return nullField;
    if (given === undefined) return lacking;
    return this.column.required ? isEmpty : nullField;
  }
}

function failureOf(
  check: NonNullable<StoredColumn['check']>,
  value: unknown,
  quotes: boolean,
): string | undefined {
  try {
    const issues = check.safeParse(value).error?.issues;
    return quotes ? issues?.map(({ message, code }) => message || code).join(', ') : issues?.[0]?.code;
  } catch {
    return 'it threw, or is not synchronous';
  }
}
