import { readValue } from '@red/core/internal';
import { looksNumeric } from './decimal-mark.js';

/** A row's cells as text without outer spaces. */
export type Cells = readonly string[];

/** A sheet's error cell counts as a number. */
export function cellsOf(fields: readonly unknown[]): Cells {
  return fields.map((field) => (field && typeof field === 'object' ? '0' : String(field ?? '').trim()));
}

const totalsWord = '(?:totals?|sum|summe|gesamt(?:summe|ergebnis)?|totaal|total[et]|summa|somme)';
const totalsLabel = new RegExp(`^(?:(?:grand|sub)[ -]?)?${totalsWord}(?: [^:]{1,30})?:?$`, 'i');
const groupTotalLabel = new RegExp(`^[^:]{1,60} ${totalsWord}:?$`, 'i');
const subtotalLabel = /^(?:[^:]{1,60} )?(?:sub[ -]?totals?|zwischensumme|sous-total)(?: [^:]{1,30})?:?$/i;
const countLabel = /^(?:(?:record|row)[ _]?count|(?:number|no\.?) of (?:records|rows)):?$/i;
/** Such a word may also be a key, as in a list of vehicles. */
const trailerLabel = /^(?:trailer|trl|eof):?$/i;

const noteWord = '(?:(?:foot)?notes?|n\\.?b\\.?|sources?|quelle|fuente|hinweis|disclaimer|legend|copyright)';
/** Such a row is a note even if its text has separators. */
const labelledNote = new RegExp(`^${noteWord}(?: \\d+)? ?:`, 'i');
const plainNote = new RegExp(
  [
    `^${noteWord}$`,
    '^\\p{L}[^:]{0,40}:(?: |$)',
    '^[*†‡©]+ ?\\(?[\\p{L}\\d].* ',
    '^[([][\\da-z]{1,2}[)\\]] \\S',
    '^\\(?\\d+ (?:rows?|records?)\\b',
    '^(?:-+ ?|\\*+ ?)?(?:end of (?:file|report|data|table)|eof$)',
    '^(?:generated|exported|created|printed|last updated|copyright) ',
  ].join('|'),
  'iu',
);
/** A footnote's mark, a date or a time, which a name or a title would not have. */
const noteDetail = /^[*†‡©]+ |\d[:/.-]\d/;
const sentence = /^(?:\S+ +){4}\S/;

const startOf = (cells: Cells): string => cells[0]?.slice(0, 200) ?? '';
const isCode = (text: string): boolean => /\d/.test(text) && !/\s/.test(text);
const isWordsAlone = (cells: Cells): boolean =>
  isAlone(cells) && /\p{L}{3}/u.test(startOf(cells)) && !isCode(startOf(cells));

/** Judges rows by their wording, and by how they differ from the first records of their table. */
export class RowJudge {
  /** True if each of those records begins with a digit. */
  readonly startsWithDigits: boolean;
  readonly #hasRecords: boolean;
  /** What the first cells of those records are like. */
  readonly #keys: { readonly notes: boolean; readonly sentences: boolean; readonly codes: boolean };
  readonly #hasHeadings: boolean;

