/** Scripts that put no space between words, so that each character counts as one. */
const unspaced = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}`;
const wordPattern = new RegExp(String.raw`[${unspaced}]|(?:(?![${unspaced}])[\p{L}\p{N}\p{M}])+`, 'gu');

export interface Word {
  readonly text: string;
  readonly start: number;
  readonly end: number;
}

/** The runs of letters and digits. An underscore separates words, as in `export_C7.csv`. */
export function wordsOf(text: string): Word[] {
  return Array.from(text.matchAll(wordPattern), ({ 0: word, index }) => ({
    text: word,
    start: index,
    end: index + word.length,
  }));
}

function longestAsciiWord(phrase: string): string | undefined {
  const words = wordsOf(phrase).filter(({ text }) => /^[a-z0-9]+$/i.test(text));
  return words.sort((left, right) => right.text.length - left.text.length)[0]?.text;
}

/** A Postgres pattern, for `~*`, that finds at least every text or JSON with one of these phrases. */
export function searchPattern(phrases: readonly string[]): string {
  const needles = new Set(phrases.map(longestAsciiWord));
  // A long alternation is slower than reading every text.
  if (needles.size > 200) return '.';
  const words = [...needles].filter((needle) => needle !== undefined).map((needle) => needle.slice(0, 100));
  const start = String.raw`(^|[^a-z0-9]|\\[bfnrt]|\\u[0-9a-f]{4})`;
  const ends = words.map((word) => (word.length < 100 ? `${word}($|[^a-z0-9])` : word));
  return [
    ...(words.length > 0 ? [`${start}(${ends.join('|')})`] : []),
    // Postgres folds the case of other letters only in some locales.
    ...(needles.has(undefined) ? [String.raw`[^\u0001-\u007f]`] : []),
  ].join('|');
}
