import { createHash } from 'node:crypto';
import { searchPattern, type Word, wordsOf } from './words.js';

/** Replaces the words that named an erased person. */
export const erasedMark = '[erased]';

/** A key or a personal value by which a text can name a person. */
export interface Identifier {
  readonly text: string;
  /** Names of tables or columns. A short identifier counts if one of them comes before it, as in `customer 7`. */
  readonly nouns: readonly string[];
  /** The other parts of a composite key, which the text must have too. */
  readonly alongside?: readonly string[] | undefined;
  /** The text may mean something else, as the first name `Jordan` does. It then counts only in free text. */
  readonly isAmbiguous?: boolean | undefined;
  /** No two people share a value in its column. So a grant that lists the value under that column means this person. */
  readonly isUnique?: boolean | undefined;
}

/**
 * How likely a text is to name the person, from most to least:
 * - `about`: free text about a table that has the person's rows. Even the key `7` counts.
 * - `any`: other free text. `C1` counts, but `7` only as in `customer 7`.
 * - `listed`: a value in a grant, on a column that may hold people. Short keys count as in `any`.
 * - `shared`: reference data, such as codes. Even `C1` counts only as in `customer C1`.
 */
export type TextKind = 'about' | 'any' | 'listed' | 'shared';

/** A name that must still be recognised, such as a loaded file's, is stored as this digest. */
export function concealedName(name: string): string {
  if (isConcealed(name)) return name;
  return `erased:${createHash('sha256').update(name).digest('hex').slice(0, 32)}`;
}

export function isConcealed(name: string): boolean {
  return /^erased:[0-9a-f]{32}$/.test(name);
}

const isSmallNumber = (text: string): boolean => /^-?\d{1,4}$/.test(text);
const isShort = (text: string): boolean => Buffer.byteLength(text) <= 3 || isSmallNumber(text);
const fold = (words: readonly Word[]): string => words.map(({ text }) => text.toLowerCase()).join(' ');
const keyWords = new Set(['id', 'key', 'no', 'nr', 'number']);
/** A number after one of these words is not a key: RED's own messages say `run 7` and `line 7`. */
const countedWords = new Set(['run', 'line', 'batch', 'group', 'version', 'reverses']);

/** Finds identifiers in text as whole words, in any case and with any separators: `Ann Lee` in `ann_lee.csv`. */
export class Redactor {
  /** A regular expression with which Postgres finds candidate texts. This class then decides. */
  readonly pattern: string;
  readonly #byPhrase = new Map<string, Identifier[]>();
  /** For each first word, the numbers of words that identifiers have, highest first. */
  readonly #lengths = new Map<string, number[]>();
  readonly #found: Set<Identifier> | undefined;

