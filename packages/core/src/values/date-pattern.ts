import { monthNumber } from './dates.js';
import { serialText, timestampText } from './time-text.js';

/** Gives ISO text for a count of seconds or their thousandths, which has `decimals` digits below a second. */
function epochText(number: string, decimals: number): string {
  const [whole, fraction = ''] = number.split('.');
  const digits = 9 - decimals;
  // A digit beyond the nanoseconds must not vanish: the value is then finer than a microsecond.
  const kept = /[1-9]/.test(fraction.slice(digits))
    ? `${fraction.slice(0, digits - 1)}1`
    : fraction.slice(0, digits);
  return `${timestampText(BigInt(whole + kept.padEnd(digits, '0')), 9)}Z`;
}

/** The formats of dates that are written as numbers. Each turns a plain decimal into ISO text. */
export const countedDates: Readonly<Record<string, (number: string) => string>> = {
  serial: (number) => serialText(Number(number), false),
  serial1904: (number) => serialText(Number(number), true),
  epochSeconds: (number) => epochText(number, 0),
  epochMilliseconds: (number) => epochText(number, 3),
  epochMicroseconds: (number) => epochText(number, 6),
};

/** Such a format gives only the order of day, month and year. Values may have any separator, and a time. */
export const dateOrderPattern = /^(?:(?:D+\W*M+|M+\W*D+)\W*Y{4}|Y{4}\W*M+\W*D+)$/i;

const tokens: readonly (readonly [token: RegExp, part: string, digits?: string])[] = [
  [/^y{4}$/i, 'year', '\\d{4}'],
  [/^yy$/i, 'year', '\\d\\d'],
  [/^M{3,4}$/i, 'month', '[a-z]{3,9}'],
  [/^MM?$/, 'month'],
  [/^dd?$/i, 'day'],
  [/^hh?$/i, 'hour'],
  [/^mm?$/, 'minute'],
  [/^ss?$/, 'second'],
  [/^S+$/, 'fraction', '\\d{1,12}'],
  [/^a$/i, 'half', '[ap]m'],
  [/^Z{1,2}$/, 'zone', 'Z|UTC|GMT|[+-]\\d\\d(?::?\\d\\d)?'],
];

interface Piece {
  readonly text: string;
  /** Unset for literal text. */
  readonly part?: string | undefined;
  readonly digits?: string | undefined;
}

/** Letters are tokens, except `T` and those in square brackets. */
function piecesOf(pattern: string): Piece[] {
  const texts = pattern.match(/\[[^\]]*\]|([a-zA-Z])\1*|./gs) ?? [];
  const hasHours = texts.some((text) => /^hh?$/i.test(text));
  return texts.map((text) => {
    if (!/^[a-zA-SU-Z]/.test(text)) return { text: text.replace(/^\[(.*)\]$/s, '$1') };
    const [, part = 'unknown', digits] = tokens.find(([token]) => token.test(text)) ?? [];
    return { text, part: part === 'minute' && !hasHours ? 'month' : part, digits };
  });
}

export const hasShortYear = (pattern: string): boolean =>
  piecesOf(pattern).some(({ part, text }) => part === 'year' && text.length === 2);

export const hasTimeOfDay = (pattern: string): boolean =>
  piecesOf(pattern).some(({ part }) => part === 'hour');

export function datePatternProblem(pattern: string): string | undefined {
  if (Object.hasOwn(countedDates, pattern) || dateOrderPattern.test(pattern)) return undefined;
  const parts = piecesOf(pattern).flatMap(({ part }) => part ?? []);
  if (parts.includes('unknown') || !parts.includes('year'))
    return `is neither a pattern such as DD.MM.YY or YYYY-MM-DD HH:mm:ss, nor one of ${Object.keys(countedDates).join(', ')}`;
  if (new Set(parts).size < parts.length) return 'has a part twice; MM is the month and mm the minute';
  const needs = {
    day: 'month',
    hour: 'day',
    second: 'minute',
    fraction: 'second',
    half: 'hour',
    zone: 'hour',
  };
  const gap = Object.entries(needs).find(([part, other]) => parts.includes(part) && !parts.includes(other));
  return gap && `lacks the ${gap[1]}`;
}

/**
 * Gives a function that rewrites text of this pattern as ISO text, whether or not that date exists. A missing day or
 * month is the first. If the pattern has no time, one may follow the date.
 */
export function patternReader(pattern: string, firstYear: number = 0): (text: string) => string | undefined {
  const pieces = piecesOf(pattern);
  const isNumber = (piece: Piece | undefined): boolean => !!piece?.part && !piece.digits?.includes('[');
  const source = pieces.map(({ text, part, digits }, at) => {
    if (!part) return text === ' ' ? ' {1,2}' : text.replace(/[^\w\s]/g, '\\$&');
    // Without a separator, `1112026` could be split in two ways.
    const isPacked = isNumber(pieces[at - 1]) || isNumber(pieces[at + 1]);
    return `(?<${part}>${digits ?? (isPacked ? '\\d\\d' : '\\d\\d?')})`;
  });
  const time = hasTimeOfDay(pattern) ? '' : '(?<time>(?:T|,? +)\\d\\d?:.*)?';
  const expression = new RegExp(`^${source.join('')}${time}$`, 'i');

  return (text) => {
    const parts = expression.exec(text)?.groups;
    if (!parts) return undefined;
    const { year = '', month = '1', day = '1', hour, minute = '0', second = '0', fraction = '0' } = parts;
    const fullYear = year.length === 4 ? year : firstYear + ((Number(year) + 10_000 - firstYear) % 100);
    const date = `${String(fullYear).padStart(4, '0')}-${/\d/.test(month) ? month : monthNumber(month)}-${day}`;
    if (hour === undefined) return date + (parts.time ?? '');
    const clock = `${hour}:${minute.padStart(2, '0')}:${second.padStart(2, '0')}.${fraction}`;
    return `${date} ${clock}${parts.half ?? ''}${parts.zone ?? ''}`;
  };
}
