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
  /**
   * It is a key of the application's, whose keys are often plain numbers. If it is short or a number, it counts only
   * after a noun. So it does in a user's name, unless it is a UUID.
   */
  readonly needsNoun?: boolean | undefined;
  /** `only`: it counts only as the whole name of a user. `never`: it may be the name of another user. */
  readonly asUser?: 'only' | 'never' | undefined;
  /** What replaces a user's name that is nothing but this identifier. */
  readonly pseudonym?: string | undefined;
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

/** The name under which an erased person has acted, given the pseudonym that their key has in its domain. */
export function actorPseudonym(domain: string, keyPseudonym: string): string {
  return isConcealed(keyPseudonym) ? keyPseudonym : concealedName(`${domain}\n${keyPseudonym}`);
}

export function isConcealed(name: string): boolean {
  return /^erased:[0-9a-f]{32}$/.test(name);
}

const isSmallNumber = (text: string): boolean => /^-?\d{1,4}$/.test(text);
const isShort = (text: string): boolean => Buffer.byteLength(text) <= 3 || isSmallNumber(text);
const fold = (words: readonly Word[]): string => words.map(({ text }) => text.toLowerCase()).join(' ');
const isUuid = (text: string): boolean => /^[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i.test(text);
/** The properties of RED's records that say who acted. */
const userLabels = new Set(['user', 'author']);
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
  readonly #byUserName = new Map<string, Identifier[]>();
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
      if (identifier.asUser === 'only') {
        const { text } = identifier;
        this.#byUserName.set(text, [...(this.#byUserName.get(text) ?? []), identifier]);
        return true;
      }
      if (!this.#byPhrase.get(phrase)?.push(identifier)) this.#byPhrase.set(phrase, [identifier]);
      const lengths = [...new Set(this.#lengths.get(first)).add(words.length)];
      lengths.sort((left, right) => right - left);
      this.#lengths.set(first, lengths);
      return true;
    });
    this.pattern = searchPattern(usable.map(({ text }) => text));
  }

  get isEmpty(): boolean {
    return this.#byPhrase.size + this.#byUserName.size === 0;
  }

  /** The redacted text. `label` is the name under which the text is stored, such as a parameter's. */
  text(text: string, kind: TextKind, label: string = ''): string {
    const { redacted, met } = this.#redact(text, kind, label);
    this.#note(met);
    return this.#found ? text : redacted;
  }

  /** The same for the name of a user. If that is an erased person's, the result is their pseudonym. */
  user(name: string, kind: TextKind = 'any'): string {
    const redacted = this.#redactUser(name, kind);
    return this.#found ? name : redacted;
  }

  /** Whether a user of this name would be redacted. A redactor that only searches does not note it. */
  mayBeUser(name: string): boolean {
    return this.#byUserName.has(name) || this.#redact(name, 'any', '', true).met.length > 0;
  }

  /** Whether redaction changes the text. Always false for a redactor that only searches. */
  names(text: string, kind: TextKind, label?: string): boolean {
    return this.text(text, kind, label) !== text;
  }

  /** Whether the text names a person. Unlike `names`, this also answers for a redactor that only searches. */
  finds(text: string, kind: TextKind): boolean {
    const { met } = this.#redact(text, kind, '');
    this.#note(met);
    return met.length > 0;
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
      const text = userLabels.has(label)
        ? this.user(String(value), kind)
        : this.text(String(value), isOther ? 'any' : kind, label);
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

  #note(met: readonly Identifier[]): void {
    for (const identifier of met) this.#found?.add(identifier);
  }

  #redactUser(name: string, kind: TextKind): string {
    const named = this.#byUserName.get(name);
    const { redacted, met } = this.#redact(name, kind, '', true);
    this.#note([...(named ?? []), ...met]);
    if (!named && (met.length === 0 || wordsOf(redacted.replaceAll(erasedMark, '')).length > 0))
      return redacted;
    // Two people who were erased together may have had the same name. It then gets the pseudonym of neither.
    const [pseudonym, other] = new Set((named ?? met).flatMap((identifier) => identifier.pseudonym ?? []));
    return pseudonym === undefined || other !== undefined ? erasedMark : pseudonym;
  }

  #redact(
    text: string,
    kind: TextKind,
    label: string,
    isUser: boolean = false,
  ): { redacted: string; met: Identifier[] } {
    const met: Identifier[] = [];
    if (this.#byPhrase.size === 0 || isConcealed(text)) return { redacted: text, met };
    const words = wordsOf(text);
    const labelWords = wordsOf(label.replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2'));
    let [result, copied] = ['', 0];
    for (let at = 0; at < words.length; at++) {
      for (const length of this.#lengths.get(fold(words.slice(at, at + 1))) ?? []) {
        const span = words.slice(at, at + length);
        const before = [...labelWords, ...words.slice(Math.max(at - 2, 0), at)];
        const meant = (this.#byPhrase.get(fold(span)) ?? []).filter(
          (identifier) =>
            isMeant(identifier, text, span, before, kind) &&
            hasAll(words, identifier.alongside) &&
            (!isUser || isMeantAsUser(identifier, text, span, before)),
        );
        if (meant.length === 0) continue;
        met.push(...meant);
        result += text.slice(copied, span[0]?.start) + erasedMark;
        copied = span.at(-1)?.end as number;
        // A search also notes shorter identifiers inside this one, which may turn out to be shared with other people.
        if (this.#found) continue;
        at += span.length - 1;
        break;
      }
    }
    return { redacted: result + text.slice(copied), met };
  }
}

/** Whether the words in `span`, which spell the identifier, really name the person. docs/guides/erasure.md has the rules. */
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
  const isPlain = !isUuid(identifier.text) && (isShort(identifier.text) || !/\p{L}/u.test(identifier.text));
  if (identifier.needsNoun && isPlain && !followsNoun(before, identifier)) return false;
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

/** The name of a user is seldom prose. So `ann-smith` and `Ann Smith` are other users than `ann`. */
function isMeantAsUser(
  identifier: Identifier,
  name: string,
  span: readonly Word[],
  before: readonly Word[],
): boolean {
  if (identifier.asUser === 'never') return false;
  const [left, right] = [name.slice(0, span[0]?.start), name.slice(span.at(-1)?.end)];
  if (identifier.isAmbiguous) return wordsOf(`${left} ${right}`).length === 0;
  if (identifier.alongside) return true;
  if (/^[-_.@+][\p{L}\p{N}]/u.test(right)) return false;
  if (followsNoun(before, identifier)) return true;
  return !/[\p{L}\p{N}][-_.@+]$/u.test(left) && (!identifier.needsNoun || isUuid(identifier.text));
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
