import {
  advise,
  type ByteBlock,
  type Extract,
  type FieldFinder,
  foldName,
  indexOfEither,
  limits,
  remedy,
  type SplitFields,
  type ValueFormat,
} from '@red/core/internal';
import { fileError } from '../files/file-error.js';
import type { FileOptions } from '../files/file-options.js';
import type { ExpectedColumns } from './choose-header.js';

/** The decimal mark is detected in this many records at the top of a file. */
export const sampleRecords = 1000;

/** What a number shows: `1,5` has a decimal comma, `1.5` a point, and `1,234` and `1.234` may have either. */
type MarkHint = 'comma' | 'point' | 'comma?' | 'point?';

interface ColumnHints {
  readonly column: number;
  readonly hints: ReadonlySet<MarkHint | undefined>;
}

/** The hints that contradict the sample in a column. */
interface ColumnCheck {
  readonly column: number;
  readonly fatal: readonly MarkHint[];
}

/** Such as `1,234`: a fraction, or a whole number with a thousands separator. */
const oneGroup = /^\D*[1-9]\d{0,2}([.,])\d{3}\D*$/;
const decimalComma = /^[^,]*,\d+(?:e[+-]?\d+)?\D*$|^\D*[1-9]\d{0,2}\.\d{3}\.\d{3}\D*$/i;
const decimalPoint = /^[^.]*\.\d+(?:e[+-]?\d+)?\D*$/i;

