import { encodeFields, type Fragment, type SqlDatabase, sql, type Transaction } from '@red/core';
import { decodeFields, isStorable, withLiterals } from '@red/core/internal';
import { memoryDomains } from '../memory/memory-key-map.js';
import { erasedName } from '../model/erased-keys.js';
import { findSecret, type StoredSecret } from '../model/erasure-secret.js';
import { parseSecret } from '../postgres/key-names.js';
import { keysInUse } from '../postgres/keys-format.js';
import { keyNames } from '../transaction/key-eraser.js';
import { lookupEncodedKeys } from '../transaction/lookup-encoded-keys.js';
import { type Identifier, Redactor } from './redactor.js';
import { wordsOf } from './words.js';

/** A UUID has five. */
const maxWords = 8;
const longestKey = 256;

/** For a statement that is sent anyway: whether any key was ever erased. Nothing where that takes a query of its own. */
export function anyKeyIsErased(db: SqlDatabase): Fragment | undefined {
  if (!keysInUse(db).known) return undefined;
  return sql`exists (select from ${db.name('adm', 'key_domain')} where erasure is not null)`;
}

/** Each has the secret if it has erased keys. */
export async function keyDomains(
  tx: Transaction,
): Promise<{ name: string; secret?: StoredSecret | undefined }[]> {
  if (tx.kind === 'memory') return memoryDomains(tx);
  const catalogue = tx.db.name('adm', 'key_domain');
  const readable = sql`select where has_table_privilege(to_regclass(${withLiterals(catalogue)}), 'select')`;
  if (!keysInUse(tx.db).known && (await tx.query(readable)).length === 0) return [];
  const rows = await tx.query(sql`select name, erasure from ${catalogue} order by name`);
  return rows.map(({ name, erasure }) => ({ name: name as string, secret: parseSecret(erasure) }));
}

export async function hasErasedKeys(tx: Transaction): Promise<boolean> {
  return (await keyDomains(tx)).some(({ secret }) => secret);
}

/**
 * For text that is about to be stored: a redactor for the erased keys among the strings of `value`. They are known by
 * their digests. Personal values leave no digest, so they cannot be recognised.
 */
export async function erasedKeysIn(tx: Transaction, value: unknown): Promise<Redactor> {
  const texts = textsIn(value);
  const domains = texts.length > 0 ? (await keyDomains(tx)).filter(({ secret }) => secret) : [];
  const candidates = domains.length > 0 ? [...new Set(texts.flatMap(possibleKeys))] : [];
  const identifiers: Identifier[] = [];
  for (const { name, secret: stored } of domains) {
    const secret = findSecret(tx.db, stored as StoredSecret);
    if (!secret) continue;
    const digests = candidates.map((key) => erasedName(secret, name, key));
    const uids = await lookupEncodedKeys(tx, name, digests);
    const names = await keyNames(tx, name).of(uids.filter((uid) => uid !== undefined));
    for (const [index, key] of candidates.entries()) {
      // A key whose erasure was lifted has its name again, beside the digest.
      if (names.get(uids[index] ?? 0)?.includes(key) !== false) continue;
      const parts = decodeFields(key) as string[];
      identifiers.push(
        ...parts.map((text, at) => ({ text, nouns: [name], alongside: parts.toSpliced(at, 1) })),
      );
    }
  }
  return new Redactor(identifiers);
}

/** The JSON value without the erased keys in it. */
export async function withoutErasedKeys<Value>(tx: Transaction, value: Value): Promise<Value> {
  const redactor = await erasedKeysIn(tx, value);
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
 * Encoded: the text itself, each stretch of words that has at most two spaces and none of the signs that part fields, and
 * each two or three items in a row as a composite key, as in `acme/7`.
 */
function possibleKeys(text: string): string[] {
  const words = wordsOf(text);
  const stretches = words.flatMap(({ start }, at) =>
    words.slice(at, at + maxWords).flatMap(({ end }) => {
      const stretch = text.slice(start, end);
      if (stretch.length > longestKey || /[,;|"\t\n]/.test(stretch) || stretch.split(' ').length > 3)
        return [];
      return text[start - 1] === '+' ? [stretch, `+${stretch}`] : [stretch];
    }),
  );
  const items = text.split(/[\s/,;:|"()[\]]+|[.!?]$/).filter(Boolean);
  const composite = [2, 3].flatMap((size) =>
    items.slice(size - 1).map((_, at) => items.slice(at, at + size)),
  );
  return [[text], ...stretches.map((stretch) => [stretch]), ...composite]
    .filter((parts) => parts.every((part) => part.length <= longestKey && isStorable(part)))
    .map(encodeFields);
}
