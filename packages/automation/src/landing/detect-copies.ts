import { parse } from 'node:path';

interface NamedFile {
  readonly name: string;
  readonly modifiedAt?: number | undefined;
}

/** The words of a file name, with a space before and after each: `a_1.csv` gives ` a 1 `. */
function wordsOf(name: string): string {
  return ` ${parse(name.replace(/\.gz$/i, ''))
    .name.replace(/[^\p{L}\p{N}]+/gu, ' ')
    .trim()} `;
}

/**
 * The words that a name adds to another, as `a (1).csv` adds `1` to `a.csv`. Unset if it does not contain the other.
 */
function addedWords(name: string, original: string): string | undefined {
  const [words, part] = [wordsOf(name), wordsOf(original)];
  return words.includes(part) ? words.replace(part, ' ') : undefined;
}

/** Whether a file has the modification time of an earlier one, or a name that contains the earlier one's. */
export function resembles(file: NamedFile, original: NamedFile): boolean {
  return file.modifiedAt === original.modifiedAt || addedWords(file.name, original.name) !== undefined;
}

/**
 * Whether a file with the same content as `original` is a copy of it. `since` are the files with other content that
 * came in between. Content alone does not decide: `status_3.csv` may say "open" again after `status_2.csv` said
 * "closed".
 */
export function isCopyOf(file: NamedFile, original: NamedFile, since: readonly NamedFile[]): boolean {
  const time = original.modifiedAt ?? Number.POSITIVE_INFINITY;
  // An equal time counts only if other files have later ones, because some senders give all files the same time.
  if (file.modifiedAt === time && since.some(({ modifiedAt = time }) => modifiedAt > time)) return true;
  const added = addedWords(file.name, original.name);
  // If nothing came in between, loading the file overwrites nothing, and records that its rows still hold.
  if (added === undefined || since.length === 0) return false;
  const isSeries = since.some(({ name }) => addedWords(name, original.name) !== undefined);
  return !isSeries || /\b(?:copy|resen[dt])\b/i.test(added);
}
