import type { ColumnFormat, ValueType } from '@red/core';
import {
  type DateOrder,
  orderHintOf,
  readValue,
  typeOfFormat,
  type ValueFormat,
  withColumnFormat,
  withHint,
} from '@red/core/internal';
import { hintsOfName } from './name-hints.js';
import { isBlank, kindOf, type ValueKind } from './value-kind.js';

/** How many values of a column are of one kind, and the number of the first record that has one. */
export interface KindCount {
  count: number;
  readonly firstRecord: number;
}

const withCurrency = /^([(−-]?)\s*(\p{Sc})\s*([^\p{Sc}]+)$|^([^\p{Sc}]+?)\s*(\p{Sc})(\)?)$/u;
const oneGroup = /^\D*[1-9]\d{0,2}[.,]\d{3}\D*$/;
const email = /^[^\s@]{1,64}@[^\s@.]+(?:\.[^\s@.]+)+$/;
const offset = /(?:Z|UTC|GMT|:\d\d(?:[.,]\d+)? ?[+-]\d\d(?::?\d\d)?)$/i;
/** With more words than this, and a tenth of its values, a column is plainly text, and its values are not parsed. */
const maxStrayTexts = 1000;
const maxNestedValues = 200;

/** The property `name` does not count, because products and places have one too. */
function isPersonalInside(value: unknown, depth: number = 0): boolean {
  if (typeof value === 'string') return value.length < 255 && email.test(value);
  if (typeof value !== 'object' || value === null || depth > 5 || ArrayBuffer.isView(value)) return false;
  if (Array.isArray(value)) return value.slice(0, 5).some((item) => isPersonalInside(item, depth + 1));
  return Object.entries(value).some(
    ([name, part]) => (name !== 'name' && hintsOfName(name).isPersonal) || isPersonalInside(part, depth + 1),
  );
}

export function patternOf(order: DateOrder | undefined): string {
  return order === 'month' ? 'MM/DD/YYYY' : 'DD/MM/YYYY';
}

/** Gathers what all values of one column have in common. `chooseType` draws the conclusions. */
export class ColumnProfile {
  /** The number of records that have the column, even if empty. */
  present: number = 0;
  /** The number of those in which it has a value. */
  filled: number = 0;
  /** The type that the source declares for it. */
  declared: ValueType | undefined;
  /** The format that the source declares for it. */
  format: ColumnFormat | undefined;
  readonly kinds: Map<ValueKind, KindCount> = new Map();
  /** The words such as `NA` that it has. */
  readonly markers: Set<string> = new Set();
  readonly currencies: Set<string> = new Set();
  /** The decimal marks with which all its numbers can be read. */
  decimalMarks: readonly ('.' | ',')[] = ['.', ','];
  /** The count of its numbers such as `2,5`, and whether their source is known to have decimal commas. */
  readonly commas: { count: number; isExpected: boolean } = { count: 0, isExpected: false };
  dateOrder: DateOrder | undefined;
  /** The sign between the parts of its first date with a two-digit year. */
  dateSeparator: string | undefined;
  /** The range of the number of characters of its whole numbers. */
  readonly digits: { min: number; max: number } = { min: Number.POSITIVE_INFINITY, max: 0 };
  /** All its whole numbers could be dates such as 20260301. */
  hasOnlyCompactDates: boolean = true;
  hasLocalTimes: boolean = false;
  emails: number = 0;
  /** One of its first objects or lists has an email, or a property whose name looks personal. */
  hasPersonalPart: boolean = false;
  /** A number such as `1.234`. It becomes unclear if the source shows a decimal comma later. */
  #inDoubt: { readonly given: string; readonly record: number } | undefined;
  #formats: { readonly source: ValueFormat; readonly own: ValueFormat } | undefined;

  constructor(readonly name: string) {}

  count(...kinds: readonly ValueKind[]): number {
    return kinds.reduce((sum, kind) => sum + (this.kinds.get(kind)?.count ?? 0), 0);
  }

  add(given: unknown, ofSource: ValueFormat, record: number): void {
    if (given === undefined) return;
    this.present++;
    if (isBlank(given)) return;
    const valueFormat = this.#formatUnder(ofSource);
    if (this.format && readValue('text', given, valueFormat) === null) return;
    this.filled++;
    const kind = this.#declaredKind(given, valueFormat) ?? this.#observe(given, valueFormat, record);
    this.#tally(kind, record);
  }

