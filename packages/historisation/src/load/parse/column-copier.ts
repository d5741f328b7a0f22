import {
  type ByteBlock,
  type CanonicalTest,
  canonicalTest,
  copyUntilSpecial,
  copyUtcTimestamp,
  encodeField,
  type FieldFinder,
  type FoundFields,
  fieldKinds,
  nullField,
  type ParseError,
  zoneOfUtcTimestamp,
} from '@red/core/internal';
import type { ByteList } from '../../delivery/byte-list.js';
import type { ColumnReader } from '../../delivery/column-reader.js';
import { FieldStyle } from './field-style.js';

/** What became of a field. One that `fits` is also written as its column's style says. */
export const copied = { not: 0, value: 1, fits: 2 } as const;
export type Copied = (typeof copied)[keyof typeof copied];

const [lineFeed, carriageReturn, quote, backslash] = [0x0a, 0x0d, 0x22, 0x5c] as const;

/** By byte, the letter that escapes it in an encoded field, or 0. */
const escapes = new Uint8Array(0x80).map((_, code) => encodeField(String.fromCharCode(code)).charCodeAt(1));

/** A key that starts with such a character is not blank. Only the column's reader knows about the others. */
export function isVisibleAscii(byte: number): boolean {
  return byte > 0x20 && byte < 0x80;
}

/** Turns one column's field into its encoded field. It asks the column's reader about a value that it cannot copy. */
export class ColumnCopier {
  readonly style: FieldStyle = new FieldStyle();
  readonly place: number;
  readonly inKey: boolean;
  readonly delimiter: number;
  /**
   * Once known, the kind of field that fits the style and needs no more than a test: `isCanonical` or, if that is
   * unset, that it is text without a special character.
   */
  usualKind: number = -1;
  isCanonical: CanonicalTest | undefined;
  private readonly found: FoundFields;
  private readonly isText: boolean;
  private readonly isTimestamp: boolean;
  private readonly isInUtc: boolean;
  private readonly stringTest: CanonicalTest | undefined;
  private readonly literalTest: CanonicalTest | undefined;
  /** A file names the same days again and again, and the codec is slow for any format but ISO. */
  private readonly dates: Map<unknown, string> | undefined;

  constructor(
    private readonly reader: ColumnReader,
    { found, frame }: FieldFinder,
    private readonly maxDates: number,
  ) {
    const { valueFormat } = reader;
    const { type } = reader.column;
    const isAsWritten = !reader.column.codes && !valueFormat.readDeclared;
    this.place = reader.place;
    this.inKey = reader.inKey;
    this.delimiter = frame?.delimiter.charCodeAt(0) ?? quote;
    this.found = found;
    this.dates = type === 'date' ? new Map() : undefined;
    this.isText = isAsWritten && type === 'text';
    this.isTimestamp = isAsWritten && type === 'timestamp';
    this.isInUtc = (valueFormat.timeZone ?? 'UTC') === 'UTC';
    this.stringTest = isAsWritten ? canonicalTest(type, valueFormat) : undefined;
    this.literalTest = isAsWritten ? canonicalTest(type, 'json') : undefined;
  }

  /** Appends the field of the record that was found last. Gives `not` where the record is to be rejected. */
  copy(source: ByteBlock, row: ByteList): Copied {
    const { place, found } = this;
    if (place < 0) {
      row.write(nullField);
      return copied.fits;
    }
    const kind = found.kinds[place] as number;
    const start = found.starts[place] as number;
    const end = found.ends[place] as number;
    const isString = kind < fieldKinds.literal;
    const test = isString ? this.stringTest : kind === fieldKinds.literal ? this.literalTest : undefined;
    let result: Copied = copied.not;
    if (test?.(source.bytes, start, end)) {
      row.writeBytes(source, start, end);
      result = this.learnKind(kind, test);
    } else if (isString && this.isText) result = this.copyText(kind, source, start, end, row);
    else if (isString && this.isTimestamp) result = this.copyTimestamp(kind, source, start, end, row);

    if (result === copied.not) return this.copyOther(kind, source.bytes, start, end, row);
    return this.reader.column.check && typeof this.read(source.bytes) !== 'string' ? copied.not : result;
  }

  private read(bytes: Buffer): string | ParseError {
    const { dates } = this;
    const given = this.found.value(this.place, bytes);
    const known = dates?.get(given);
    if (known !== undefined) return known;
    const field = this.reader.readField(given);
    if (dates && dates.size < this.maxDates && typeof field === 'string' && String(given).length < 40)
      dates.set(given, field);
    return field;
  }

  /** For a field that needs no quotes. */
  private learnKind(kind: number, test: CanonicalTest | undefined): Copied {
    if (!this.style.fitsQuotes(kind, false)) return copied.value;
    if (!this.reader.column.check) {
      this.usualKind = kind;
      this.isCanonical = test;
    }
    return copied.fits;
  }

  private copyOther(kind: number, bytes: Buffer, start: number, end: number, row: ByteList): Copied {
    const { style } = this;
    const known = style.spelled(kind, bytes, start, end);
    const field = known ?? this.read(bytes);
    if (typeof field !== 'string') return copied.not;
    row.write(field);
    const isNull = field === nullField;
    const isSpelled =
      known !== undefined ||
      ((isNull || this.reader.column.type === 'boolean') &&
        style.learnSpelling(field, kind, bytes, start, end));
    return isSpelled && (isNull || style.fitsQuotes(kind, false)) ? copied.fits : copied.value;
  }

  private copyTimestamp(kind: number, source: ByteBlock, start: number, end: number, row: ByteList): Copied {
    const zone = zoneOfUtcTimestamp(source.bytes, start, end, this.isInUtc);
    if (zone < 0) return copied.not;
    row.length = copyUtcTimestamp(source, start, zone, row.viewFor(32), row.length);
    const fits =
      this.style.fitsTimestamp(source.bytes, start, zone, end) && this.style.fitsQuotes(kind, false);
    return fits ? copied.fits : copied.value;
  }

  private copyText(
    kind: number,
    { bytes, view }: ByteBlock,
    start: number,
    end: number,
    row: ByteList,
  ): Copied {
    if (this.inKey && !(start < end && isVisibleAscii(bytes[start] as number))) return copied.not;
    const { delimiter } = this;
    const target = row.viewFor(2 * (end - start));
    let to = row.length;
    let needsQuotes = start === end;
    for (let at = start; at < end; at++) {
      const special = copyUntilSpecial(view, delimiter, at, end, target, to);
      to += special - at;
      if (special === end) break;
      const byte = bytes[special] as number;
      if (byte === 0) return copied.not;
      needsQuotes ||= byte === quote || byte === delimiter || byte === lineFeed || byte === carriageReturn;
      if (escapes[byte] !== 0) target.setUint8(to++, backslash);
      target.setUint8(to++, escapes[byte] || byte);
      at = byte === quote && kind === fieldKinds.doubled ? special + 1 : special;
    }
    row.length = to;
    if (!needsQuotes) return this.learnKind(kind, undefined);
    return this.style.fitsQuotes(kind, true) ? copied.fits : copied.value;
  }
}
