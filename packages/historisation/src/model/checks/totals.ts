import type { TableCheck } from '@red/core';
import { codecs } from '@red/core/internal';

export type TotalCheck = Extract<TableCheck, { kind: 'total' }>;

/** The total of a date, as known before a run and now. Both are decimals. */
export interface Total {
  readonly date: string;
  readonly before: string;
  readonly after: string;
}

/** How a total is outside the check's limits, if it is. It never gives a sum, which can be one row's value. */
export function totalProblem(
  { column, min, max, maxChange }: TotalCheck,
  { before, after }: Total,
): string | undefined {
  const total = column === undefined ? `the number of rows, ${after},` : `the sum of "${column}"`;
  if (min !== undefined && codecs.numeric.compare(after, min) < 0) return `${total} is below ${min}`;
  if (max !== undefined && codecs.numeric.compare(after, max) > 0) return `${total} is above ${max}`;
  if (maxChange === undefined || Number(before) === 0) return undefined;
  const change = Math.abs(Number(sum([after, negated(before)])) / Number(before));
  // The division may be off in its last digit, and a change of just the limit must pass.
  if (Number(change.toPrecision(15)) <= maxChange) return undefined;
  return `${total} changes by more than ${Number((maxChange * 100).toPrecision(15))}%`;
}

export function negated(decimal: string): string {
  return decimal.startsWith('-') ? decimal.slice(1) : `-${decimal}`;
}

/** The exact sum of decimals. */
export function sum(decimals: readonly string[]): string {
  const parts = decimals.map((decimal) => decimal.split('.'));
  const scale = parts.reduce((most, [, fraction = '']) => Math.max(most, fraction.length), 0);
  const total = parts.reduce(
    (sum, [whole, fraction = '']) => sum + BigInt(whole + fraction.padEnd(scale, '0')),
    0n,
  );
  if (scale === 0) return String(total);
  const digits = String(total < 0n ? -total : total).padStart(scale + 1, '0');
  return `${total < 0n ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}
