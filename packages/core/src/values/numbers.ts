import { limits } from '../limits.js';
import { advise } from '../remedies/advice.js';
import { rejectRemedies } from '../remedies/reject-remedies.js';
import { ambiguous, invalid, type ParseError } from './parse-error.js';
import { hasOptions, type ValueFormat } from './value-format.js';

export const notANumber = invalid('is not a number; remove any unit or currency sign');
export const notANumberInFile = invalid(
  advise`${notANumber.reason}, or set ${rejectRemedies.nullMarker} if it means no value`,
);
const otherMark = invalid('has another decimal mark than its source uses');
const otherMarkInFile = invalid(advise`is not written with ${rejectRemedies.decimalMark}`);
const unclearMark = ambiguous('could have a decimal mark or a thousands separator; write it like 1234.5');
const unclearMarkInFile = ambiguous(
  advise`could have a decimal mark or a thousands separator; set ${rejectRemedies.decimalMark} to '.' or ','`,
);
const tooManyDigits = invalid(
  `has more than ${limits.numericDigits} digits before or after the decimal mark`,
);
const inFile = new Map([
  [notANumber, notANumberInFile],
  [otherMark, otherMarkInFile],
  [unclearMark, unclearMarkInFile],
]);

const plainInteger = /^(?:0|-?[1-9]\d{0,8})$/;
const plainDecimal = /^(?:-?[1-9]\d{0,99}|0)(?:\.\d{1,99})?$/;
const plainWithComma = /^(?:-?[1-9]\d{0,99}|0)(?:,\d{1,99})?$/;
const oneGroup = /^[+-]?[1-9]\d{0,2}([.,])\d{3}$/;
const withPoint =
  /^([+-]?)(\d*|[1-9]\d{0,2}([,'’ \u00a0\u202f])\d{3}(?:\3\d{3})*)(?:\.(\d*))?(?:e([+-]?\d+))?$/i;
const withComma =
  /^([+-]?)(\d*|[1-9]\d{0,2}([.'’ \u00a0\u202f])\d{3}(?:\3\d{3})*)(?:,(\d*))?(?:e([+-]?\d+))?$/i;

/** An exact decimal as Postgres prints it: no exponent, no leading zeros, and its scale kept. */
export function parseNumeric(given: string, valueFormat: ValueFormat): string | ParseError {
  const { decimalMark } = valueFormat;
  if ((decimalMark === undefined || decimalMark === '.') && plainDecimal.test(given)) return given;
  if (decimalMark === ',' && plainWithComma.test(given)) return given.replace(',', '.');
  const number = parseFormatted(given, valueFormat);
  if (typeof number === 'string' || !hasOptions(valueFormat, 'decimalMark', 'dateFormat')) return number;
  return inFile.get(number) ?? number;
}

function parseFormatted(given: string, { decimalMark }: ValueFormat): string | ParseError {
  const text = withLeadingMinus(given);
  if (text.length > 3 * limits.numericDigits) return tooManyDigits;

  const mark = oneGroup.exec(text)?.[1];
  if (decimalMark === 'unknown' ? mark : decimalMark === undefined && mark === ',') return unclearMark;
  const match =
    (decimalMark === ',' ? null : withPoint.exec(text)) ??
    (decimalMark === '.' ? null : withComma.exec(text));
  if (!match) return withPoint.test(text) || withComma.test(text) ? otherMark : notANumber;

  const [, sign, grouped = '', , fraction = '', exponent = '0'] = match;
  const whole = grouped.replace(/\D/g, '');
  if (whole === '' && fraction === '') return notANumber;
  return placePoint(sign === '-', whole + fraction, whole.length + Number(exponent));
}

/** Accountants write a negative number in brackets, and ERP systems with the sign last. */
function withLeadingMinus(given: string): string {
  const text = given.trim();
  if (text.startsWith('(') && text.endsWith(')')) return `-${text.slice(1, -1)}`;
  return text.endsWith('-') ? `-${text.slice(0, -1)}` : text.replace(/^−/, '-');
}

function placePoint(negative: boolean, digits: string, point: number): string | ParseError {
  if (point > limits.numericDigits || digits.length - point > limits.numericDigits) return tooManyDigits;
  const whole = point <= 0 ? '' : digits.slice(0, point).padEnd(point, '0').replace(/^0+/, '');
  const fraction = point < 0 ? '0'.repeat(-point) + digits : digits.slice(point);
  return `${negative && /[1-9]/.test(digits) ? '-' : ''}${whole || '0'}${fraction && `.${fraction}`}`;
}

/** A hundredth of a result of `parseNumeric`. */
export function hundredthOf(numeric: string): string | ParseError {
  const [whole = '', fraction = ''] = numeric.replace('-', '').split('.');
  return placePoint(numeric.startsWith('-'), whole + fraction, whole.length - 2);
}

/** Drops the scale, so that 10 and 10.0 are one value. */
export function withoutScale(numeric: string): string {
  if (!numeric.includes('.')) return numeric;
  // A regular expression would start again at each zero of a number such as 1e-900.
  let end = numeric.length;
  while (numeric[end - 1] === '0') end--;
  return numeric.slice(0, numeric[end - 1] === '.' ? end - 1 : end);
}

/** A parser for whole numbers of the given width. */
export function wholeNumberParser(
  bits: 32 | 64,
): (text: string, valueFormat: ValueFormat) => string | ParseError {
  return (text, valueFormat) => {
    if (plainInteger.test(text)) return text;
    const numeric = parseNumeric(text, valueFormat);
    if (typeof numeric !== 'string') return numeric;
    // Read with a decimal point, 1.000 would pass as 1.
    if (valueFormat.decimalMark === undefined && oneGroup.test(withLeadingMinus(text))) return unclearMark;
    if (/e/i.test(text)) return invalid('has an exponent, so its last digits may have been rounded away');
    const whole = withoutScale(numeric);
    if (whole.includes('.')) return invalid('is not a whole number');
    return BigInt.asIntN(bits, BigInt(whole)) === BigInt(whole)
      ? whole
      : invalid(`does not fit ${bits} bits`);
  };
}

export function parseDouble(text: string, valueFormat: ValueFormat): string | ParseError {
  const numeric = parseNumeric(text, valueFormat);
  if (typeof numeric !== 'string') {
    const special = /^(?:nan|([+-]?)inf(?:inity)?)$/i.exec(text.trim());
    if (!special) return numeric;
    return special[1] === undefined ? 'NaN' : `${special[1] === '-' ? '-' : ''}Infinity`;
  }
  const value = Number(numeric);
  const outOfRange = !Number.isFinite(value) || (value === 0 && /[1-9]/.test(numeric));
  return outOfRange ? invalid('is outside the range of a double') : String(value);
}

export function compareNumerics(left: string, right: string): number {
  const rough = Number(left) - Number(right);
  if (rough < 0 || rough > 0) return rough;
  const [leftWhole, leftFraction = ''] = left.split('.');
  const [rightWhole, rightFraction = ''] = right.split('.');
  const scale = Math.max(leftFraction.length, rightFraction.length);
  return Number(
    BigInt(leftWhole + leftFraction.padEnd(scale, '0')) -
      BigInt(rightWhole + rightFraction.padEnd(scale, '0')),
  );
}

/** As in Postgres, NaN equals itself and is greater than every number. */
export function compareDoubles(left: string, right: string): number {
  if (left === 'NaN' || right === 'NaN') return Number(left === 'NaN') - Number(right === 'NaN');
  return Number(Number(left) > Number(right)) - Number(Number(left) < Number(right));
}
