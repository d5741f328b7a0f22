import { type ByteBlock, copyBytes } from './byte-block.js';
import type { ValueType } from './codecs.js';
import type { ValueFormat } from './value-format.js';

// A value is *canonical* if it is written just as it is stored, so that a load can copy its bytes. Each test here says
// only "canonical" or "ask the codec". `test/canonical.test.ts` holds the two together.

const [plus, minus, point, zero, colon, space] = [0x2b, 0x2d, 0x2e, 0x30, 0x3a, 0x20] as const;

/** A double keeps a decimal with this many digits exactly. */
export const maxExactDigits = 15;

/** The position after the digits that begin at `start`. */
function afterDigits(bytes: Uint8Array, start: number, end: number): number {
  let at = start;
  while (at < end && ((bytes[at] as number) ^ 0x30) < 10) at++;
  return at;
}

/** The number that two digits make, or 100 and more for other bytes. */
export function twoDigitsAt(bytes: Uint8Array, at: number): number {
  const ones = (bytes[at + 1] as number) ^ 0x30;
  return ones < 10 ? 10 * ((bytes[at] as number) ^ 0x30) + ones : 100;
}

/** The position after a sign and digits, or -1 if they have a leading zero. */
function afterWholePart(bytes: Uint8Array, start: number, end: number): number {
  const first = bytes[start] === minus ? start + 1 : start;
  const after = afterDigits(bytes, first, end);
  return after === first || (bytes[first] === zero && after > first + 1) ? -1 : after;
}

function isNegativeZero(bytes: Uint8Array, start: number, end: number): boolean {
  if (bytes[start] !== minus) return false;
  let at = start + 1;
  while (at < end && (bytes[at] === zero || bytes[at] === point)) at++;
  return at === end;
}

/** `maxLength` includes the sign. */
function isCanonicalInteger(bytes: Uint8Array, start: number, end: number, maxLength: number): boolean {
  return (
    end - start <= maxLength &&
    afterWholePart(bytes, start, end) === end &&
    !isNegativeZero(bytes, start, end)
  );
}

/** Only for a source whose decimal mark is a point. */
function isCanonicalNumeric(bytes: Uint8Array, start: number, end: number): boolean {
  const mark = afterWholePart(bytes, start, end);
  if (mark < 0 || end - start > 100 || isNegativeZero(bytes, start, end)) return false;
  return (
    mark === end || (bytes[mark] === point && mark + 1 < end && afterDigits(bytes, mark + 1, end) === end)
  );
}

/** A number that JavaScript prints the same way after reading it. */
function isCanonicalDouble(bytes: Uint8Array, start: number, end: number): boolean {
  if (end - start > maxExactDigits || !isCanonicalNumeric(bytes, start, end)) return false;
  const mark = afterWholePart(bytes, start, end);
  if (mark === end) return true;
  // A number with six zeros after the point may be printed with an exponent.
  let zeros = 0;
  while (mark + 1 + zeros < end && bytes[mark + 1 + zeros] === zero) zeros++;
  return bytes[end - 1] !== zero && zeros < 6;
}

const daysOfMonths = [0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];

/** It tests the ten bytes from `start`. */
function startsWithCanonicalDate(bytes: Uint8Array, start: number): boolean {
  const century = twoDigitsAt(bytes, start);
  const year = twoDigitsAt(bytes, start + 2);
  const month = twoDigitsAt(bytes, start + 5);
  const day = twoDigitsAt(bytes, start + 8);
  if (century > 99 || year > 99 || century + year === 0 || month > 12) return false;
  const leapDays = month === 2 && (year || century) % 4 === 0 ? 1 : 0;
  const hasDashes = bytes[start + 4] === minus && bytes[start + 7] === minus;
  return hasDashes && day >= 1 && day <= (daysOfMonths[month] as number) + leapDays;
}

