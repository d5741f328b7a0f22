import type { ValueType } from '@red/core';
import { codecs, type ParseError, readValue, type ValueFormat } from '@red/core/internal';
import { canWiden, narrowValue, widenValue } from './widening.js';

/** A column's change of type. */
export interface Conversion {
  readonly from: ValueType;
  readonly to: ValueType;
  readonly timeZone: string;
  /** Reads `007` as 7. */
  readonly dropLeadingZeros?: boolean | undefined;
}

const notConverted = (reason: string): ParseError => ({ code: 'INVALID_VALUE', reason });
export const losesZeros: ParseError = notConverted('would lose its leading zeros');
const isRounded = notConverted('would be rounded');
const hasTimeOfDay = notConverted('has a time of day');

const numberTypes: readonly ValueType[] = ['integer', 'bigint', 'numeric', 'double'];
const plainNumbers: ValueFormat = { decimalMark: '.' };
/** A zero that starts a number, as in `007` or `-01.5`. */
const leadingZero = /^[^\d.,]*0\d/;

export function isNumberType(type: ValueType): boolean {
  return numberTypes.includes(type);
}

/** A stored value as a text column would hold it, had it come as the value that `read` gives. */
function valueAsText(type: ValueType, stored: string): string {
  if (type === 'json') return codecs.json.identity?.(stored) as string;
  const value = codecs[type].toValue(stored);
  return type === 'geometry' ? JSON.stringify(value) : String(value);
}

/**
 * Gives a stored value in another type, as a load would read it, or the reason why it does not fit. It does not fit
 * where more than its way of writing would be lost. `valueFormat` says how a text is written. Blank text becomes NULL.
 */
export function convertValue(
  stored: string,
  { from, to, timeZone, dropLeadingZeros }: Conversion,
  valueFormat: ValueFormat = { timeZone },
): string | null | ParseError {
  if (from === to || canWiden(from, to, false)) return widenValue(stored, from, to, timeZone);
  if (from === 'timestamp' && to === 'date') return narrowValue(stored, from, to, timeZone) ?? hasTimeOfDay;
  const text = from === 'text' ? stored : valueAsText(from, stored);
  const format = from !== 'text' && isNumberType(to) ? plainNumbers : valueFormat;
  const value = readValue(to, text, format);
  if (typeof value !== 'string' || !isNumberType(to)) return value;
  if (!dropLeadingZeros && leadingZero.test(text)) return losesZeros;
  return to === 'double' && value !== text && isRoundedTo(value, text, format) ? isRounded : value;
}

function isRoundedTo(double: string, text: string, valueFormat: ValueFormat): boolean {
  const [given, kept] = [readValue('numeric', text, valueFormat), readValue('numeric', double, plainNumbers)];
  return typeof given === 'string' && typeof kept === 'string' && codecs.numeric.compare(given, kept) !== 0;
}

/** The converted value, if no other stored value is converted to an equal one: `7` does for integer, and `+7` does not. */
export function convertExactly(
  stored: string,
  conversion: Conversion,
  valueFormat?: ValueFormat,
): string | undefined {
  const { from, to, timeZone } = conversion;
  const value = convertValue(stored, conversion, valueFormat);
  if (typeof value !== 'string') return undefined;
  const back = convertValue(codecs[to].identity?.(value) ?? value, { from: to, to: from, timeZone });
  return typeof back === 'string' && codecs[from].compare(back, stored) === 0 ? value : undefined;
}
