import { type Advice, advise, readValue, remedy } from '@red/core/internal';

const yearFirst = String.raw`\d{4}[-_.]\d\d?[-_.]\d\d?`;
/** The lookbehind keeps `03-01_2000` in `2026-03-01_2000` from counting as a date. */
const yearLast = String.raw`(?<!\d{4}[-_.](?:\d\d?[-_.])?)\d\d?[-_.]\d\d?[-_.]\d{4}`;
const day = String.raw`${yearFirst}|${yearLast}|\d{8}`;
const time = String.raw`[T_ -]?(\d\d)[-_.:]?(\d\d)(?:[-_.:]?(\d\d))?(Z?)`;

interface DateInNameOptions {
  readonly dateFormat?: string | undefined;
  /** With `'timestamp'`, a time after the date counts. */
  readonly businessTime: 'date' | 'timestamp';
}

/** The one date in a file's name, in ISO form, or why there is none. */
export function dateInName(
  name: string,
  { dateFormat, businessTime }: DateInNameOptions,
): string | { problem: Advice; hasNone?: boolean } {
  const found = new Set<string>();
  // The lookahead also finds candidates that overlap, as in `v1.2.2026-03-01`.
  for (const match of name.matchAll(new RegExp(String.raw`(?<!\d)(?=(${day})(?:${time})?(?!\d))`, 'g'))) {
    const [, text = '', hour, minute, second = '00', utc] = match;
    const date = readValue('date', text.replaceAll('_', '-'), { dateFormat });
    if (typeof date === 'string' && /^(?:19|2[01])/.test(date)) {
      found.add(businessTime === 'timestamp' && hour ? `${date}T${hour}:${minute}:${second}${utc}` : date);
    } else if (typeof date === 'object' && date?.code === 'AMBIGUOUS_VALUE') {
      const advice = advise`set ${remedy.option('dateFormat')}`;
      return { problem: advise`its date could have the day or the month first; ${advice}` };
    }
  }
  const [date] = found;
  if (date && found.size === 1) return date;
  const dateIt = { kind: 'dateFile' } as const;
  if (date) return { hasNone: false, problem: advise`its name has more than one date; ${dateIt}` };
  return { hasNone: true, problem: advise`its name has no date; ${{ kind: 'excludeFile' }}, or ${dateIt}` };
}
