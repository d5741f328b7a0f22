import type { Extract, Spelling } from '@red/core';
import { sourceError } from '../files/source-error.js';

/** How many records at the top of a file are looked at. */
export const sampleRecords = 1000;

const commaOrMillions = /^[^,]{0,99},\d+(?:e[+-]?\d+)?\D*$|^\D{0,9}[1-9]\d{0,2}\.\d{3}\.\d{3}\D*$/i;
/** A load rejects this in any case. */
const ambiguous = /^\D*[1-9]\d{0,2},\d{3}\D*$/;

export function looksNumeric(text: string): boolean {
  return text.length < 100 && /^[\s(+−\-\p{Sc}]*\d[\d.,'’\s]*(?:e[+-]?\d+)?[\s)%\-\p{Sc}]*$/iu.test(text);
}

/** Whether the value is a number such as `1,5`, `1,234` or `1.234.567`, beside which `1.234` may be a thousand. */
export function suggestsDecimalComma(value: unknown): boolean {
  return typeof value === 'string' && commaOrMillions.test(value) && looksNumeric(value);
}

/**
 * Without a declared decimal mark `1.234` is a fraction, which is wrong in a file that writes `1,5`. Where the first
 * records have such a number, the mark is unknown. One further down comes too late for that, and fails the reading.
 */
export function watchDecimalMark(
  sample: readonly (readonly unknown[])[],
  { header, fields }: Pick<Extract, 'header' | 'fields'>,
  fileName: string | undefined,
): { decimalMark: Spelling['decimalMark']; fields: Extract['fields'] } {
  const columns = [...header.keys()].filter((column) => mayHoldNumbers(sample.map((row) => row[column])));
  if (sample.some((row) => columns.some((column) => suggestsDecimalComma(row[column])))) {
    return { decimalMark: 'unknown', fields };
  }
  return {
    decimalMark: undefined,
    fields(record) {
      const values = fields(record);
      // In a ragged record the values may have shifted, and it is rejected anyway.
      if (values.length !== header.length) return values;
      for (const column of columns) {
        const value = values[column] as string;
        if (!suggestsDecimalComma(value) || ambiguous.test(value)) continue;
        throw sourceError(
          'AMBIGUOUS_VALUE',
          { fileName, column: column + 1 },
          'a decimal comma first appears far down, so a point above it may have separated thousands',
          "Set the decimalMark option to ',' or '.'",
        );
      }
      return values;
    },
  };
}

/** Words such as `n/a` may stand for missing numbers, so only a column of varied words is ruled out. */
function mayHoldNumbers(values: readonly unknown[]): boolean {
  const words = new Set<string>();
  return values.every(
    (value) => typeof value !== 'string' || looksNumeric(value) || words.add(value).size <= 5,
  );
}
