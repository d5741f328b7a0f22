import { notADate, parseDay, plainDatePattern } from './dates.js';
import { invalid, type ParseError } from './parse-error.js';
import { instantOfWallClock } from './time-zone.js';
import type { ValueFormat } from './value-format.js';

// A timestamp is kept as Postgres prints it in UTC, `2026-03-01 09:30:00.25+00`. That text sorts by time.

export const notATimestamp = invalid('is not a timestamp');
export const tooFine = invalid('is finer than a microsecond');
const plainUtc = new RegExp(
  `^${plainDatePattern}[T ](?:[01]\\d|2[0-3]):[0-5]\\d:[0-5]\\d(?:\\.\\d{1,6})?(?:Z|\\+00(?::00)?)?$`,
);
const timeOfDay =
  /(?:T|,? +)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?([ap]m)? ?(?:(Z|UTC|GMT)|(?:UTC|GMT)?([+-])(\d\d)(?::?(\d\d))?)?$/i;

export function parseTimestamp(given: string, valueFormat: ValueFormat): string | ParseError {
  const zone = valueFormat.timeZone ?? 'UTC';
  if (plainUtc.test(given)) {
    if (given.length === 20) return stored(given.slice(0, 10), given.slice(11, 19), '');
    const end = given.endsWith('Z') ? given.length - 1 : given.indexOf('+', 19);
    if (end >= 0 || zone === 'UTC') {
      return stored(given.slice(0, 10), given.slice(11, 19), given.slice(20, end < 0 ? undefined : end));
    }
  }
  if (given.length > 100) return notATimestamp;

  // ISO's basic format, as in file names, has no colons.
  const text = given.trim().replace(/T(\d\d)(\d\d)(\d\d)/, 'T$1:$2:$3');
  const time = timeOfDay.exec(text);
  const day = parseDay(text.slice(0, time?.index), valueFormat);
  if (typeof day !== 'string') return day === notADate ? notATimestamp : day;

  const [, hour = '0', minute = '0', second = '0', fraction = '', half, ...zoneParts] = time ?? [];
  const [utc, sign, offsetHour, offsetMinute = '0'] = zoneParts;
  if (/[1-9]/.test(fraction.slice(6))) return tooFine;
  if (Number(hour) > (half ? 12 : 23) || Number(minute) > 59 || Number(second) > 59) return notATimestamp;
  if (Number(offsetHour) > 15 || Number(offsetMinute) > 59) return notATimestamp;

  const hours = half ? (Number(hour) % 12) + (half.toLowerCase() === 'pm' ? 12 : 0) : Number(hour);
  const wallClock = Date.parse(day) + ((hours * 60 + Number(minute)) * 60 + Number(second)) * 1000;
  const offset = sign ? Number(`${sign}1`) * (Number(offsetHour) * 60 + Number(offsetMinute)) * 60_000 : 0;
  const instant = sign || utc ? wallClock - offset : instantOfWallClock(wallClock, zone);
  if (instant === undefined) return invalid(`does not exist in ${zone}, where the clocks skipped it`);

  const iso = new Date(instant).toISOString();
  if (!/^(?!0000)\d{4}-/.test(iso)) return invalid('lies outside the years 1 to 9999');
  return stored(iso.slice(0, 10), iso.slice(11, 19), fraction.slice(0, 6));
}

function stored(day: string, time: string, fraction: string): string {
  const digits = fraction.endsWith('0') ? fraction.replace(/0+$/, '') : fraction;
  return digits === '' ? `${day} ${time}+00` : `${day} ${time}.${digits}+00`;
}

/** ISO 8601 in UTC, with three decimals as from `toISOString()`, or six where they are needed. */
export function timestampToIso(timestamp: string): string {
  const fraction = timestamp.slice(20, -3);
  const decimals = fraction.padEnd(fraction.length > 3 ? 6 : 3, '0');
  // `join` makes one flat string. With `+`, V8 would keep a tree of parts for every row that is read.
  return [timestamp.slice(0, 10), 'T', timestamp.slice(11, 19), '.', decimals, 'Z'].join('');
}

export function timestampOfMilliseconds(milliseconds: number): string {
  const iso = new Date(milliseconds).toISOString();
  return stored(iso.slice(0, 10), iso.slice(11, 19), iso.slice(20, 23));
}

export function millisecondsOfTimestamp(timestamp: string): number {
  return Date.parse(timestampToIso(timestamp));
}