  /** Call it after a source's last record, with the format that the source has then. */
  finish(ofSource: ValueFormat): void {
    const doubtful = this.#inDoubt;
    if (doubtful && kindOf(doubtful.given, this.#formatUnder(ofSource))[0] === 'unclear number')
      this.#tally('unclear number', doubtful.record, 0);
    this.#inDoubt = undefined;
  }

  /** The format with which a load would read it, going by the values so far. */
  likelyFormat(): ValueFormat {
    const own = this.#formats?.own ?? {};
    const dateFormat = own.dateFormat ?? patternOf(this.dateOrder);
    const isSettled = own.decimalMark === ',' || this.decimalMarks.length !== 1;
    return { ...own, dateFormat, ...(!isSettled && { decimalMark: this.decimalMarks[0] }) };
  }

  #tally(kind: ValueKind, record: number, more: number = 1): void {
    const found = this.kinds.get(kind);
    if (found) found.count += more;
    else this.kinds.set(kind, { count: more, firstRecord: record });
  }

  #formatUnder(source: ValueFormat): ValueFormat {
    if (this.#formats?.source !== source)
      this.#formats = { source, own: this.format ? withColumnFormat(source, this.format) : source };
    return this.#formats.own;
  }

  /** A declared format, such as a date's pattern, says what the values are meant to be. */
  #declaredKind(given: unknown, valueFormat: ValueFormat): ValueKind | undefined {
    const type = this.format && typeOfFormat(this.format);
    if (!type) return undefined;
    const fits = (each: ValueType): boolean => typeof readValue(each, given, valueFormat) === 'string';
    if (fits(type)) return type === 'numeric' ? 'fraction' : (type as ValueKind);
    return type === 'date' && fits('timestamp') ? 'timestamp' : 'unreadable';
  }

  #observe(given: unknown, valueFormat: ValueFormat, record: number): ValueKind {
    if (typeof given === 'object' && this.filled <= maxNestedValues)
      this.hasPersonalPart ||= isPersonalInside(given);
    if (typeof given !== 'string') return this.#measure(given, valueFormat);
    if (given.length < 255 && given.includes('@') && email.test(given.trim())) this.emails++;
    const texts = this.count('text');
    if (texts > maxStrayTexts && texts > this.filled / 10)
      return typeof readValue('text', given, valueFormat) === 'string' ? 'text' : 'unreadable';
    if (given.length > 100) return kindOf(given, valueFormat)[0];

    const text = given.trim();
    const hint = valueFormat.dateFormat === undefined ? orderHintOf(text) : undefined;
    const [, sign, before, after, number = `${sign}${after}`, behind, bracket = ''] =
      withCurrency.exec(text) ?? [];
    const currency = before ?? behind;
    const bare = currency ? number + bracket : given;
    const kind = this.#measure(bare, hint ? { ...valueFormat, dateFormat: patternOf(hint) } : valueFormat);

    const isNumber = kind === 'whole' || kind === 'fraction' || kind === 'unclear number';
    if (currency && !isNumber) return 'text';
    if (currency) this.currencies.add(currency);
    if (isNumber && /[.,]/.test(bare)) {
      if (oneGroup.test(bare)) this.#inDoubt ??= { given: bare, record };
      if (bare.includes(',')) this.commas.count++;
      this.commas.isExpected = valueFormat.decimalMark === ',';
      this.decimalMarks = this.decimalMarks.filter(
        (decimalMark) => typeof readValue('numeric', bare, { decimalMark }) === 'string',
      );
    }
    if (kind === 'unclear date') this.dateSeparator ??= /[./-]/.exec(text)?.[0];
    if (kind === 'marker' && this.markers.size < 10) this.markers.add(text);
    if (kind === 'date' || kind === 'timestamp') this.dateOrder = withHint(this.dateOrder, hint);
    if (kind === 'timestamp' && !valueFormat.timeZone && !offset.test(text)) this.hasLocalTimes = true;
    return kind;
  }

  #measure(given: unknown, valueFormat: ValueFormat): ValueKind {
    const [kind, number] = kindOf(given, valueFormat);
    if (kind !== 'whole' || number === undefined) return kind;
    const { length } = number.replace('-', '');
    this.digits.min = Math.min(this.digits.min, length);
    this.digits.max = Math.max(this.digits.max, length);
    this.hasOnlyCompactDates &&=
      /^(?:19|2\d)\d{6}$/.test(String(given)) && typeof readValue('date', given, valueFormat) === 'string';
    return kind;
  }
}