export function looksNumeric(text: string): boolean {
  return text.length < 100 && /^[\s(+−\-\p{Sc}]*\d[\d.,'’\s]*(?:e[+-]?\d+)?[\s)%\-\p{Sc}]*$/iu.test(text);
}

function hintOf(value: unknown): MarkHint | undefined {
  if (typeof value !== 'string' || !/[.,]/.test(value) || !looksNumeric(value)) return undefined;
  const mark = oneGroup.exec(value)?.[1];
  if (mark) return mark === ',' ? 'comma?' : 'point?';
  if (decimalComma.test(value)) return 'comma';
  return decimalPoint.test(value) ? 'point' : undefined;
}

/** A quick first test. A value that does not match has no decimal comma and is not ambiguous. */
const mayContradict = /,\d|\.\d{3}/;

const groupedByPoints = /\.\d{3}\./;

/** Whether the value is or contains a number such as `1,5`, `1,234` or `1.234.567`. Beside that, `1.234` may be a whole number. */
export function suggestsDecimalComma(value: unknown, depth: number = 0): boolean {
  if (typeof value === 'string') return mayContradict.test(value) && /^comma/.test(hintOf(value) ?? '');
  if (typeof value !== 'object' || value === null || depth > limits.jsonDepth) return false;
  const parts = Array.isArray(value) ? value : Object.values(value);
  return parts.some((part) => suggestsDecimalComma(part, depth + 1));
}

/**
 * Detects the decimal mark in the first records, and wraps `fields` to check all later ones. A later number that
 * contradicts the sample fails the read, because the records above it have been parsed already.
 */
export function detectDecimalMark(
  sample: readonly { readonly cells: readonly string[] }[],
  { header, fields }: Pick<Extract, 'header' | 'fields'>,
  delimiter: string,
  fileName: string | undefined,
  isDeclared: (column: number) => boolean = () => false,
): Pick<ValueFormat, 'decimalMark'> & Pick<Extract, 'fields'> {
  // A file with semicolons usually has decimal commas, but not always. So it has no default mark.
  const pointIsDefault = delimiter !== ';';
  const columns = hintsByColumn(header.length, (column) => sample.map(({ cells }) => cells[column])).filter(
    ({ column }) => !isDeclared(column),
  );
  const decimalMark = markOf(columns, pointIsDefault);
  if (decimalMark === 'unknown') return { decimalMark, fields };

  const checks = columns.map(({ column, hints }): ColumnCheck => {
    if (decimalMark === ',') return { column, fatal: hints.has('comma') ? [] : ['comma?', 'point?'] };
    return { column, fatal: pointIsDefault || hints.has('point') ? ['comma'] : ['comma', 'point?'] };
  });
  function check(value: unknown, { column, fatal }: ColumnCheck): void {
    if (!value || !mayContradict.test(value as string) || !fatal.includes(hintOf(value) as MarkHint)) return;
    const problem = 'a number far down leaves it open whether the file has decimal commas or points';
    const advice = advise`Set ${remedy.option('decimalMark')} to ',' or '.'`;
    throw fileError('AMBIGUOUS_VALUE', { fileName, column: column + 1 }, problem, advice);
  }

  // If the delimiter is a comma, only a quoted field can have a decimal comma.
  const signOfComma = delimiter === ',' ? '"' : ',';
  const allowsPoints = pointIsDefault && decimalMark === undefined;
  const checked: SplitFields = (record) => {
    const values = fields(record);
    if (allowsPoints && !record.includes(signOfComma) && !groupedByPoints.test(record)) return values;
    // With a wrong number of fields the values may have shifted, and the record is rejected anyway.
    if (values.length === header.length) for (const each of checks) check(values[each.column], each);
    return values;
  };
  checked.finder = () => {
    const finder = (fields as SplitFields).finder?.();
    return finder && checkingFinder(finder, checks, check);
  };
  return { decimalMark, fields: checked };
}

/** Makes a string only of a field whose commas and points could give a fatal hint. */
function checkingFinder(
  finder: FieldFinder,
  allChecks: readonly ColumnCheck[],
  check: (value: unknown, column: ColumnCheck) => void,
): FieldFinder {
  const { found } = finder;
  const checks = allChecks.filter(({ fatal }) => fatal.length > 0);
  const pointIsFatal = checks.map(({ fatal }) => fatal.includes('point?'));
  const [comma, point] = [0x2c, 0x2e];
  function find(block: ByteBlock, start: number, end: number): boolean {
    if (!finder.find(block, start, end)) return false;
    for (let index = 0; index < checks.length; index++) {
      const each = checks[index] as ColumnCheck;
      const first = found.starts[each.column] as number;
      const last = found.ends[each.column] as number;
      // No number starts with a letter.
      if ((((block.bytes[first] as number) | 0x20) - 0x61) >>> 0 < 26) continue;
      const mark = indexOfEither(block.view, comma, point, first, last);
      if (mark === last) continue;
      const isOnlyPoint =
        block.bytes[mark] === point && indexOfEither(block.view, comma, point, mark + 1, last) === last;
      if (!isOnlyPoint || pointIsFatal[index]) check(found.value(each.column, block.bytes), each);
    }
    return true;
  }
  return { ...finder, find };
}

/** Whether the source or the table declares a column's mark. Its numbers then say nothing about the others. */
export function declaredMarks(
  header: readonly string[],
  { formats = {} }: FileOptions,
  expected: ExpectedColumns | undefined,
): (column: number) => boolean {
  const names = new Set(
    Object.keys(formats)
      .filter((name) => formats[name]?.decimalMark)
      .map(foldName),
  );
  const declared = header.map((name) => names.has(foldName(name)) || expected?.hasDecimalMark?.(name));
  return (column) => declared[column] === true;
}

/** The hints of each column that may hold numbers. */
export function hintsByColumn(
  width: number,
  valuesOf: (column: number) => readonly unknown[],
): ColumnHints[] {
  return Array.from({ length: width }).flatMap((_, column) => {
    const values = valuesOf(column);
    return mayHoldNumbers(values) ? [{ column, hints: new Set(values.map(hintOf)) }] : [];
  });
}

/**
 * Undefined means a point. A column with `1,234` needs a clear number such as `1,5` in the same column, because other
 * columns may hold lists or version numbers. With `pointIsDefault`, `1.234` is a fraction if no number has a comma.
 */
export function markOf(columns: readonly ColumnHints[], pointIsDefault: boolean): ValueFormat['decimalMark'] {
  const anywhere = (hint: MarkHint): boolean => columns.some(({ hints }) => hints.has(hint));
  const isProven = (sure: MarkHint, open: MarkHint): boolean =>
    anywhere(sure) && columns.every(({ hints }) => hints.has(sure) || !hints.has(open));
  if (anywhere('comma') || anywhere('comma?')) {
    return isProven('comma', 'comma?') && !anywhere('point') && !anywhere('point?') ? ',' : 'unknown';
  }
  return pointIsDefault || isProven('point', 'point?') ? undefined : 'unknown';
}

/** Words such as `n/a` may stand for missing numbers, so up to five different words are allowed. */
function mayHoldNumbers(values: readonly unknown[]): boolean {
  const words = new Set<string>();
  return values.every(
    (value) => typeof value !== 'string' || looksNumeric(value) || words.add(value).size <= 5,
  );
}
