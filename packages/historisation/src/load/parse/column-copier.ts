import type { ValueType } from '@red/core';
import {
  copyUtcTimestamp,
  encodeField,
  type FieldFinder,
  type FoundFields,
  fieldKinds,
  isCanonicalDouble,
  isCanonicalInteger,
  isCanonicalNumeric,
  isCanonicalUuid,
  nullField,
  type ParseError,
  startsWithCanonicalDate,
  type ValueFormat,
  valueTypes,
  zoneOfUtcTimestamp,
} from '@red/core/internal';
import type { ByteList } from '../../delivery/byte-list.js';
import type { ColumnReader } from '../../delivery/column-reader.js';
import { FieldStyle } from './field-style.js';

/** What became of a field. One that `fits` is also written as its column's style says. */
export const copied = { not: 0, value: 1, fits: 2 } as const;
type Copied = (typeof copied)[keyof typeof copied];

const [quote, backslash] = [0x22, 0x5c] as const;

/** By byte, the letter that escapes it in an encoded field, or 0. */
const escapes = new Uint8Array(256).map((_, code) => encodeField(String.fromCharCode(code)).charCodeAt(1));

/** Turns one column's field into its encoded field. It copies a canonical value, and asks the column's reader about any other. */
export class ColumnCopier {
  readonly style: FieldStyle = new FieldStyle();
  readonly #reader: ColumnReader;
  readonly #found: FoundFields;
  readonly #type: ValueType | undefined;
  readonly #hasCheck: boolean;
  readonly #hasPoint: boolean;
  readonly #isInUtc: boolean;
  /** By byte, 1 if text with it needs quotes, 2 if it needs other care, and 3 for both. */
  readonly #care = escapes.map((letter) => (letter === 0 ? 0 : 2));

  constructor(reader: ColumnReader, { found, frame }: FieldFinder, { decimalMark, timeZone }: ValueFormat) {
    const { type, codes, check } = reader.column;
    this.#reader = reader;
    this.#found = found;
    // A stored definition's text is another object than the one in this code, which would make the switch slow.
    this.#type = codes ? undefined : valueTypes.find((each) => each === type);
    this.#hasCheck = check !== undefined;
    this.#hasPoint = (decimalMark ?? '.') === '.';
    this.#isInUtc = (timeZone ?? 'UTC') === 'UTC';
    this.#care[0] = 2;
    for (const code of Buffer.from(`"\r\n${frame?.delimiter ?? ''}`)) (this.#care[code] as number) |= 1;
  }

  /** Appends the field of the record that was found last. Gives `not` where the record is to be rejected. */
  copy(bytes: Buffer, row: ByteList): Copied {
    const { place } = this.#reader;
    if (place < 0) {
      row.write(nullField);
      return copied.fits;
    }
    const found = this.#found;
    const kind = found.kinds[place] as number;
    const start = found.starts[place] as number;
    const end = found.ends[place] as number;
    const result =
      kind <= fieldKinds.literal ? this.#copyCanonical(kind, bytes, start, end, row) : copied.not;
    if (result === copied.not) return this.#copyOther(kind, bytes, start, end, row);
    return this.#hasCheck && typeof this.#read(bytes) !== 'string' ? copied.not : result;
  }

  #read(bytes: Buffer): string | ParseError {
    return this.#reader.readField(this.#found.value(this.#reader.place, bytes));
  }

  #copyOther(kind: number, bytes: Buffer, start: number, end: number, row: ByteList): Copied {
    const { style } = this;
    const known = style.spelled(kind, bytes, start, end);
    const field = known ?? this.#read(bytes);
    if (typeof field !== 'string') return copied.not;
    row.write(field);
    const isNull = field === nullField;
    const isSpelled =
      known !== undefined ||
      ((isNull || this.#type === 'boolean') && style.learnSpelling(field, kind, bytes, start, end));
    return isSpelled && (isNull || style.fitsQuotes(kind, false)) ? copied.fits : copied.value;
  }

  #copyCanonical(kind: number, bytes: Buffer, start: number, end: number, row: ByteList): Copied {
    const type = this.#type;
    if (type === 'text')
      return kind === fieldKinds.literal ? copied.not : this.#copyText(kind, bytes, start, end, row);
    let fits = true;
    if (type === 'timestamp') {
      const zone = zoneOfUtcTimestamp(bytes, start, end, this.#isInUtc);
      if (zone < 0) return copied.not;
      row.length = copyUtcTimestamp(bytes, start, zone, row.roomFor(32), row.length);
      fits = this.style.fitsTimestamp(bytes, start, zone, end);
    } else if (this.#isCanonical(kind === fieldKinds.literal, bytes, start, end))
      row.writeBytes(bytes, start, end);
    else return copied.not;
    return fits && this.style.fitsQuotes(kind, false) ? copied.fits : copied.value;
  }

  /** A number in JSON is read as a double, and always has a decimal point. */
  #isCanonical(isJson: boolean, bytes: Buffer, start: number, end: number): boolean {
    switch (this.#type) {
      case 'integer':
        return isCanonicalInteger(bytes, start, end, 9);
      case 'bigint':
        return isCanonicalInteger(bytes, start, end, 18);
      case 'numeric':
        return isJson
          ? isCanonicalDouble(bytes, start, end)
          : this.#hasPoint && isCanonicalNumeric(bytes, start, end);
      case 'double':
        return (isJson || this.#hasPoint) && isCanonicalDouble(bytes, start, end);
      case 'date':
        return end - start === 10 && startsWithCanonicalDate(bytes, start);
      case 'uuid':
        return isCanonicalUuid(bytes, start, end);
      default:
        return false;
    }
  }

  #copyText(kind: number, bytes: Buffer, start: number, end: number, row: ByteList): Copied {
    // Only the reader knows all the characters that leave a key blank.
    if (
      this.#reader.inKey &&
      !(start < end && (bytes[start] as number) > 0x20 && (bytes[start] as number) < 0xc2)
    )
      return copied.not;
    const target = row.roomFor(2 * (end - start));
    const careOf = this.#care;
    let to = row.length;
    let care = start === end ? 1 : 0;
    for (let at = start; at < end; at++) {
      const byte = bytes[at] as number;
      if (careOf[byte] === 0) {
        target[to++] = byte;
        continue;
      }
      if (byte === 0) return copied.not;
      care |= careOf[byte] as number;
      if (byte === quote && kind === fieldKinds.doubled) at++;
      if (escapes[byte] !== 0) target[to++] = backslash;
      target[to++] = escapes[byte] || byte;
    }
    row.length = to;
    return this.style.fitsQuotes(kind, (care & 1) === 1) ? copied.fits : copied.value;
  }
}
