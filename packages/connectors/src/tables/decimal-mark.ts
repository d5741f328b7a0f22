import { advise, type Extract, remedy, type ValueFormat } from '@red/core/internal';
import { sourceError } from '../files/source-error.js';

/** How many records at the top of a file are looked at. */
export const sampleRecords = 1000;

/** What a number tells: `1,5` has a decimal comma, `1.5` a point, and `1,234` and `1.234` may have either. */
type Clue = 'comma' | 'point' | 'comma?' | 'point?';

interface ColumnClues {
  readonly column: number;
  readonly clues: ReadonlySet<Clue | undefined>;
}

export interface WatchedNumbers {
  readonly decimalMark: ValueFormat['decimalMark'];
  readonly fields: Extract['fields'];
}

const oneGroup = /^\D*[1-9]\d{0,2}([.,])\d{3}\D*$/;
const decimalComma = /^[^,]*,\d+(?:e[+-]?\d+)?\D*$|^\D*[1-9]\d{0,2}\.\d{3}\.\d{3}\D*$/i;
const decimalPoint = /^[^.]*\.\d+(?:e[+-]?\d+)?\D*$/i;

export function looksNumeric(text: string): boolean {
  return text.length < 100 && /^[\s(+−\-\p{Sc}]*\d[\d.,'’\s]*(?:e[+-]?\d+)?[\s)%\-\p{Sc}]*$/iu.test(text);
}

function clueOf(value: unknown): Clue | undefined {
  if (typeof value !== 'string' || !/[.,]/.test(value) || !looksNumeric(value)) return undefined;
  const mark = oneGroup.exec(value)?.[1];
  if (mark) return mark === ',' ? 'comma?' : 'point?';
  if (decimalComma.test(value)) return 'comma';
  return decimalPoint.test(value) ? 'point' : undefined;
}

/** A quick test, for the many values that can be neither a decimal comma nor ambiguous. */
const mayContradict = /,\d|\.\d{3}/;

const groupedByPoints = /\.\d{3}\./;

/** Whether the value is a number such as `1,5`, `1,234` or `1.234.567`, beside which `1.234` may be a thousand. */
export function suggestsDecimalComma(value: unknown): boolean {
  return typeof value === 'string' && mayContradict.test(value) && /^comma/.test(clueOf(value) ?? '');
}

/**
 * Settles an undeclared decimal mark by the first records. `pointIsUsual` lets `1.234` be a fraction as long as no
 * number has a comma. A number further down that the sample does not cover fails the reading, since the records
 * above it are already read.
 */
export function watchDecimalMark(
  sample: readonly (readonly unknown[])[],
  { header, fields }: Pick<Extract, 'header' | 'fields'>,
  {
    pointIsUsual,
    delimiter,
    fileName,
  }: { pointIsUsual: boolean; delimiter: string; fileName: string | undefined },
): WatchedNumbers {
  const columns = cluesByColumn(header.length, (column) => sample.map((row) => row[column]));
  const decimalMark = markOf(columns, pointIsUsual);
  if (decimalMark === 'unknown') return { decimalMark, fields };

  const watched = columns.map(({ column, clues }): { column: number; fatal: Clue[] } => {
    if (decimalMark === ',') return { column, fatal: clues.has('comma') ? [] : ['comma?', 'point?'] };
    return { column, fatal: pointIsUsual || clues.has('point') ? ['comma'] : ['comma', 'point?'] };
  });
  // Between commas, a value has a comma only within quotes.
  const needsQuotes = delimiter === ',' && pointIsUsual && decimalMark === undefined;
  return {
    decimalMark,
    fields(record) {
      const values = fields(record);
      if (needsQuotes && !record.includes('"') && !groupedByPoints.test(record)) return values;
      // In a ragged record the values may have shifted, and it is rejected anyway.
      if (values.length !== header.length) return values;
      for (const { column, fatal } of watched) {
        const value = values[column] as string | null;
        if (!value || !mayContradict.test(value) || !fatal.includes(clueOf(value) as Clue)) continue;
        throw sourceError(
          'AMBIGUOUS_VALUE',
          { fileName, column: column + 1 },
          'a number far down leaves it open whether the file has decimal commas or points',
          advise`Set ${remedy.option('decimalMark')} to ',' or '.'`,
        );
      }
      return values;
    },
  };
}

export function cluesByColumn(
  width: number,
  valuesOf: (column: number) => readonly unknown[],
): ColumnClues[] {
  return Array.from({ length: width }).flatMap((_, column) => {
    const values = valuesOf(column);
    return mayHoldNumbers(values) ? [{ column, clues: new Set(values.map(clueOf)) }] : [];
  });
}

/** Only a column's own numbers speak for it: another column may hold versions or lists. */
export function markOf(columns: readonly ColumnClues[], pointIsUsual: boolean): ValueFormat['decimalMark'] {
  const anywhere = (clue: Clue): boolean => columns.some(({ clues }) => clues.has(clue));
  const settles = (sure: Clue, open: Clue): boolean =>
    anywhere(sure) && columns.every(({ clues }) => clues.has(sure) || !clues.has(open));
  if (anywhere('comma') || anywhere('comma?')) {
    return settles('comma', 'comma?') && !anywhere('point') && !anywhere('point?') ? ',' : 'unknown';
  }
  return pointIsUsual || settles('point', 'point?') ? undefined : 'unknown';
}

/** Words such as `n/a` may stand for missing numbers, so only a column of varied words is ruled out. */
function mayHoldNumbers(values: readonly unknown[]): boolean {
  const words = new Set<string>();
  return values.every(
    (value) => typeof value !== 'string' || looksNumeric(value) || words.add(value).size <= 5,
  );
}
