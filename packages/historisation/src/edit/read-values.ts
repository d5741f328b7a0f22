import type { Column } from '@red/core';
import { RedError } from '@red/core';
import { advise, foldName, limits, nullField } from '@red/core/internal';
import type { Translate } from '../delivery/column-reader.js';
import { ColumnReader } from '../delivery/column-reader.js';
import { widthCheck } from '../load/parse/row-width.js';
import { feedColumns } from '../model/table/column-names.js';
import type { RowLayout } from '../model/table/row-layout.js';
import { lackingInReferences } from '../model/table/split-reference.js';
import type { StoredColumn } from '../model/table/stored-table.js';
import type { EditRequest, Values } from './edit-request.js';
import { subjectOf } from './edit-request.js';

/** One entry of `details.fields`. */
interface BadField {
  readonly column: string;
  readonly code: string;
  /** For a failed check, the check's own message. */
  readonly message: string;
}

export interface EditedRow {
  /** The encoded field of each stored column. It is NULL where the edit does not name the column, or the value is bad. */
  readonly fields: readonly string[];
  /** The columns that have a given value, besides the key. */
  readonly named: readonly StoredColumn[];
  readonly badFields: readonly BadField[];
}

/** Reads the values that a caller gave. With `only`, it reads just those columns. */
export function readValues(
  { inWriter: table, table: stored }: RowLayout,
  request: EditRequest,
  translate: Translate,
  only?: (column: StoredColumn) => boolean,
): EditedRow {
  const { kind, values, set = {} } = request;
  const badFields: BadField[] = [];
  const fed = feedColumns(table, request);

  function byColumn(given: Values): Map<Column, unknown> {
    const found = new Map<Column, unknown>();
    for (const [name, value] of Object.entries(given)) {
      const column =
        table.columns.find((each) => each.name === name) ??
        table.columns.find((each) => foldName(each.name) === foldName(name));
      // A row from `read` has NULL in the columns that its domain does not have.
      if (value === undefined || (column && value === null && !fed.includes(column))) continue;
      if (!column || !fed.includes(column)) {
        const message = column
          ? `is not in the domain "${request.domain}"`
          : 'is not declared; check the spelling';
        badFields.push({ column: name, code: 'UNKNOWN_COLUMN', message });
      } else if (found.has(column))
        badFields.push({ column: name, code: 'DUPLICATE_COLUMN', message: 'is given twice' });
      else found.set(column, value);
    }
    return found;
  }

  const [ofRow, ofSet] = [byColumn(values), byColumn(set)];
  const named: StoredColumn[] = [];
  const givenNames: string[] = [];
  const fields = table.columns.map((column, position) => {
    const storedAs = { column: stored.columns[position] as StoredColumn, timeZone: stored.timeZone };
    if (only && !only(storedAs.column)) return nullField;
    const { name } = column;
    const inKey = table.key.includes(name);
    const value = (inKey || kind === 'put' ? ofRow : ofSet).get(column);
    const refuse = (code: string, message: string): string => {
      badFields.push({ column: name, code, message });
      return nullField;
    };
    if (value === undefined) {
      const isNeeded = inKey || (kind === 'put' && fed.includes(column) && !column.optional);
      return isNeeded ? refuse('MISSING_COLUMN', 'is missing') : nullField;
    }
    if (!inKey) {
      named.push(storedAs.column);
      givenNames.push(name);
    }
    const reader = new ColumnReader(
      column,
      { inKey, place: 0, expected: !column.optional, quotesCheck: true, storedAs },
      { timeZone: stored.timeZone },
      translate,
    );
    const field = reader.readField(value);
    if (typeof field !== 'string') return refuse(field.code, field.reason);
    if (inKey && ofSet.has(column) && reader.readField(ofSet.get(column)) !== field)
      refuse(
        'KEY_CHANGED',
        'is part of the key, which cannot change; remove the row, and put it under its new key',
      );
    return field;
  });

  const lacking = kind === 'update' ? lackingInReferences(table, givenNames) : [];
  for (const { column, reason } of lacking)
    badFields.push({ column, code: 'MISSING_COLUMN', message: reason });
  return { fields, named, badFields };
}

export function refuseBadFields(request: EditRequest, fields: readonly BadField[]): void {
  if (fields.length === 0) return;
  const having = (code: string): string[] =>
    fields.filter((field) => field.code === code).map(({ column }) => column);
  const [missing, unknown] = [having('MISSING_COLUMN'), having('UNKNOWN_COLUMN')];
  const invalid = fields.find(({ column }) => !missing.includes(column) && !unknown.includes(column));
  const listed = fields.map(
    ({ column, code, message }) =>
      `column ${JSON.stringify(column)} ${code === 'CHECK_FAILED' ? `fails its check (${message})` : message}`,
  );
  const advice =
    request.kind !== 'put' || missing.length === 0
      ? ''
      : request.isCorrection
        ? advise` A correction states the whole row, so ${{ kind: 'wholeRow' }}.`
        : ' put states the whole row; update changes only some columns.';
  throw new RedError(
    invalid ? 'INVALID_VALUE' : missing.length > 0 ? 'MISSING_COLUMN' : 'UNKNOWN_COLUMN',
    advise`${subjectOf(request)} is refused: ${listed.join('; ')}. History is unchanged.${advice}`,
    {
      details: {
        fields,
        ...(invalid ? { column: invalid.column, code: invalid.code } : { missing, unknown }),
      },
    },
  );
}

/** `rows` are those of the statement and of the versions that it makes. */
export function refuseLargeRows({ table }: RowLayout, request: EditRequest, rows: readonly string[]): void {
  const checkWidth = widthCheck(table);
  for (const row of rows) {
    const isLong = row.length > limits.recordBytes / 3 && Buffer.byteLength(row) > limits.recordBytes;
    const reason = isLong
      ? `has more than ${limits.recordBytes} bytes`
      : checkWidth?.(row.split('\t'))?.reason;
    if (reason)
      throw new RedError(
        isLong ? 'LIMIT_EXCEEDED' : 'INVALID_VALUE',
        `${subjectOf(request)} is refused: its row ${reason}. History is unchanged.`,
      );
  }
}
