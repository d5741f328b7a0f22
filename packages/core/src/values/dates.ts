import { advise } from '../remedies/advice.js';
import { rejectRemedies } from '../remedies/reject-remedies.js';
import { checkSampledOrder } from './date-order.js';
import { ambiguous, invalid, type ParseError } from './parse-error.js';
import { hasOptions, type ValueFormat } from './value-format.js';

export const notADate = invalid('is not a date');
const otherOrder = invalid(advise`is not a date in ${rejectRemedies.dateFormat}`);
const unclearOrder = ambiguous('could have the day or the month first; write it as YYYY-MM-DD');
const unclearOrderInFile = ambiguous(
  advise`could have the day or the month first; set ${rejectRemedies.dateFormat} to 'DD/MM/YYYY' or 'MM/DD/YYYY'`,
);
const mixedOrders = ambiguous(
  advise`could have the day or the month first, and its column has dates in both orders; fix those, or set ${rejectRemedies.columnDateFormat}`,
);
export const serialNumber = invalid(
  "looks like a spreadsheet's day number; format the column as dates and export again",
);
export const shortYear = ambiguous('has a two-digit year; export it with four digits');

const months = 'january february march april may june july august september october november december'.split(
  ' ',
);

const weekdays = 'sunday monday tuesday wednesday thursday friday saturday'.split(' ');

/** An ISO date that exists in every year. The 29th of February is checked by the slower code. */
export const plainDatePattern =
  '(?!0000)\\d{4}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1\\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)';
const plainDate = new RegExp(`^${plainDatePattern}$`);

/** Reads a calendar day, with no time of day, as `YYYY-MM-DD`. */
export function parseDay(text: string, valueFormat: ValueFormat): string | ParseError {
  if (plainDate.test(text)) return text;
  const { dateFormat, field } = valueFormat;

  const yearFirst = /^(\d{4})([-/.])(\d\d?)\2(\d\d?)$/.exec(text);
  if (yearFirst) return day(yearFirst[1], yearFirst[3], yearFirst[4]);

  const order = dateFormat?.[0]?.toUpperCase();
  if (/^\d{8}$/.test(text)) {
    // This is an ISO date too, unless the declared format is also written without separators.
    return /^[DM]{4}Y/i.test(dateFormat ?? '')
      ? yearLast(text.slice(0, 2), text.slice(2, 4), text.slice(4), order)
      : day(text.slice(0, 4), text.slice(4, 6), text.slice(6));
  }

  const numbers = /^(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)$/.exec(text);
  if (numbers) {
    const [, first = '', separator, second = '', year = ''] = numbers;
    if (field?.isSampled && order !== 'D' && order !== 'M') checkSampledOrder(field.dateOrder, text);
    const date = yearLast(first, second, year, order);
    if (date !== unclearOrder) return date;
    if (field?.dateOrder === 'mixed') return mixedOrders;
    if (field?.dateOrder === 'month') return day(year, first, second);
    // No country writes the month first with dots.
    if (field?.dateOrder === 'day' || separator === '.') return day(year, second, first);
    return hasOptions(valueFormat, 'dateFormat') ? unclearOrderInFile : date;
  }

  const weekday = /^([a-z]{3,9}),? /i.exec(text);
  const dayOfWeek = weekdays.findIndex(
    (name) => weekday && name.startsWith(String(weekday[1]).toLowerCase()),
  );
  const date = namedDay(dayOfWeek < 0 ? text : text.slice(weekday?.[0].length));
  const isOtherDay = dayOfWeek >= 0 && typeof date === 'string' && new Date(date).getUTCDay() !== dayOfWeek;
  return isOtherDay ? invalid('names a day of the week that its date does not have') : date;
}

function namedDay(text: string): string | ParseError {
  const named =
    /^(?<day>\d\d?)(?:\.|st|nd|rd|th)?[- ](?<month>[a-z]{3,9})\.?,?[- ](?<year>\d{4}|\d\d)$/i.exec(text) ??
    /^(?<month>[a-z]{3,9})\.? (?<day>\d\d?)(?:st|nd|rd|th)?,? (?<year>\d{4})$/i.exec(text);
  if (!named?.groups) return /^\d{5}(?:[.,]\d+)?$/.test(text) ? serialNumber : notADate;
  const { year, month = '', day: dayOfMonth } = named.groups;
  return day(year, String(monthNumber(month)), dayOfMonth);
}

/** The number of an English month's name, which may be shortened, or 0. */
export function monthNumber(name: string): number {
  return months.findIndex((month) => month.startsWith(name.toLowerCase())) + 1;
}

function yearLast(first: string, second: string, year: string, order?: string): string | ParseError {
  const dayFirst = day(year, second, first);
  const monthFirst = day(year, first, second);
  if (order === 'D' || order === 'M') {
    const [declared, other] = order === 'D' ? [dayFirst, monthFirst] : [monthFirst, dayFirst];
    return declared === notADate && other !== notADate ? otherOrder : declared;
  }
  if (typeof dayFirst !== 'string') return monthFirst;
  return typeof monthFirst !== 'string' || monthFirst === dayFirst ? dayFirst : unclearOrder;
}

function day(year: string = '', month: string = '', dayOfMonth: string = ''): string | ParseError {
  if (year.length === 2) return shortYear;
  const text = `${year}-${month.padStart(2, '0')}-${dayOfMonth.padStart(2, '0')}`;
  if (plainDate.test(text)) return text;
  // With a time, text that is not ISO is refused instead of being read in some other order.
  const exists = year !== '0000' && new Date(`${text}T00:00Z`).getUTCDate() === Number(dayOfMonth);
  return exists ? text : notADate;
}

const midnight =
  /(?:T|,? )(?:0?0|12(?=[0:.]+ ?am)):00(?::00(?:\.0+)?)?(?: ?am)?(?:Z| UTC|[+-]00(?::?00)?)?$/i;

/** A date may come with a time only if that is midnight: any other would have to be cut off. */
export function parseDate(text: string, valueFormat: ValueFormat): string | ParseError {
  if (plainDate.test(text)) return text;
  const bare = text.trim().replace(midnight, '');
  return bare.includes(':')
    ? invalid('has a time of day, which a date cannot keep')
    : parseDay(bare, valueFormat);
}
