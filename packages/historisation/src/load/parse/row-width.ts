import type { Column, Table, ValueType } from '@red/core';
import { decodeField, limits, nullField, type ParseError } from '@red/core/internal';
import { bytesAt, indexedPositions, tooLongForIndex } from '../../model/table/declared-indexes.js';

// Postgres must fit a row in one page. It moves long values out of the row (TOAST), but never short ones.

const pointerBytes = 18;
const maxInPlace = 24;
const fixedSizes: Partial<Record<ValueType, readonly [bytes: number, alignment: number]>> = {
  boolean: [1, 1],
  integer: [4, 4],
  date: [4, 4],
  bigint: [8, 8],
  double: [8, 8],
  timestamp: [8, 8],
  uuid: [16, 1],
};

const tooWide: ParseError = {
  code: 'ROW_TOO_WIDE',
  reason: `has so many values that they take over ${limits.rowBytes} bytes of a page; split the table, or gather columns in a json one`,
};

type WidthCheck = (fields: readonly string[]) => ParseError | undefined;

/** Gives a check that a record's encoded fields fit in a page and in the table's indexes, or nothing if all do. */
export function widthCheck(table: Table): WidthCheck | undefined {
  const [inPage, inIndexes] = [pageCheck(table.columns), indexCheck(table)];
  return inPage && inIndexes ? (fields) => inPage(fields) ?? inIndexes(fields) : (inPage ?? inIndexes);
}

/** A row of up to so many bytes passes `widthCheck`, whatever its values. An index can have a column twice. */
export function safeRowBytes(table: Table): number {
  if (pageCheck(table.columns)) return 0;
  return indexCheck(table) ? limits.indexBytes / 2 : Number.POSITIVE_INFINITY;
}

function indexCheck(table: Table): WidthCheck | undefined {
  const indexes = indexedPositions(table);
  if (indexes.length === 0) return undefined;
  return (fields) => {
    const positions = indexes.find((each) => bytesAt(each, fields) > limits.indexBytes);
    return positions && { code: 'ROW_TOO_WIDE', reason: `has ${tooLongForIndex(table, positions)}` };
  };
}

function pageCheck(columns: readonly Column[]): WidthCheck | undefined {
  if (columns.length * maxInPlace <= limits.rowBytes) return undefined;
  return (fields) => {
    let width = 0;
    for (const [position, { type }] of columns.entries()) {
      const field = fields[position] as string;
      if (field === nullField) continue;
      const [bytes, alignment] = fixedSizes[type] ?? [variableSize(type, field), 1];
      width = Math.ceil(width / alignment) * alignment + bytes;
    }
    return width > limits.rowBytes ? tooWide : undefined;
  };
}

function variableSize(type: ValueType, field: string): number {
  if (type !== 'text' && type !== 'numeric') return maxInPlace;
  const bytes = type === 'text' ? 1 + Buffer.byteLength(decodeField(field) as string) : numericSize(field);
  return bytes > maxInPlace ? pointerBytes : bytes;
}

/** A header, and two bytes for each four digits on either side of the point. */
function numericSize(field: string): number {
  const [whole = '', fraction = ''] = field.replace('-', '').split('.');
  return 3 + 2 * (Math.ceil(whole.length / 4) + Math.ceil(fraction.length / 4));
}
