import type { Chunk } from '../files/open-content.js';
import { type ExpectedColumns, maxTopRows } from '../layout/choose-header.js';
import { wordsOf } from './cut-line.js';
import type { FixedWidthOptions } from './fixed-width-options.js';
import { isRuled, knownNames, phrasesOf, startOfTable } from './line-kinds.js';
import { isRuler, statedRows } from './rulers.js';
import { topLines } from './top-lines.js';

const maxLineLength = 2 ** 16;

/** Whether the top of a text file is aligned with spaces. In doubt it is CSV, which may also have just one column. */
export function looksAligned(
  chunk: Chunk,
  { fileName, skipLines, header }: FixedWidthOptions,
  expected: ExpectedColumns | undefined,
): boolean {
  const all = topLines(chunk, fileName, 1000, skipLines);
  const start = startOfTable(all);
  const top = all.slice(start, start + maxTopRows);
  const texts = top.map(({ text }) => text.slice(0, maxLineLength));
  const isKnown = (name: string): boolean =>
    expected?.isKnownName(name.trim().replace(/^"|"$/g, '')) ?? false;
  const names = (text: string, delimiter: string): boolean =>
    text.includes(delimiter) && text.split(delimiter).some(isKnown);
  if (top.some(({ text }, index) => isRuled(top, index) && !/[,;\t]/.test(text))) return true;
  if (texts.some((text) => [...',;\t|'].some((delimiter) => names(text, delimiter)))) return false;
  if (isRuler(texts[1] ?? '') && all.some(({ text }) => statedRows(text) !== undefined)) return true;
  if (!header && texts.some(isKnown)) return false;

  const hasWideSpace = (text: string): boolean => /\S {2,}\S/.test(text);
  const rows = texts.filter((text) => !text.startsWith('#'));
  const isDelimited = [...',;\t|'].some((delimiter) => {
    const first = rows.findIndex((text) => text.includes(delimiter));
    const below = rows.slice(Math.max(0, first));
    // Each value of an aligned column may hold a comma, but its header does not.
    const isUnderHeader = hasWideSpace(rows[first - 1] ?? '') && hasWideSpace(rows[first] ?? '');
    const count = below.filter((text) => text.includes(delimiter)).length;
    return !isUnderHeader && count * 2 > Math.min(rows.length, below.length + 1) && count * 3 > rows.length;
  });
  if (isDelimited || header?.length === 1) return false;
  if (header || texts.some((text) => wordsOf(text).length > 1 && knownNames(text, expected) > 0)) return true;

  const most = (test: (text: string) => boolean): boolean =>
    rows.filter(test).length * 2 >= rows.length && rows.length > 1;
  const last = rows.at(-1) ?? '';
  // One number among words may be part of a single value, as in `Main Street 12`.
  const isNumbers = (text: string): boolean =>
    wordsOf(text).length === wordsOf(rows[0] ?? '').length &&
    (text.match(/(?<!\S)-?[\d.]+(?!\S)/g)?.length ?? 0) > 1;
  // Lines of one length without a known name are fields with no space between them. Their message names `positions`.
  const isPacked =
    expected !== undefined &&
    rows.length > 1 &&
    last.length >= 10 &&
    rows.every((text) => text.length === last.length);
  return most((text) => phrasesOf(text).length > 1) || most(isNumbers) || isPacked;
}