  constructor(
    private readonly width: number,
    sample: readonly Cells[],
  ) {
    const rows = sample.filter(
      (cells) => cells.length === width && !isAlone(cells) && !hasTotalsLabel(cells),
    );
    const keys = rows.map(startOf).filter((key) => !labelledNote.test(key));
    // `Source: Google,12` above `Source: Bing,3` are records.
    const measured = rows.filter((cells) => labelledNote.test(startOf(cells)) && hasOnlyNumbersBeside(cells));
    this.#hasRecords = keys.length > 0;
    this.#keys = {
      notes: measured.length > 1 || keys.some((key) => plainNote.test(key)),
      sentences: keys.some((key) => sentence.test(key)),
      codes: this.#hasRecords && keys.every(isCode),
    };
    this.startsWithDigits = this.#keys.codes && keys.every((key) => /^\d/.test(key));
    this.#hasHeadings = isWordsAlone(sample[0] ?? []) || sample.filter(isWordsAlone).length > 1;
  }

  /** For a row with records below it. Among names, a row with one empty cell is no more than a missing value. */
  isNote(cells: Cells): boolean {
    const start = startOf(cells);
    const mayBeRecord = this.width === 2 && cells.length === 2 && !this.#keys.codes;
    return this.#readsLikeNote(cells) && (!mayBeRecord || labelledNote.test(start) || noteDetail.test(start));
  }

  /** Words alone on a row, where the records begin with a number or a code. A single word may be a key, such as `Other`. */
  isHeading(cells: Cells): boolean {
    return this.#keys.codes && isWordsAlone(cells) && (this.#hasHeadings || startOf(cells).includes(' '));
  }

  /** Below the last record, less is needed. `isApart` says that an empty line comes before the row. */
  isFooter(cells: Cells, isApart: boolean, rowsAbove: number): boolean {
    const [label = '', ...rest] = cells.filter(Boolean);
    const isCounted = totalsLabel.test(label) && /^\d+ (?:rows|records|items)$/i.test(rest.join());
    const isLabelled = totalsLabel.test(label) || subtotalLabel.test(label);
    if (this.#readsLikeNote(cells) || this.#isCount(label, rest, rowsAbove)) return true;
    if (isCounted || (isLabelled && hasTotalsLabel(cells))) return true;
    // A last record that is cut off has too few fields, and must not pass as a note.
    if (this.width < 2 || !isAlone(cells) || !(isApart || cells.length === this.width)) return false;
    const start = startOf(cells);
    if (!this.#hasRecords || !/\p{L}/u.test(start) || !start.includes(' ')) return false;
    if (isApart && /\p{L}{3} .* /u.test(start)) return true;
    return this.#keys.codes || (sentence.test(start) && !this.#keys.sentences);
  }

  #readsLikeNote(cells: Cells): boolean {
    if (this.width < 2 || this.#keys.notes) return false;
    return labelledNote.test(startOf(cells)) || (isAlone(cells) && plainNote.test(startOf(cells)));
  }

  #isCount(label: string, rest: Cells, rowsAbove: number): boolean {
    const counts = rest.length > 2 ? [] : rest.filter((cell) => /^\d+$/.test(cell)).map(Number);
    if (counts.length === 0) return false;
    if (!trailerLabel.test(label)) return countLabel.test(label);
    const isLikeRecords = rest.length + 1 === this.width && !this.#keys.codes;
    // The count may include the header and the trailer.
    return !isLikeRecords || counts.some((count) => count >= rowsAbove && count <= rowsAbove + 2);
  }
}

/** True if only the first cell holds anything. */
export function isAlone(cells: Cells): boolean {
  return cells.findLastIndex(Boolean) === 0;
}

/** A label such as "Total" or "North total", followed only by numbers. */
export function hasTotalsLabel(cells: Cells): boolean {
  const label = cells.find(Boolean) ?? '';
  if (!totalsLabel.test(label) && !groupTotalLabel.test(label) && !subtotalLabel.test(label)) return false;
  return hasOnlyNumbersBeside(cells);
}

function hasOnlyNumbersBeside(cells: Cells): boolean {
  const rest = cells.filter(Boolean).slice(1);
  return rest.length > 0 && rest.every(looksNumeric);
}

/** A film called "Total Recall" has such a label too. So it must say "subtotal", or have the sum of the rows above. */
export function isSubtotal(cells: Cells, above: readonly Cells[], followsSubtotal: boolean): boolean {
  if (subtotalLabel.test(cells.find(Boolean) ?? '')) return true;
  if (above.length < (followsSubtotal ? 1 : 2)) return false;
  return cells.some((cell, column) =>
    (['.', ','] as const).some((decimalMark) => {
      const numberOf = (text = ''): number =>
        Number(readValue('numeric', text.replace(/\p{Sc}/gu, ''), { decimalMark }));
      const total = numberOf(cell);
      if (!total) return false;
      const sum = above.reduce((all, row) => all + (numberOf(row[column]) || 0), 0);
      return Math.abs(sum - total) <= Math.abs(total) * 1e-4;
    }),
  );
}
