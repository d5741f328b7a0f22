import { isLosslessNumber } from 'lossless-json';
import { advise } from '../remedies/advice.js';
import { rejectRemedies } from '../remedies/reject-remedies.js';
import { listOf } from './column-format.js';
import { countedDates, dateOrderPattern, patternReader } from './date-pattern.js';
import { hundredthOf, parseNumeric } from './numbers.js';
import { ambiguous, invalid, type ParseError } from './parse-error.js';
import type { ColumnFormat, ValueFormat } from './value-format.js';

/** Rewrites one value as the codecs read it. `isText` is false for a number that the source gave as such. */
type Step = (text: string, isText: boolean) => string | ParseError;

const otherDate = invalid(advise`is not written as ${rejectRemedies.columnDateFormat} says`);
const noPercentSign = ambiguous('has no percent sign, so it could be a fraction or a percentage');
const isoDate = /^\d{4}-\d\d-\d\d(?:$|[T ])|^[+-]?infinity$/i;
const digitsOf = { seconds: 0, milliseconds: 3, microseconds: 6 };

/** The format of one field: its source's, with what is declared for its column on top. */
export function withColumnFormat(source: ValueFormat, format: ColumnFormat): ValueFormat {
  const { dateFormat, timeZone, decimalMark } = format;
  const isOrder = dateFormat !== undefined && dateOrderPattern.test(dateFormat) && !/MMM/i.test(dateFormat);
  const merged: ValueFormat = {
    ...source,
    ...(isOrder && { dateFormat }),
    ...(timeZone && { timeZone }),
    ...(decimalMark && { decimalMark }),
  };
  const steps = [
    dateFormat !== undefined && !isOrder && dateStep(dateFormat, format.firstYear, merged),
    format.precision && precisionStep(digitsOf[format.precision]),
    format.unit !== undefined && unitStep(listOf(format.unit)),
    format.percent && percentStep(merged),
    (format.trueWords ?? format.falseWords) !== undefined && wordStep(format),
  ].filter((step) => typeof step === 'function');
  const markers = new Set(listOf(format.nullMarker).map((marker) => marker.trim()));
  return steps.length + markers.size === 0
    ? merged
    : { ...merged, readDeclared: declaredReader(markers, steps) };
}

function declaredReader(
  markers: ReadonlySet<string>,
  steps: readonly Step[],
): NonNullable<ValueFormat['readDeclared']> {
  return (value, read) => {
    const isText = typeof value === 'string';
    if (!isText && typeof value !== 'number' && typeof value !== 'bigint' && !isLosslessNumber(value))
      return markers.has(Object(value)['#error']) ? null : read(value);
    const given = String(value).trim();
    if (markers.has(given)) return null;
    let text = given;
    for (const step of given === '' ? [] : steps) {
      const result = step(text, isText);
      if (typeof result !== 'string') return result;
      text = result;
    }
    return read(text === given ? value : text);
  };
}

function dateStep(dateFormat: string, firstYear: number | undefined, { decimalMark }: ValueFormat): Step {
  const ofCount = Object.hasOwn(countedDates, dateFormat) ? countedDates[dateFormat] : undefined;
  const ofText = ofCount ? undefined : patternReader(dateFormat, firstYear);
  return (text, isText) => {
    if (text.length > 100) return otherDate;
    const number = ofCount && parseNumeric(text, { decimalMark: isText ? decimalMark : '.' });
    const iso = typeof number === 'string' ? number.length < 40 && ofCount?.(number) : ofText?.(text);
    return iso || (isoDate.test(text) ? text : otherDate);
  };
}

function precisionStep(digits: number): Step {
  return (text) =>
    text.replace(
      /(:\d\d:\d\d|T\d{6})[.,](\d+)/,
      (_, time, fraction) => `${time}.${fraction.slice(0, digits) || 0}`,
    );
}

/** The unit may stand inside a sign or brackets, as in `-£5` and `(5 €)`, or outside them. */
function unitStep(units: readonly string[]): (text: string) => string {
  const longestFirst = units.toSorted((left, right) => right.length - left.length);
  return (text) => {
    const start = /^[(+−-]/.test(text) ? 1 : 0;
    const end = /[)-]$/.test(text) ? text.length - 1 : text.length;
    const inner = text.slice(start, end).trim();
    for (const unit of longestFirst) {
      if (!inner.startsWith(unit) && !inner.endsWith(unit)) continue;
      const number = inner.startsWith(unit) ? inner.slice(unit.length) : inner.slice(0, -unit.length);
      // A unit alone is no number, and must not pass as an empty field.
      if (/\d/.test(number)) return text.slice(0, start) + number.trim() + text.slice(end);
    }
    return text;
  };
}

function percentStep(valueFormat: ValueFormat): Step {
  const withoutSign = unitStep(['%']);
  return (text, isText) => {
    // A spreadsheet or a database holds 5% as 0.05.
    if (!isText || (valueFormat.hasTypedNumbers && !text.includes('%'))) return text;
    const bare = withoutSign(text);
    const number = parseNumeric(bare, valueFormat);
    if (typeof number !== 'string') return number;
    if (bare === text && /[1-9]/.test(number)) return noPercentSign;
    // With a leading zero, no decimal mark can be taken for a thousands separator.
    const fraction = hundredthOf(number);
    if (typeof fraction !== 'string') return fraction;
    return fraction.replace(/^-?/, '$&0').replace('.', valueFormat.decimalMark === ',' ? ',' : '.');
  };
}

function wordStep({ trueWords, falseWords }: ColumnFormat): Step {
  const words = new Map([
    ...listOf(trueWords).map((word) => [word.toLowerCase(), 'true'] as const),
    ...listOf(falseWords).map((word) => [word.toLowerCase(), 'false'] as const),
  ]);
  return (text) => words.get(text.toLowerCase()) ?? text;
}
