import type { CatalogueType } from '@red/connectors/internal';
import { limits } from '@red/core/internal';
import { parse as parseArray } from 'postgres-array';

/** Turns Postgres's text of a value into what a load reads. Snapshots and changes both use it, so they agree. */
export type Convert = (text: string) => string;

type Nested = string | null | readonly Nested[];

const elementsAsJson: Readonly<Record<string, Convert>> = {
  strings: (text) => JSON.stringify(text),
  numbers: (text) => (/^-?\d/.test(text) ? text : JSON.stringify(text)),
  booleans: (text) => String(text === 't'),
  documents: (text) => text,
};

/** Unset where the text needs no change. */
export function converterOf({ form }: CatalogueType, moneyScale: number): Convert | undefined {
  if (form === undefined) return undefined;
  if (form === 'money') return (text) => moneyAsNumber(text, moneyScale);
  const element = elementsAsJson[form] as Convert;
  const json = (value: Nested): string =>
    value === null ? 'null' : typeof value === 'string' ? element(value) : `[${value.map(json).join(',')}]`;
  return (text) => json(parseArray(text));
}

function moneyAsNumber(text: string, scale: number): string {
  const digits = text.replace(/\D/g, '').padStart(scale + 1, '0');
  const sign = /[-(]/.test(text) ? '-' : '';
  return sign + (scale > 0 ? `${digits.slice(0, -scale)}.${digits.slice(-scale)}` : digits);
}

const tooLargeValue = {
  '#error': 'too large',
  '#reason': `makes its record larger than ${limits.recordBytes / 2 ** 20} MB`,
};

/** Below this many bytes a row fits a record, even if each character needs an escape. */
export const surelyFits: number = limits.recordBytes / 8;

/** A record past the limit would fail its whole load. With its large values marked, it is only rejected. */
export function withinLimit(values: readonly unknown[]): unknown[] {
  const sizes = values.map((value) => (typeof value === 'string' ? JSON.stringify(value).length + 2 : 32));
  // The rest is room for the fields that date and order a change.
  if (sizes.reduce((sum, size) => sum + size, 0) < limits.recordBytes - 65_536) return [...values];
  return values.map((value, place) => ((sizes[place] as number) > 8192 ? tooLargeValue : value));
}

/** A value past the limit may be too long for a string as well. */
export function textIn(bytes: Buffer, start: number, end: number): string | typeof tooLargeValue {
  return end - start > 4 * limits.recordBytes ? tooLargeValue : bytes.toString('utf8', start, end);
}
