import type { ExpectedColumns } from '../layout/choose-header.js';
import { wordsOf } from './cut-line.js';
import { isRuler, ruledColumns } from './rulers.js';
import type { TopLine } from './top-lines.js';

export const isComment = (line: TopLine | undefined): boolean => line?.text.startsWith('#') ?? false;

/** A header may be a comment. The sign keeps its position. */
export const withoutCommentSign = (text: string): string => text.replace(/^#(?=.)/, ' ');

/** The parts of a line between bars or wide spaces. */
export function phrasesOf(text: string): string[] {
  const parts = text.split(/\s{2,}|\t|[|│┃║]/);
  return parts.map((part) => part.trim()).filter(Boolean);
}

/** Whether a line begins with words, and has no padding within it. */
export function isProse(text: string): boolean {
  return /^\W{0,2}\p{L}+(?::| \p{L}+:?) /u.test(text) && phrasesOf(text).length === 1;
}

/** How many of the table's columns a line names. */
export function knownNames(text: string, expected: ExpectedColumns | undefined): number {
  const plain = withoutCommentSign(text);
  return new Set([...phrasesOf(plain), ...wordsOf(plain)].filter((name) => expected?.isKnownName(name))).size;
}

/** Whether a ruler that shows several columns is directly under the line. */
export function isRuled(lines: readonly TopLine[], index: number): boolean {
  const [header, ruler] = [lines[index], lines[index + 1]];
  if (!header || !ruler || ruler.afterBlank || isRuler(header.text) || !isRuler(ruler.text)) return false;
  return ruledColumns(ruler.text, header.text, []) !== undefined;
}

/** A long comment may come before the table. Its last two lines may be the header and the units. */
export function startOfTable(lines: readonly TopLine[]): number {
  const first = lines.findIndex((line) => !isComment(line));
  return Math.max(0, (first < 0 ? lines.length : first) - 2);
}
