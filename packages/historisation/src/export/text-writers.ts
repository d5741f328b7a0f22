import type { ValueType } from '@red/core';
import { CsvWriter, codecs, decodeFields, invalidOptions, timestampToIso } from '@red/core/internal';
import type { TableExportOptions } from './export-options.js';
import type { FileColumn, RowWriter } from './row-writer.js';
import type { Append } from './whole-file.js';

type Encode = (stored: string) => string;

const same: Encode = (stored) => stored;
const asBoolean: Encode = (stored) => (stored === 't' ? 'true' : 'false');
const asGeoJson: Encode = (stored) => JSON.stringify(codecs.geometry.toValue(stored));

/** Remembers the last value, because neighbouring versions mostly have the same times. */
function isoEncoder(): Encode {
  let [last, iso] = ['', ''];
  return (stored) => {
    // A mart can have `infinity`, or a year before 1.
    if (stored !== last)
      [last, iso] = [stored, stored[10] === ' ' && stored.endsWith('+00') ? timestampToIso(stored) : stored];
    return iso;
  };
}

/** Each line is `before` and the value for each column, and then `end`. */
function lineWriter(
  append: Append,
  columns: readonly { readonly field: number; readonly before: string; readonly encode: Encode }[],
  nullText: string,
  end: () => string,
): RowWriter['add'] {
  return (lines) => {
    let text = '';
    for (const line of lines) {
      const fields = decodeFields(line);
      for (const { field, before, encode } of columns) {
        const stored = fields[field] as string | null;
        text += before + (stored === null ? nullText : encode(stored));
      }
      text += end();
    }
    append(text);
  };
}

/** The last column of a history in CSV, unless that is exact. It lets an import take the guards off without guessing. */
export const guardColumn = 'csv_guarded';

export function csvWriter(
  append: Append,
  columns: readonly FileColumn[],
  { exact = false, history }: Pick<TableExportOptions, 'exact' | 'history'>,
): RowWriter {
  const marksGuards = Boolean(history) && !exact;
  if (marksGuards && columns.some(({ name }) => name === guardColumn))
    throw invalidOptions(`A history with a column "${guardColumn}" can be written only as exact CSV`);
  const csv = new CsvWriter(exact);
  const asText: Encode = (stored) => csv.field(stored);
  // The other types have no text that needs quotes or a guard.
  const encoderOf = (type: ValueType): Encode => {
    if (type === 'text' || type === 'json') return asText;
    if (type === 'geometry') return (stored) => asText(asGeoJson(stored));
    return type === 'timestamp' ? isoEncoder() : type === 'boolean' ? asBoolean : same;
  };
  append(csv.line([...columns.map(({ name }) => name), ...(marksGuards ? [guardColumn] : [])]));
  const encoded = columns.map(({ field, type }, index) => ({
    field,
    before: index > 0 ? ',' : '',
    encode: encoderOf(type),
  }));
  let counted = csv.guarded;
  function end(): string {
    const isGuarded = csv.guarded > counted;
    counted = csv.guarded;
    return marksGuards ? `,${isGuarded}\r\n` : '\r\n';
  }
  return { add: lineWriter(append, encoded, '', end), finish: async () => ({ guarded: csv.guarded }) };
}

/** As in a read, a JSON string or `null` is given as its text. So is an object that a load would take for an error cell. */
const asJson: Encode = (stored) =>
  stored[0] === '"' || stored === 'null' || stored.includes('"#error"') ? JSON.stringify(stored) : stored;

function jsonEncoderOf(type: ValueType): Encode {
  switch (type) {
    case 'text':
      return (stored) => JSON.stringify(stored);
    case 'integer':
      return same;
    case 'double':
      return (stored) => (Number.isFinite(Number(stored)) ? stored : `"${stored}"`);
    case 'boolean':
      return asBoolean;
    case 'json':
      return asJson;
    case 'geometry':
      return asGeoJson;
    case 'timestamp': {
      const toIso = isoEncoder();
      return (stored) => `"${toIso(stored)}"`;
    }
    default:
      return (stored) => `"${stored}"`;
  }
}

export function jsonLinesWriter(append: Append, columns: readonly FileColumn[]): RowWriter {
  const encoded = columns.map(({ name, field, type }, index) => ({
    field,
    before: `${index > 0 ? ',' : '{'}${JSON.stringify(name)}:`,
    encode: jsonEncoderOf(type),
  }));
  return { add: lineWriter(append, encoded, 'null', () => '}\n'), finish: async () => ({}) };
}
