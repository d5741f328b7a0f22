import { type Advice, advise } from '../remedies/advice.js';
import { rejectRemedies } from '../remedies/reject-remedies.js';
import type { ValueType } from './codecs.js';
import { notADate, serialNumber, shortYear } from './dates.js';
import { notANumber, notANumberInFile } from './numbers.js';
import type { ParseError } from './parse-error.js';
import { notATimestamp, tooFine } from './timestamps.js';

const { columnDateFormat, columnNullMarker, firstYear, precision, unit, percent, trueWords, falseWords } =
  rejectRemedies;

/** Gives a parse error a reason that names the column format which would read such a value. */
export function suggestFormat(type: ValueType, text: string, error: ParseError): ParseError {
  const advice = adviceOn(type, text.trim().slice(0, 100), error);
  return advice ? { code: error.code, reason: advice.message } : error;
}

function adviceOn(type: ValueType, text: string, error: ParseError): Advice | undefined {
  if (type === 'boolean')
    return advise`${error.reason}; declare other words with ${trueWords} and ${falseWords}`;
  if (error === tooFine) return advise`${error.reason}; to cut it, set ${precision} to 'microseconds'`;
  if (error === shortYear)
    return advise`has a two-digit year; set ${columnDateFormat} to a pattern such as 'DD.MM.YY', and ${firstYear} to a year such as 1950`;
  if (error === serialNumber)
    return advise`looks like a spreadsheet's day number; if it is, set ${columnDateFormat} to 'serial'`;
  if (error === notADate || error === notATimestamp) return adviceOnDate(text, error);
  if (error !== notANumber && error !== notANumberInFile) return undefined;
  if (/\d\s?%\)?$/.test(text))
    return advise`has a percent sign; set ${unit} to '%' to drop it, or ${percent} to true to divide by 100`;
  const hasUnit = /^[(+−-]?[^\d.,#]{0,8}\d[\d.,'’\s]*[^\d]{0,8}$/.test(text) && /[\p{L}\p{Sc}°]/u.test(text);
  return hasUnit
    ? advise`is not a number; if it has a currency sign or a unit, set ${unit} to that`
    : undefined;
}

function adviceOnDate(text: string, { reason }: ParseError): Advice {
  const digits = /^-?(\d+)(?:\.\d+)?$/.exec(text)?.[1]?.length ?? 0;
  const epoch = { 9: 'Seconds', 10: 'Seconds', 12: 'Milliseconds', 13: 'Milliseconds', 16: 'Microseconds' }[
    digits
  ];
  if (epoch)
    return advise`${reason}; if it counts ${epoch.toLowerCase()} since 1970, set ${columnDateFormat} to 'epoch${epoch}'`;
  return /\d/.test(text)
    ? advise`${reason}; if it has another pattern, set ${columnDateFormat}`
    : advise`${reason}; if it means no value, set ${columnNullMarker}`;
}
