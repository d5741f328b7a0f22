import { readValue, type ValueFormat } from '@red/core/internal';

/** The narrowest way to read one value. */
export type ValueKind =
  | 'boolean'
  | 'whole'
  | 'fraction'
  /** A number that only a double takes, such as `Infinity`. */
  | 'float'
  /** Such as `1,234`, where the source does not say which mark it uses. */
  | 'unclear number'
  /** Digits that a number type would change, such as `007`. */
  | 'code'
  | 'date'
  | 'timestamp'
  /** Such as `13/04/26`. */
  | 'unclear date'
  /** Finer than a microsecond. */
  | 'fine timestamp'
  | 'uuid'
  /** A word that often stands for no value, such as `NA`. */
  | 'marker'
  | 'text'
  | 'nested'
  /** No type takes it, as with a spreadsheet's error cell. */
  | 'unreadable';

/** Leading zeros and a plus belong to codes and phone numbers, and `12E3` is more often a code than a number. */
const codeLike = /^[\s(−-]*0\d|^\s*\+\d+\s*$|^\s*\+\d+ \d|^\s*\d+e\d+\s*$|^\s*\d{20,}\s*$|^\s*\d+-\s*$/i;
const marker = /^(?:n\/?a|n\.a\.|#n\/a|null|\\n|none|nil|missing|unknown|-{1,3}|\.{1,3}|[?:–—])$/i;
/** Without this test, eight digits would count as a date. */
const mayBeDate = /(?<!\d)\d{4}(?!\d)|\d{8}T|^\d\d?([-/])\w{1,3}\1\d\d(?!\d)|^\d\d\.\d\d\.\d\d$/;

export function isBlank(given: unknown): boolean {
  return given === null || given === undefined || (typeof given === 'string' && given.trim() === '');
}

/** The kind of a value that is not blank, and for a number its stored text. */
export function kindOf(
  given: unknown,
  valueFormat: ValueFormat,
): readonly [kind: ValueKind, number?: string] {
  const asText = readValue('text', given, valueFormat);
  if (typeof asText !== 'string') {
    if (typeof given === 'number') return ['float'];
    return [typeof readValue('json', given, valueFormat) === 'string' ? 'nested' : 'unreadable'];
  }
  const text = asText.trim();
  if (text.length > 100) return ['text'];
  if (!/\d/.test(text)) {
    if (/^(?:true|false|yes|no)$/i.test(text)) return ['boolean'];
    return [/^(?:NaN|-?Inf(?:inity)?|-?inf)$/.test(text) ? 'float' : marker.test(text) ? 'marker' : 'text'];
  }

  const number = readValue('numeric', given, valueFormat);
  const isNumber = typeof number === 'string' || number?.code === 'AMBIGUOUS_VALUE';
  if (isNumber && typeof given === 'string' && codeLike.test(text)) return ['code'];
  if (typeof number === 'string')
    return [number.includes('.') || /e|[.,]\D*$/i.test(text) ? 'fraction' : 'whole', number];
  if (isNumber) return ['unclear number'];
  if (text.includes('-') && typeof readValue('uuid', given, valueFormat) === 'string') return ['uuid'];
  if (!mayBeDate.test(text)) return ['text'];

  const type = /:|\dT\d/.test(text) ? 'timestamp' : 'date';
  const time = readValue(type, given, valueFormat);
  if (typeof time === 'string') return [type];
  if (time?.code === 'AMBIGUOUS_VALUE') return ['unclear date'];
  const cut = text.replace(/([.,]\d{6})\d+/, '$1');
  return [cut !== text && typeof readValue(type, cut, valueFormat) === 'string' ? 'fine timestamp' : 'text'];
}
