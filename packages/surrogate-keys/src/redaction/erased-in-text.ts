import { encodeFields, type Fragment, type SqlDatabase, sql, type Transaction } from '@red/core';
import { decodeFields, isInUse, isStorable, withLiterals } from '@red/core/internal';
import { erasedName } from '../model/erased-keys.js';
import { type DomainSecret, findSecret, type StoredSecret } from '../model/erasure-secret.js';
import { keysFormat } from '../postgres/keys-format.js';
import { domainSecrets, keyNames } from '../transaction/key-eraser.js';
import { lookupEncodedKeys } from '../transaction/open-key-map.js';
import { actorDomain } from './erased-actors.js';
import { actorPseudonym, type Identifier, Redactor } from './redactor.js';
import { wordsOf } from './words.js';

/** The number of words that a key in a text may have. A UUID has five. */
const maxWords = 8;
const maxKeyLength = 256;

const noRedactor = new Redactor([]);

/** An SQL condition: some key has been erased. Undefined if this handle does not know yet that the catalogue exists. */
export function anyKeyIsErased(db: SqlDatabase): Fragment | undefined {
  if (!isInUse(db, keysFormat)) return undefined;
  return sql`exists (select from ${db.name('adm', 'key_domain')} where erasure is not null)`;
}

/** All key domains. None if their catalogue is not installed, or this role may not read it. */
export async function readableDomains(tx: Transaction): Promise<DomainSecret[]> {
  if (tx.kind === 'postgres' && !isInUse(tx.db, keysFormat)) {
    const catalogue = withLiterals(tx.db.name('adm', 'key_domain'));
    const readable = await tx.query(
      sql`select where has_table_privilege(to_regclass(${catalogue}), 'select')`,
    );
    if (readable.length === 0) return [];
  }
  return domainSecrets(tx);
}

export async function hasErasedKeys(tx: Transaction): Promise<boolean> {
  return (await readableDomains(tx)).some(({ secret }) => secret);
}

/**
 * A redactor for the erased keys that occur in the strings of `value`, which is about to be stored. They are
 * recognised by their digests. Erased personal values have no digest, so they cannot be recognised.
 */
export async function erasedKeysIn(
  tx: Transaction,
  value: unknown,
  known?: readonly DomainSecret[],
): Promise<Redactor> {
  const texts = textsIn(value);
  const domains =
    texts.length > 0 ? (known ?? (await readableDomains(tx))).filter(({ secret }) => secret) : [];
  const candidates = domains.length > 0 ? [...new Set(texts.flatMap(possibleKeys))] : [];
  const found = await Promise.all(domains.map((domain) => erasedAmong(tx, domain, candidates)));
  return found.some(({ length }) => length > 0) ? new Redactor(found.flat()) : noRedactor;
}

async function erasedAmong(
  tx: Transaction,
  { name, secret: stored }: DomainSecret,
  keys: readonly string[],
): Promise<Identifier[]> {
  const secret = findSecret(tx.db, stored as StoredSecret);
  if (!secret) return [];
  const uids = await lookupEncodedKeys(
    tx,
    name,
    keys.map((key) => erasedName(secret, name, key)),
  );
  const names = await keyNames(tx, name).of(uids.filter((uid) => uid !== undefined));
  return keys.flatMap((key, index) => {
    // A key whose erasure was lifted has its name again, beside the digest.
    const all = names.get(uids[index] ?? 0);
    if (!all || all.includes(key)) return [];
    const parts = decodeFields(key) as string[];
    const ofDomain = {
      nouns: [name],
      // The name of a tracked table has its schema, and so a dot.
      needsNoun: !name.startsWith('table:') || name.includes('.'),
      asUser: name === actorDomain ? ('only' as const) : undefined,
      pseudonym:
        name === actorDomain || name.startsWith('table:')
          ? actorPseudonym(name, all[0] as string)
          : undefined,
    };
    if (ofDomain.needsNoun || parts.length === 1) return { ...ofDomain, text: parts.join('/') };
    return parts.map((text, at) => ({ ...ofDomain, text, alongside: parts.toSpliced(at, 1) }));
  });
}

/** The JSON value without the erased keys in it. `known` is the result of `readableDomains`, if the caller has it. */
export async function withoutErasedKeys<Value>(
  tx: Transaction,
  value: Value,
  known?: readonly DomainSecret[],
): Promise<Value> {
  const redactor = await erasedKeysIn(tx, value, known);
  return redactor.isEmpty ? value : redactor.json(value, 'any');
}

function textsIn(value: unknown): string[] {
  if (typeof value === 'string' || typeof value === 'number') return [String(value)];
  if (Array.isArray(value)) return value.flatMap(textsIn);
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([name, item]) =>
    item === undefined ? [] : [name, ...textsIn(item)],
  );
}

/**
 * The encoded keys that a text may contain:
 * - the whole text;
 * - each run of words with at most two spaces and no field separator, such as `CUST-7` or `Ann Lee`;
 * - each two or three items in a row as a composite key, such as `acme/7`.
 */
function possibleKeys(text: string): string[] {
  const words = wordsOf(text);
  const phrases = words.flatMap(({ start }, at) =>
    words.slice(at, at + maxWords).flatMap(({ end }) => {
      const phrase = text.slice(start, end);
      if (phrase.length > maxKeyLength || /[,;|"\t\n]/.test(phrase) || phrase.split(' ').length > 3)
        return [];
      return text[start - 1] === '+' ? [phrase, `+${phrase}`] : [phrase];
    }),
  );
  const items = text.split(/[\s/,;:|"()[\]]+|[.!?]$/).filter(Boolean);
  const composite = [2, 3].flatMap((size) =>
    items.slice(size - 1).map((_, at) => items.slice(at, at + size)),
  );
  return [[text], ...phrases.map((phrase) => [phrase]), ...composite]
    .filter((parts) => parts.every((part) => part.length <= maxKeyLength && isStorable(part)))
    .map(encodeFields);
}
