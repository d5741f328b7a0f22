import { RedError } from '../red-error.js';

/**
 * What one date with the year last shows of its column: that the day or the month comes first, or neither.
 * `dots` is neither too, but is written like `03.04.2026`, and no country puts the month first with dots.
 */
export type OrderHint = 'day' | 'month' | 'dots' | 'neither';

/** What all dates of a column show. `mixed` means that some have the day first and some the month. */
export type DateOrder = OrderHint | 'mixed';

const yearLast = /^\s*(\d\d?)([-/.]) ?(\d\d?)\2 ?\d{4}(?:$|[T ,])/;

export function orderHintOf(value: unknown): OrderHint | undefined {
  const [, one, separator, two] = (typeof value === 'string' && yearLast.exec(value)) || [];
  const [first, second] = [Number(one), Number(two)];
  if (!(Math.min(first, second) >= 1 && Math.min(first, second) <= 12) || Math.max(first, second) > 31)
    return undefined;
  if (first > 12 || second > 12) return first > 12 ? 'day' : 'month';
  if (first === second) return undefined;
  return separator === '.' ? 'dots' : 'neither';
}

/** The order of a column after one more of its values. */
export function withHint(order: DateOrder | undefined, hint: OrderHint | undefined): DateOrder | undefined {
  if (!hint || hint === order || order === 'mixed') return order;
  const isSettled = order === 'day' || order === 'month';
  if (hint === 'day' || hint === 'month') return isSettled ? 'mixed' : hint;
  return isSettled || order === 'neither' ? order : hint;
}

/** For the order of a column's first records, the hints after which only all records can tell how to read its dates. */
const unsettling: Readonly<Record<DateOrder | 'none', readonly OrderHint[]>> = {
  none: ['dots', 'neither'],
  dots: ['month', 'neither'],
  neither: ['day', 'month', 'dots', 'neither'],
  day: ['month'],
  month: ['day'],
  mixed: [],
};

/** Throws if a value calls a sampled order into question. The load then looks at all its dates, and starts again. */
export function checkSampledOrder(order: DateOrder | undefined, value: string): void {
  if (!unsettling[order ?? 'none'].includes(orderHintOf(value) as OrderHint)) return;
  throw new RedError('AMBIGUOUS_VALUE', 'The order of day and month is not settled. Nothing was loaded.', {
    details: { unsettledDateOrder: true },
  });
}

export function isUnsettledDateOrder(error: unknown): boolean {
  return error instanceof RedError && error.details.unsettledDateOrder === true;
}
