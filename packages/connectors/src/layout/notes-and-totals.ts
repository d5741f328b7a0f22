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
const countLabel = /^(?:trailer|trl|eof|(?:record|row)[ _]?count|(?:number|no\.?) of (?:records|rows)):?$/i;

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
const sentence = /^(?:\S+ +){4}\S/;

/** Judges rows by their wording, and by how they differ from the first records of their table. */
export class RowJudge {
  #records = 0;
  /** What the first cells of those records have been like. */
  readonly #seen = { note: false, sentence: false, otherThanCode: false };

  constructor(private readonly width: number) {}

  learn(cells: Cells): void {
    const [first = ''] = cells;
    if (this.#records >= 100 || cells.length !== this.width || isAlone(cells) || labelledNote.test(first))
      return;
    if (hasTotalsLabel(cells)) return;
    this.#records++;
    this.#seen.note ||= plainNote.test(first.slice(0, 200));
    this.#seen.sentence ||= sentence.test(first.slice(0, 200));
    this.#seen.otherThanCode ||= !/\d/.test(first) || /\s/.test(first);
  }

  /** Wherever it is in the table. */
  isNote(cells: Cells): boolean {
    const first = cells[0]?.slice(0, 200) ?? '';
    if (this.width < 2 || this.#seen.note) return false;
    return labelledNote.test(first) || (isAlone(cells) && plainNote.test(first));
  }

  /** Below the last record, less is needed. `isApart` says that an empty line comes before the row. */
  isFooter(cells: Cells, isApart: boolean): boolean {
    const [label = '', ...rest] = cells.filter(Boolean);
    const isCount = countLabel.test(label) && rest.length <= 2 && rest.some((cell) => /^\d+$/.test(cell));
    const isCounted = totalsLabel.test(label) && /^\d+ (?:rows|records|items)$/i.test(rest.join());
    const isLabelled = totalsLabel.test(label) || subtotalLabel.test(label);
    if (this.isNote(cells) || isCount || isCounted || (isLabelled && hasTotalsLabel(cells))) return true;
    // A last record that is cut off has too few fields, and must not pass as a note.
    if (this.width < 2 || !isAlone(cells) || !(isApart || cells.length === this.width)) return false;
    const start = label.slice(0, 200);
    if (this.#records === 0 || !/\p{L}/u.test(start) || !start.includes(' ')) return false;
    if (isApart && /\p{L}{3} .* /u.test(start)) return true;
    return !this.#seen.otherThanCode || (sentence.test(start) && !this.#seen.sentence);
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
