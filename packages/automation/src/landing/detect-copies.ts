import { parse } from 'node:path';

export interface NamedFile {
  readonly name: string;
  readonly modifiedAt?: number | undefined;
}

/** The words of a name, between spaces. */
function wordsOf(name: string): string {
  return ` ${parse(name.replace(/\.gz$/i, ''))
    .name.replace(/[^\p{L}\p{N}]+/gu, ' ')
    .trim()} `;
}

/** What a name adds to another, as `a (1).csv` adds `1` to `a.csv`. Nothing if it does not contain the other. */
function addedWords(name: string, original: string): string | undefined {
  const [words, part] = [wordsOf(name), wordsOf(original)];
  return words.includes(part) ? words.replace(part, ' ') : undefined;
}

/** Whether a file with the content of an earlier one also has its time or its name. */
export function resembles(file: NamedFile, original: NamedFile): boolean {
  return file.modifiedAt === original.modifiedAt || addedWords(file.name, original.name) !== undefined;
}

/**
 * Whether a file with the content of an earlier one is that one sent again, given the files with other content `since`.
 * Content alone does not tell: `status_3.csv` may say open again after `status_2.csv` said closed.
 */
export function isCopyOf(file: NamedFile, original: NamedFile, since: readonly NamedFile[]): boolean {
  const time = original.modifiedAt ?? Number.POSITIVE_INFINITY;
  // Some senders give all files one time.
  if (file.modifiedAt === time && since.some(({ modifiedAt = time }) => modifiedAt > time)) return true;
  const added = addedWords(file.name, original.name);
  // With nothing to overwrite, it may as well say that its rows still hold.
  if (added === undefined || since.length === 0) return false;
  const isSeries = since.some(({ name }) => addedWords(name, original.name) !== undefined);
  return !isSeries || /\b(?:copy|resen[dt])\b/i.test(added);
}