  /**
   * With `found`, the redactor only searches: it changes no text, and adds each identifier that it meets to the set.
   */
  constructor(identifiers: readonly Identifier[], found?: Set<Identifier>) {
    this.#found = found;
    const usable = identifiers.filter((identifier) => {
      const words = wordsOf(identifier.text);
      const [phrase, first] = [fold(words), fold(words.slice(0, 1))];
      if (phrase === '' || phrase === 'erased') return false;
      if (!this.#byPhrase.get(phrase)?.push(identifier)) this.#byPhrase.set(phrase, [identifier]);
      const lengths = [...new Set(this.#lengths.get(first)).add(words.length)];
      lengths.sort((left, right) => right - left);
      this.#lengths.set(first, lengths);
      return true;
    });
    this.pattern = searchPattern(usable.map(({ text }) => text));
  }

  get isEmpty(): boolean {
    return this.#byPhrase.size === 0;
  }

  /** The redacted text. `label` is the name under which the text is stored, such as a parameter's. */
  text(text: string, kind: TextKind, label: string = ''): string {
    const redacted = this.#redact(text, kind, label);
    return this.#found ? text : redacted;
  }

  /** Whether redaction changes the text. Always false for a redactor that only searches. */
  names(text: string, kind: TextKind, label?: string): boolean {
    return this.text(text, kind, label) !== text;
  }

  /** Whether the text names a person. Unlike `names`, this also answers for a redactor that only searches. */
  finds(text: string, kind: TextKind): boolean {
    return this.#redact(text, kind, '') !== text;
  }

  /** The name itself, or its digest if it names a person. */
  name(name: string, kind: TextKind = 'any'): string {
    return this.names(name, kind) ? concealedName(name) : name;
  }

  /** Redacts the texts, numbers and property names in a JSON value. */
  json<Value>(value: Value, kind: TextKind, label: string = ''): Value {
    if (typeof value === 'string' || typeof value === 'number') {
      // In `{ attempt: 7 }` the label says what the number is, so it is not a person's key.
      const isOther =
        kind === 'about' && label !== '' && !keyWords.has(label) && isSmallNumber(String(value));
      const text = this.text(String(value), isOther ? 'any' : kind, label);
      return text === String(value) ? value : (text as Value);
    }
    if (Array.isArray(value)) return value.map((item) => this.json(item, kind, label)) as Value;
    if (typeof value !== 'object' || value === null) return value;
    const entries = Object.entries(value).map(([name, item]) => [
      this.text(name, 'shared'),
      this.json(item, kind, name),
    ]);
    return Object.fromEntries(entries);
  }

  #redact(text: string, kind: TextKind, label: string): string {
    if (this.isEmpty || isConcealed(text)) return text;
    const words = wordsOf(text);
    const labelWords = wordsOf(label.replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2'));
    let [result, copied] = ['', 0];
    for (let at = 0; at < words.length; at++) {
      for (const length of this.#lengths.get(fold(words.slice(at, at + 1))) ?? []) {
        const span = words.slice(at, at + length);
        const before = [...labelWords, ...words.slice(Math.max(at - 2, 0), at)];
        const meant = (this.#byPhrase.get(fold(span)) ?? []).filter(
          (identifier) =>
            isMeant(identifier, text, span, before, kind) && hasAll(words, identifier.alongside),
        );
        if (meant.length === 0) continue;
        for (const identifier of meant) this.#found?.add(identifier);
        result += text.slice(copied, span[0]?.start) + erasedMark;
        copied = span.at(-1)?.end as number;
        // A search also notes shorter identifiers inside this one, which may turn out to be shared with other people.
        if (this.#found) continue;
        at += span.length - 1;
        break;
      }
    }
    return result + text.slice(copied);
  }
}

/** Whether the words in `span`, which spell the identifier, really name the person. docs/erasure.md has the rules. */
function isMeant(
  identifier: Identifier,
  text: string,
  span: readonly Word[],
  before: readonly Word[],
  kind: TextKind,
): boolean {
  const [start, end] = [span[0]?.start as number, span.at(-1)?.end as number];
  const [left, right] = [text.slice(Math.max(start - 2, 0), start), text.slice(end, end + 2)];
  // mary.ann@example.com is not ann@example.com.
  if (identifier.text.includes('@')) return !/[\p{L}\p{N}]\.$/u.test(left);
  if (/^\d+$/.test(identifier.text) && countedWords.has(fold(before.slice(-1)))) return false;
  if (identifier.isAmbiguous && kind === 'shared') return false;
  if (identifier.isAmbiguous && kind === 'listed')
    return !!identifier.isUnique && followsNoun(before, identifier);
  if (!isShort(identifier.text)) {
    // The key 10115 is a postcode too, and the key `jordan` is not the country.
    const isOther =
      /^\d{5,8}$/.test(text) || (/^\p{L}+$/u.test(identifier.text) && !text.includes(identifier.text));
    return kind !== 'shared' || !isOther || followsNoun(before, identifier);
  }
  if (!identifier.text.includes(text.slice(start, end))) return false;
  if (!isSmallNumber(identifier.text)) return kind !== 'shared' || followsNoun(before, identifier);
  // The number is part of a date, a time or a longer number.
  if (/\d[.,:/-]$/.test(left) || /^[.,:/-]\d/.test(right)) return false;
  // A small number counts after a noun, or if the text also has a more distinctive part of the same composite key.
  if (followsNoun(before, identifier) || identifier.alongside?.some((part) => !isSmallNumber(part)))
    return true;
  return kind === 'about';
}

/** As in `customer 7`, `customers/7` and `customerId: 7`. */
function followsNoun(before: readonly Word[], { nouns }: Identifier): boolean {
  const nounOf = (words: readonly Word[]): string =>
    fold((keyWords.has(fold(words.slice(-1))) ? words.slice(0, -1) : words).slice(-1)).replace(/s$/, '');
  const noun = nounOf(before);
  return noun !== '' && nouns.some((name) => nounOf(wordsOf(name)) === noun);
}

function hasAll(words: readonly Word[], parts: readonly string[] = []): boolean {
  return parts.every((part) => ` ${fold(words)} `.includes(` ${fold(wordsOf(part))} `));
}
