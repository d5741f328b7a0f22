import { dateText } from '@red/core/internal';

const isoTime = /^(?:(\d{4}-\d\d-\d\d)T|T?)(\d\d:\d\d:\d\d)(\.\d+)?(Z|[+-]\d\d:\d\d)?$/;

/**
 * A cell that Strict OOXML stores as ISO text. Excel writes all digits of the double behind it, as in
 * `09:29:59.99999999999`, so it is rounded to the millisecond like any other date.
 */
export function isoCell(text: string): string {
  const [, day, time, fraction = '0', zone = ''] = isoTime.exec(text) ?? [];
  const milliseconds = Date.parse(`${day ?? '1970-01-01'}T${time}Z`) + Math.round(Number(fraction) * 1000);
  // `Date.parse` moves a day that does not exist into the next month.
  if (Number.isNaN(milliseconds) || (day && dateText(Date.parse(day)).slice(0, 10) !== day)) return text;
  const rounded = dateText(milliseconds).replace(/(?:\.000)?Z$/, '');
  if (!day) return rounded.slice(11) + zone;
  return zone ? rounded + zone : rounded.replace(/T00:00:00$/, '');
}
