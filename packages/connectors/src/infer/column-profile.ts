import type { ValueType } from '@red/core';
import { readValue, type ValueFormat } from '@red/core/internal';

/** Leading zeros and a plus belong to codes and phone numbers, and `12E3` is more often a code than a number. */
const codeLike = /^[\s(−-]*0\d|^\s*\+|^\s*\d+e\d+\s*$|^\s*\d{20,}\s*$|^\s*\d+-\s*$/i;
const isWhole = (text: string): boolean => !codeLike.test(text) && !/[.,](?:\d{0,2}|\d{4,})\D*$/.test(text);
/** Without this test, eight digits or a version such as 1.2.30 would count as a date. */
const hasYear = (text: string): boolean => /(?<!\d)\d{4}(?!\d)|\d{8}T/.test(text);

/** The types from narrow to wide. A value fits a type if it passes this test and can be parsed as that type. */
const candidates: readonly (readonly [ValueType, (text: string, given: unknown) => boolean])[] = [
  ['boolean', (text) => /^\s*(?:true|false|yes|no)\s*$/i.test(text)],
  ['integer', isWhole],
  ['bigint', isWhole],
  ['numeric', (text, given) => typeof given !== 'string' || !codeLike.test(text)],
  ['double', (text, given) => typeof given !== 'string' || !codeLike.test(text)],
  ['date', (text, given) => typeof given === 'string' && hasYear(text) && !text.includes(':')],
  ['timestamp', hasYear],
  ['uuid', (text) => text.includes('-')],
  ['text', () => true],
];

/** Finds the narrowest type that all values of one column fit. */
export class ColumnProfile {
  /** The number of records that have the column, even if empty. */
  present: number = 0;
  /** The type that the source declares for it. */
  declared: ValueType | undefined;
  #filled = 0;
  #candidates = candidates;

  add(given: unknown, valueFormat: ValueFormat): void {
    if (given === undefined) return;
    this.present++;
    if (given === null || (typeof given === 'string' && given.trim() === '')) return;
    // Ignore a value that fits no type at all, such as an error cell.
    const fitsText = typeof readValue('text', given, valueFormat) === 'string';
    if (!fitsText && typeof given !== 'number' && typeof readValue('json', given, valueFormat) !== 'string')
      return;
    this.#filled++;
    const text = fitsText || typeof given === 'number' ? String(given) : '';
    this.#candidates = this.#candidates.filter(([type, looksRight]) => {
      if (!looksRight(text, given)) return false;
      const value = readValue(type, given, valueFormat);
      if (typeof value === 'string') return true;
      // An ambiguous value fits, since the load will ask for an option. But `1,234` may be a fraction, so not an integer.
      return value?.code === 'AMBIGUOUS_VALUE' && type !== 'integer' && type !== 'bigint';
    });
  }

  get type(): ValueType {
    const { declared } = this;
    // `infinity`, or a time that is finer than a microsecond, fits only text.
    if (declared === 'date' || declared === 'timestamp')
      return this.#candidates.some(([type]) => type === declared) ? declared : 'text';
    if (declared) return declared;
    return this.#filled === 0 ? 'text' : (this.#candidates[0]?.[0] ?? 'json');
  }
}
