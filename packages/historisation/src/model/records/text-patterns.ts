// Text is matched by regular expressions that mean the same in JavaScript and in Postgres. They list the cases of each
// letter, because what Postgres takes for equal cases depends on the database's locale.

/** The inside of a character class: spaces and punctuation. Every other character belongs to a word. */
export const separators: string =
  '\\u0001-\\u002f\\u003a-\\u0040\\u005b-\\u0060\\u007b-\\u00bf\\u2000-\\u206f\\u3000-\\u3003';

const separator = new RegExp(`[${separators}]`, 'u');

/** A character in each of its cases that is one character too, so `ß` does not match `SS`. */
function casesOf(character: string): string[] {
  const upper = character.toUpperCase();
  const cases = [character, upper, character.toLowerCase(), upper.toLowerCase()];
  // Sigma has a second lower case, for the end of a word.
  if (upper === 'Σ') cases.push('ς');
  return [...new Set(cases)].filter((each) => [...each].length === 1);
}

function patternOf(character: string): string {
  if (separator.test(character)) return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const cases = casesOf(character);
  return cases.length === 1 ? character : `[${cases.join('')}]`;
}

/** A pattern for this text in any case, with no character of it taken as an operator. */
export function textPattern(text: string, at: 'anywhere' | 'start' | 'start of a word'): string {
  const characters = [...text];
  const pattern = characters.map(patternOf).join('');
  if (at === 'start') return `^${pattern}`;
  const startsWord = at === 'start of a word' && !separator.test(characters[0] ?? '');
  return startsWord ? `(?:^|[${separators}])${pattern}` : pattern;
}

const maxPrefixes = 32;
const maxPrefixLength = 64;

/**
 * What a search index must have for a value that matches `term` at the start of a word. For each word of the term it
 * gives prefixes, of which one starts a word of the value. The index has ASCII letters in lower case, and others as they are.
 */
export function wordPrefixes(term: string): string[][] {
  const words = term.split(separator).filter((word) => word !== '');
  return words.map((word) => {
    let prefixes = [''];
    for (const character of [...word].slice(0, maxPrefixLength)) {
      const cases = [
        ...new Set(casesOf(character).map((each) => (each < '\x80' ? each.toLowerCase() : each))),
      ];
      if (prefixes.length * cases.length > maxPrefixes) break;
      prefixes = prefixes.flatMap((prefix) => cases.map((each) => prefix + each));
    }
    return prefixes;
  });
}
