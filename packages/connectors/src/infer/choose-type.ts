import type { ColumnFormat, Remedy, ValueType } from '@red/core';
import { type Advice, advise, joinAdvice, typeOfFormat } from '@red/core/internal';
import { type ColumnProfile, patternOf } from './column-profile.js';
import { counted, quoted } from './inference-note.js';
import { hintsOfName } from './name-hints.js';
import type { ValueKind } from './value-kind.js';

export interface TypeChoice {
  readonly type: ValueType;
  readonly format?: ColumnFormat | undefined;
  /** Why a column that looks typed stays text, and what to declare. It continues `stays text: `. */
  readonly doubt?: Advice;
  /** Set if this word, such as `NA`, is all that keeps it text. */
  readonly marker?: string | undefined;
}

interface Family {
  readonly name: string;
  readonly kinds: readonly ValueKind[];
  choose(column: ColumnProfile): TypeChoice;
}

const families: readonly Family[] = [
  { name: 'numbers', kinds: ['whole', 'fraction', 'float', 'unclear number', 'code'], choose: chooseNumber },
  { name: 'dates', kinds: ['date', 'timestamp', 'unclear date', 'fine timestamp'], choose: chooseTime },
  { name: 'true or false', kinds: ['boolean'], choose: () => ({ type: 'boolean' }) },
  { name: 'UUIDs', kinds: ['uuid'], choose: () => ({ type: 'uuid' }) },
];

/** From this many digits on, a number is within a factor of about 200 of the end of 32 bits. */
const bigintDigits = 8;

const asText = (doubt: Advice): TypeChoice => ({ type: 'text', doubt });
const declare = (column: string, name: keyof ColumnFormat | 'type', value: string | number): Remedy => ({
  kind: 'declare',
  columns: [column],
  name,
  value,
});

/** The type that all values of a column fit, with room for those of later deliveries. In doubt, it is text. */
export function chooseType(column: ColumnProfile): TypeChoice {
  const { declared, format } = column;
  // `infinity`, or a time that is finer than a microsecond, fits only text.
  if (declared === 'date' || declared === 'timestamp') {
    const fitting =
      column.count('date', 'unreadable') + (declared === 'timestamp' ? column.count(declared) : 0);
    return { type: fitting === column.filled ? declared : 'text' };
  }
  if (declared) return { type: declared };
  const meant = format && typeOfFormat(format);
  if (meant) return { type: column.count('timestamp') > 0 ? 'timestamp' : meant, format };

  const choice = chooseByValues(column);
  return format ? { ...choice, format: { ...format, ...choice.format } } : choice;
}

function chooseByValues(column: ColumnProfile): TypeChoice {
  if (column.count('nested') > 0) return { type: 'json' };
  const values = column.filled - column.count('unreadable');
  const family = families.reduce((best, each) =>
    column.count(...each.kinds) > column.count(...best.kinds) ? each : best,
  );
  const fitting = column.count(...family.kinds);
  if (fitting === 0) return { type: 'text' };
  const choice = family.choose(column);
  if (fitting === values || (choice.type === 'text' && !choice.doubt)) return choice;

  if (fitting + column.count('marker') === values) {
    const markers = [...column.markers];
    const declarations = markers.map((marker) => declare(column.name, 'nullMarker', marker));
    const doubt = advise`it has ${family.name} and ${quoted(markers)}. If that means no value, declare ${joinAdvice(declarations, ' ')}`;
    return { type: 'text', doubt, marker: markers.length === 1 ? markers[0] : undefined };
  }
  if (fitting < values * 0.9) return { type: 'text' };
  const others = [...column.kinds].filter(([kind]) => kind !== 'unreadable' && !family.kinds.includes(kind));
  const meant = choice.type !== 'text' ? choice.type : family.name === 'dates' ? 'timestamp' : 'numeric';
  const first = Math.min(...others.map(([, { firstRecord }]) => firstRecord));
  return asText(
    advise`it has ${family.name}, but also ${counted(values - fitting, 'other value')}, first in record ${first}. To reject those, declare ${declare(column.name, 'type', meant)}`,
  );
}

function chooseNumber(column: ColumnProfile): TypeChoice {
  const { name, digits, decimalMarks, commas, currencies } = column;
  const hints = hintsOfName(name);
  const isWhole = column.count('fraction', 'float') === 0 && !column.kinds.has('unclear number');
  if (hints.isCode || column.count('code') > 0 || currencies.size > 1) return { type: 'text' };
  if (isWhole && hints.isDate && column.hasOnlyCompactDates && currencies.size === 0) return { type: 'date' };
  // Card numbers and barcodes have one length. Up to 13 digits, it may be a time in milliseconds.
  if (isWhole && (digits.max > 18 || (digits.min === digits.max && digits.min > 13))) return { type: 'text' };

  const [decimalMark, otherMark] = decimalMarks;
  const isUnclear = column.kinds.has('unclear number');
  if (!decimalMark)
    return asText(advise`some of its numbers have a decimal point, and others a decimal comma`);
  if (isUnclear && otherMark) {
    return asText(
      advise`a mark before three digits could be a decimal mark or a thousands separator. Declare ${declare(name, 'decimalMark', '.')} or ${declare(name, 'decimalMark', ',')}`,
    );
  }
  if (decimalMark === ',' && !commas.isExpected && !hints.isMeasure && commas.count < column.filled / 2) {
    return asText(
      advise`a few of its numbers have a comma, and may be lists. If that is a decimal mark, declare ${declare(name, 'decimalMark', ',')}`,
    );
  }
  const [unit] = currencies;
  const format = isUnclear || unit ? { ...(isUnclear && { decimalMark }), ...(unit && { unit }) } : undefined;
  if (column.count('float') > 0)
    return column.count('whole', 'fraction') > 0 ? { type: 'double', format } : { type: 'text' };
  if (!isWhole || unit || hints.isMoney) return { type: 'numeric', format };
  return { type: digits.max >= bigintDigits ? 'bigint' : 'integer' };
}

function chooseTime(column: ColumnProfile): TypeChoice {
  const { name, dateOrder, dateSeparator = '/' } = column;
  if (column.count('unclear date') > 0) {
    return asText(
      advise`its years have two digits. Declare its pattern and its earliest year, such as ${declare(name, 'dateFormat', ['DD', 'MM', 'YY'].join(dateSeparator))} ${declare(name, 'firstYear', 1950)}`,
    );
  }
  if (dateOrder === 'mixed')
    return asText(advise`some of its dates have the day first, and others the month`);
  if (dateOrder === 'neither') {
    return asText(
      advise`its dates could have the day or the month first. Declare ${declare(name, 'dateFormat', 'DD/MM/YYYY')} or ${declare(name, 'dateFormat', 'MM/DD/YYYY')}`,
    );
  }
  if (column.count('fine timestamp') > 0) {
    return asText(
      advise`its times are finer than a microsecond. To cut them, declare ${declare(name, 'precision', 'microseconds')}`,
    );
  }
  // A later file may have no date that shows the order.
  const format =
    dateOrder === 'day' || dateOrder === 'month' ? { dateFormat: patternOf(dateOrder) } : undefined;
  return { type: column.count('timestamp') > 0 ? 'timestamp' : 'date', format };
}
