import { limits } from '@red/core/internal';
import {
  afterSpaces,
  closingQuote,
  escapedFieldEnd,
  openingQuote,
  type Quoting,
  unescaped,
} from './quoted-field.js';

/** Everything on which the fields of a record depend. */
export interface Dialect extends Quoting {
  readonly nullMarker?: string | undefined;
  /** The file has a space after each delimiter, as in `a, b`. That space is dropped. */
  readonly spaced?: boolean;
  readonly shortRows?: 'pad' | undefined;
  /** The number of named columns. */
  readonly width: number;
  /** The number of unnamed columns after them. */
  readonly padding: number;
}

/** Splits a record whose quotes have been checked. An unquoted field that is empty or the NULL marker is null. */
export function splitRecord(record: string, dialect: Dialect): (string | null)[] {
  const { delimiter, nullMarker, spaced, width, padding } = dialect;
  // A record with more fields is rejected anyway, and millions of delimiters would fill the memory.
  const maxFields = Math.max(limits.columns, width + padding) + 1;
  const fields = new Array<string | null>(Math.min(width, 32));
  let count = 0;
  const separator = delimiter.charCodeAt(0);

  for (let start = 0; start <= record.length && count < maxFields; ) {
    const opening = openingQuote(record, start, dialect);
    let end: number;
    if (opening < 0) {
      if (dialect.escape) end = escapedFieldEnd(record, start, dialect);
      // Fields are short, and for those this loop is faster than indexOf.
      else for (end = start; end < record.length && record.charCodeAt(end) !== separator; ) end++;
      const text = record.slice(spaced && start > 0 && record[start] === ' ' ? start + 1 : start, end);
      fields[count++] =
        text === '' || text === nullMarker ? null : dialect.escape ? unescaped(text, false, dialect) : text;
    } else {
      const closing = closingQuote(record, opening, dialect);
      if (closing < 0) return [...fields.slice(0, count), record.slice(start)];
      fields[count++] = unescaped(record.slice(opening + 1, closing), true, dialect);
      end = afterSpaces(record, closing + 1);
    }
    start = end + 1;
  }

  if (dialect.shortRows) while (count < width) fields[count++] = null;
  if (count < fields.length) fields.length = count;

  // Drop empty fields only under the unnamed columns. Any other extra field can mean that the values have shifted.
  const padded = fields.length > width && fields.length <= width + padding;
  return padded && !fields.slice(width).some((field) => field?.trim()) ? fields.slice(0, width) : fields;
}
