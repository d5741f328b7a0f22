import { isLosslessNumber } from 'lossless-json';
import { isDate } from '../across-realms.js';
import { advise } from '../remedies/advice.js';
import { rejectRemedies } from '../remedies/reject-remedies.js';
import { codecs, type ValueType } from './codecs.js';
import { canonicalJson } from './json.js';
import { invalid, type ParseError } from './parse-error.js';
import { suggestFormat } from './suggest-format.js';
import type { ValueFormat } from './value-format.js';

const javascriptFormat: ValueFormat = { decimalMark: '.' };
/** A spreadsheet's error cell is given as `{ '#error': '#N/A' }`, so that not even a text column takes it. */
const cellError = invalid(
  advise`is a spreadsheet's error or a formula that is not calculated; fix the cell, calculate and save the workbook in a spreadsheet program, or set ${rejectRemedies.nullMarker} to the error`,
);

/** Any other source marks a value that it cannot read in the same way, and adds its own `#reason`. */
function errorOf(marked: object): ParseError {
  return '#reason' in marked && typeof marked['#reason'] === 'string'
    ? invalid(marked['#reason'])
    : cellError;
}

/** Turns a value from a source or a caller into stored text, NULL, or the reason why it does not fit. */
export function readValue(
  type: ValueType,
  value: unknown,
  valueFormat: ValueFormat,
): string | null | ParseError {
  return valueFormat.readDeclared
    ? valueFormat.readDeclared(value, (rewritten) => readPlain(type, rewritten, valueFormat))
    : readPlain(type, value, valueFormat);
}

function readPlain(type: ValueType, value: unknown, valueFormat: ValueFormat): string | null | ParseError {
  if (typeof value === 'string') {
    const stored = readText(type, value, valueFormat);
    // Files that quote every field have no other way to leave a number or a date empty.
    return typeof stored !== 'string' && value.trim() === '' ? null : stored;
  }
  if (value === null || value === undefined) return null;
  if (typeof value === 'object' && '#error' in value) return errorOf(value);
  if (type === 'json') return canonicalJson(value);
  if (type === 'geometry') {
    const text = canonicalJson(value);
    return typeof text === 'string' ? codecs.geometry.parse(text, valueFormat) : text;
  }
  if (isDate(value)) {
    return Number.isNaN(value.getTime())
      ? invalid('is an invalid Date')
      : readValue(type, value.toJSON(), valueFormat);
  }
  if (typeof value === 'function' || typeof value === 'symbol') return invalid(`is a ${typeof value}`);
  if (typeof value === 'number' && type !== 'double' && Math.abs(value) > Number.MAX_SAFE_INTEGER) {
    return invalid('is too large to be exact as a JavaScript number; pass it as a string or a bigint');
  }
  if (typeof value === 'object' && !isLosslessNumber(value)) return invalid('is an object or an array');
  return readText(
    type,
    String(value),
    type === 'date' || type === 'timestamp' ? valueFormat : javascriptFormat,
  );
}

function readText(type: ValueType, text: string, valueFormat: ValueFormat): string | ParseError {
  const stored = codecs[type].parse(text, valueFormat);
  if (typeof stored === 'string') return stored;
  // Postgres's infinite times become the first and the last day that RED has. The last is the open end.
  if ((type === 'date' || type === 'timestamp') && /^\s*[+-]?infinity\s*$/i.test(text))
    return codecs[type].parse(text.includes('-') ? '0001-01-01' : '9999-12-31', {});
  return valueFormat.field ? suggestFormat(type, text, stored) : stored;
}