function isCanonicalUuid(bytes: Uint8Array, start: number, end: number): boolean {
  if (end - start !== 36) return false;
  for (let index = 0; index < 36; index++) {
    const byte = bytes[start + index] as number;
    const isDash = index === 8 || index === 13 || index === 18 || index === 23;
    if (isDash ? byte !== minus : (byte ^ 0x30) > 9 && (byte < 0x61 || byte > 0x66)) return false;
  }
  return true;
}

export type CanonicalTest = (bytes: Uint8Array, start: number, end: number) => boolean;

const integerTest: CanonicalTest = (bytes, start, end) => isCanonicalInteger(bytes, start, end, 9);
const bigintTest: CanonicalTest = (bytes, start, end) => isCanonicalInteger(bytes, start, end, 18);
const exactIntegerTest: CanonicalTest = (bytes, start, end) =>
  isCanonicalInteger(bytes, start, end, maxExactDigits);
const dateTest: CanonicalTest = (bytes, start, end) =>
  end - start === 10 && startsWithCanonicalDate(bytes, start);

/** The test for a string in a source with this format, or for a number in JSON. Text and timestamps have none. */
export function canonicalTest(type: ValueType, source: ValueFormat | 'json'): CanonicalTest | undefined {
  const hasPoint = source === 'json' || (source.decimalMark ?? '.') === '.';
  // A number in JSON is read as a double, which has few digits and no trailing zeros.
  const tests: Partial<Record<ValueType, CanonicalTest | false>> = {
    integer: integerTest,
    bigint: source === 'json' ? exactIntegerTest : bigintTest,
    numeric: hasPoint && (source === 'json' ? isCanonicalDouble : isCanonicalNumeric),
    double: hasPoint && isCanonicalDouble,
    date: dateTest,
    uuid: isCanonicalUuid,
  };
  return tests[type] || undefined;
}

/** The length of `2026-03-01 09:30:00`. */
export const secondsLength = 19;

/**
 * For a timestamp in ISO 8601 that ends with `Z`, `+00` or `+00:00`, the position of that zone. Otherwise -1. It may
 * lack a zone if the source `isInUtc`.
 */
export function zoneOfUtcTimestamp(bytes: Uint8Array, start: number, end: number, isInUtc: boolean): number {
  let at = start + secondsLength;
  if (at > end || !startsWithCanonicalDate(bytes, start)) return -1;
  const hasTime =
    (bytes[start + 10] === 0x54 || bytes[start + 10] === space) &&
    twoDigitsAt(bytes, start + 11) < 24 &&
    bytes[start + 13] === colon &&
    twoDigitsAt(bytes, start + 14) < 60 &&
    bytes[start + 16] === colon &&
    twoDigitsAt(bytes, start + 17) < 60;
  if (!hasTime) return -1;
  if (at < end && bytes[at] === point) {
    const after = afterDigits(bytes, at + 1, end);
    if (after === at + 1 || after > at + 7) return -1;
    at = after;
  }
  const length = end - at;
  if (length < 3) return (length === 0 ? isInUtc : length === 1 && bytes[at] === 0x5a) ? at : -1;
  const hasMinutes = length === 6 && bytes[at + 3] === colon && twoDigitsAt(bytes, at + 4) === 0;
  return bytes[at] === plus && twoDigitsAt(bytes, at + 1) === 0 && (length === 3 || hasMinutes) ? at : -1;
}

/** Writes the stored text of such a timestamp, and gives the position after it. */
export function copyUtcTimestamp(
  block: ByteBlock,
  start: number,
  zone: number,
  target: DataView,
  to: number,
): number {
  const mark = start + secondsLength;
  let end = zone;
  while (end > mark && (block.bytes[end - 1] === zero || end === mark + 1)) end--;
  const after = copyBytes(block.view, start, end, target, to);
  target.setUint8(to + 10, space);
  target.setUint8(after, plus);
  target.setUint16(after + 1, 0x3030);
  return after + 3;
}
