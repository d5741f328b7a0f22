import { RedError, type Transaction } from '@red/core';
import { lookupEncodedKeys } from '@red/surrogate-keys';
import { isErasedName, type KeyEraser, keyNames } from '@red/surrogate-keys/internal';
import { hasHolds, isSubject } from '../../model/privacy/ledger-entries.js';
import { pseudonymOf } from '../../model/privacy/pseudonyms.js';
import type { Erasure } from '../../model/records/privacy-records.js';
import { keyDomainOf, type StoredTable } from '../../model/table/stored-table.js';
import { storageOf } from '../../store/storage-of.js';
import { withFused } from '../ledger/subjects.js';
import type { AffectedKey } from './erase-keys.js';

const maxAttempts = 50;

/**
 * The first step of an erasure: adds subjects to the ledger, and replaces their names in the key map by digests and a
 * pseudonym. A key that was never loaded gets a `bsk` under its digest, and counts as `unknown`. `keys` may be
 * digests.
 */
export async function addSubjects(
  tx: Transaction,
  table: StoredTable,
  eraser: KeyEraser,
  erasure: Erasure,
  keys: readonly string[],
): Promise<{ subjects: AffectedKey[]; unknown: number }> {
  const domain = keyDomainOf(table.name);
  const { ledger } = storageOf(tx);
  const found = await lookupEncodedKeys(tx, domain, keys);
  const unknown = keys.filter((_, index) => found[index] === undefined);
  const numbered = (await eraser.resolve(unknown.map(eraser.erasedName))).values();
  const asked = found.map((bsk) => bsk ?? (numbered.next().value as number));
  const bsks = await withFused(tx, table, asked);

  const names = await keyNames(tx, domain).of(bsks);
  const present = (await ledger.find(table.name, bsks)).filter(isSubject);
  const erasedBefore = new Map(present.map((key) => [key.bsk, key]));
  const given = new Map(asked.map((bsk, index) => [bsk, keys[index] as string]));
  const plainNames = new Map<number, string>();
  for (const [bsk, [name = '']] of names)
    if (!erasedBefore.has(bsk)) plainNames.set(bsk, isErasedName(name) ? (given.get(bsk) ?? name) : name);
  const pseudonyms = await choosePseudonyms(tx, table, eraser, plainNames);
  for (const [bsk, { pseudonym }] of erasedBefore) pseudonyms.set(bsk, pseudonym as string);
  await eraser.rename(new Map([...pseudonyms].map(([bsk, pseudonym]) => [bsk, [pseudonym]])));

  ledger.save(erasure);
  // Erasing somebody again does not end the holds of the first time.
  const onHold = new Set(present.filter((key) => hasHolds(key.erasure)).map(({ bsk }) => bsk));
  const added = bsks.filter((bsk) => !onHold.has(bsk));
  const again = added.filter((bsk) => erasedBefore.has(bsk));
  const entries = [
    ...added.map((bsk) => ({ table: table.name, bsk, subjectBsk: bsk, pseudonym: pseudonyms.get(bsk) })),
    ...(await ledger.dependantsOf(table.name, again)),
  ];
  ledger.add(entries.map((entry) => ({ ...entry, erasure })));

  for (const [index, bsk] of asked.entries()) names.get(bsk)?.push(keys[index] as string);
  const subjects = [...names].map(([bsk, all]) => ({ bsk, names: [...new Set(all)], renamed: true }));
  return { subjects, unknown: unknown.length };
}

/**
 * Gives each key a pseudonym that no other key has; short types can collide, and then get another attempt. If some
 * parts of the key are marked personal, the others stay, such as a tenant.
 */
async function choosePseudonyms(
  tx: Transaction,
  { name, key, columns }: StoredTable,
  eraser: KeyEraser,
  keys: ReadonlyMap<number, string>,
): Promise<Map<number, string>> {
  const parts = key.map((part) => columns.find((column) => column.name === part) as (typeof columns)[number]);
  const marked = parts.some(({ personal }) => personal);
  function candidate(plain: string, attempt: number): string {
    const fields = isErasedName(plain) ? undefined : plain.split('\t');
    const chosen = parts.map(({ type, personal }, index) => {
      const field = fields?.[index] ?? 'f';
      if (fields && marked && !personal) return field;
      return pseudonymOf(type, field, eraser.erasedName(`${attempt} ${index} ${plain}`).slice(2));
    });
    return chosen.join('\t');
  }

  const chosen = new Map<number, string>();
  const taken = new Set<string>();
  for (let attempt = 0; chosen.size < keys.size; attempt++) {
    if (attempt === maxAttempts)
      throw new RedError(
        'LIMIT_EXCEEDED',
        `The key of table "${name}" has no room for more pseudonyms. Nothing was erased.`,
      );
    const open = [...keys].filter(([bsk]) => !chosen.has(bsk));
    const candidates = open.map(([, plain]) => candidate(plain, attempt));
    const owners = await lookupEncodedKeys(tx, keyDomainOf(name), candidates);
    for (const [index, [bsk]] of open.entries()) {
      const pseudonym = candidates[index] as string;
      if ((owners[index] ?? bsk) === bsk && taken.size < taken.add(pseudonym).size)
        chosen.set(bsk, pseudonym);
    }
  }
  return chosen;
}
