import { type ByteBlock, copyBytes, indexOfByte, indexOfEither } from '../values/byte-block.js';
import { maxExactDigits, secondsLength, twoDigitsAt } from '../values/canonical.js';
import type { ValueType } from '../values/codecs.js';
import { decodeField } from '../values/fields.js';

// Postgres reads values in their binary form much faster than as text. `fast-paths.test.ts` in historisation compares the two.

/** Writes the encoded field from `start` to `end`, which is not NULL, and gives the position after it. */
export type ValueWriter = (line: ByteBlock, start: number, end: number, view: DataView, to: number) => number;

const [tab, minus, point, backslash] = [0x09, 0x2d, 0x2e, 0x5c] as const;

/** By the letter after a backslash. */
const unescaped = new Uint8Array(0x80).map(
  (_, code) => decodeField(`\\${String.fromCharCode(code)}`)?.charCodeAt(0) ?? 0,
);

function writeText(
  { bytes, view: source }: ByteBlock,
  start: number,
  end: number,
  view: DataView,
  to: number,
): number {
  let position = to;
  for (let at = start; ; ) {
    const mark = indexOfByte(source, backslash, at, end);
    position = copyBytes(source, at, mark, view, position);
    if (mark === end) return position;
    view.setUint8(position++, unescaped[bytes[mark + 1] as number] as number);
    at = mark + 2;
  }
}

function writeHex({ bytes }: ByteBlock, start: number, end: number, view: DataView, to: number): number {
  const digitOf = (byte: number): number => (byte & 15) + 9 * (byte >> 6);
  let position = to;
  for (let at = start; at < end; at += 2) {
    if (bytes[at] === minus) at++;
    view.setUint8(position++, 16 * digitOf(bytes[at] as number) + digitOf(bytes[at + 1] as number));
  }
  return position;
}

function integerOf(bytes: Buffer, start: number, end: number): number {
  const isNegative = bytes[start] === minus;
  let size = 0;
  for (let at = isNegative ? start + 1 : start; at < end; at++)
    size = 10 * size + ((bytes[at] as number) - 0x30);
  return isNegative ? -size : size;
}

export function setBigint(view: DataView, to: number, value: number): void {
  view.setInt32(to, Math.floor(value / 2 ** 32));
  view.setInt32(to + 4, value);
}

/** A header of four numbers, and then digits to the base 10,000, grouped from the decimal point. */
function writeNumeric({ bytes }: ByteBlock, start: number, end: number, view: DataView, to: number): number {
  const first = bytes[start] === minus ? start + 1 : start;
  let mark = first;
  while (mark < end && bytes[mark] !== point) mark++;
  const wholeGroups = (mark - first + 3) >> 2;
  let position = to + 8;
  let group = 0;
  let lacking = mark - first - 4 * (wholeGroups - 1);
  for (let at = first; at < end || lacking < 4; at++) {
    if (at === mark) continue;
    group = 10 * group + (at < end ? (bytes[at] as number) - 0x30 : 0);
    if (--lacking > 0) continue;
    view.setInt16(position, group);
    position += 2;
    group = 0;
    lacking = 4;
  }
  view.setInt16(to, (position - to - 8) >> 1);
  view.setInt16(to + 2, wholeGroups - 1);
  view.setInt16(to + 4, first > start ? 0x4000 : 0);
  view.setInt16(to + 6, Math.max(0, end - mark - 1));
  return position;
}

/** Postgres counts days from 2000-01-01. Here a year begins in March, so that its leap day comes last. */
function daysOf(bytes: Buffer, start: number): number {
  const month = twoDigitsAt(bytes, start + 5);
  const year = 100 * twoDigitsAt(bytes, start) + twoDigitsAt(bytes, start + 2) - (month < 3 ? 1 : 0);
  const leapDays = (year >> 2) - ((year / 100) | 0) + ((year / 400) | 0);
  const beforeMonth = ((153 * ((month + 9) % 12) + 2) / 5) | 0;
  return 365 * year + leapDays + beforeMonth + twoDigitsAt(bytes, start + 8) - 730_426;
}

/** The microseconds since 2000 are too many for a double, so the lowest 16 bits are worked out apart. */
function writeTimestamp(
  { bytes }: ByteBlock,
  start: number,
  end: number,
  view: DataView,
  to: number,
): number {
  const minutes = 60 * twoDigitsAt(bytes, start + 11) + twoDigitsAt(bytes, start + 14);
  const seconds = 86_400 * daysOf(bytes, start) + 60 * minutes + twoDigitsAt(bytes, start + 17);
  let microseconds = 0;
  const decimals = start + secondsLength + 1;
  for (let at = decimals; at < decimals + 6; at++)
    microseconds = 10 * microseconds + (at < end - '+00'.length ? (bytes[at] as number) - 0x30 : 0);
  const low = 1e6 * (seconds & 0xffff) + microseconds;
  const high = 1e6 * Math.floor(seconds / 2 ** 16) + Math.floor(low / 2 ** 16);
  view.setInt32(to, Math.floor(high / 2 ** 16));
  view.setInt32(to + 4, (high << 16) | (low & 0xffff));
  return to + 8;
}

/** No value takes more than this many bytes beyond its text. */
export const maxExtraBytes = 12;

export const valueWriters: Readonly<Record<ValueType, ValueWriter>> = {
  text: writeText,
  numeric: writeNumeric,
  timestamp: writeTimestamp,
  uuid: writeHex,
  geometry: writeHex,
  integer({ bytes }, start, end, view, to) {
    view.setInt32(to, integerOf(bytes, start, end));
    return to + 4;
  },
  bigint({ bytes }, start, end, view, to) {
    if (end - start <= maxExactDigits) setBigint(view, to, integerOf(bytes, start, end));
    else view.setBigInt64(to, BigInt(bytes.toString('latin1', start, end)));
    return to + 8;
  },
  double({ bytes }, start, end, view, to) {
    view.setFloat64(to, Number(bytes.toString('latin1', start, end)));
    return to + 8;
  },
  boolean({ bytes }, start, _end, view, to) {
    view.setUint8(to, bytes[start] === 0x74 ? 1 : 0);
    return to + 1;
  },
  date({ bytes }, start, _end, view, to) {
    view.setInt32(to, daysOf(bytes, start));
    return to + 4;
  },
  json(line, start, end, view, to) {
    // The version of jsonb's format.
    view.setUint8(to, 1);
    return writeText(line, start, end, view, to + 1);
  },
};

/** Writes a line of encoded fields, each with its length before it, and gives the position after them. */
export function writeFields(
  writers: readonly ValueWriter[],
  block: ByteBlock,
  start: number,
  end: number,
  view: DataView,
  to: number,
): number {
  const { bytes, view: source } = block;
  let position = to;
  for (let column = 0, first = start; column < writers.length; column++) {
    const write = writers[column] as ValueWriter;
    let last = indexOfEither(source, tab, backslash, first, end);
    const hasEscape = last < end && bytes[last] === backslash;
    const isNull = hasEscape && bytes[last + 1] === 0x4e;
    if (hasEscape) last = indexOfByte(source, tab, last, end);
    let after = position + 4;
    if (write === writeText && !hasEscape) after = copyBytes(source, first, last, view, after);
    else if (!isNull) after = write(block, first, last, view, after);
    view.setInt32(position, isNull ? -1 : after - position - 4);
    position = after;
    first = last + 1;
  }
  return position;
}
