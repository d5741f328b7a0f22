import { RedError, type Transaction } from '@red/core';
import type { StoredTable } from '@red/historisation';
import {
  type AffectedKey,
  type Erasure,
  isSubject,
  keyDomainOf,
  pseudonymOf,
  storageOf,
} from '@red/historisation/internal';
import { lookupEncodedKeys } from '@red/surrogate-keys';
import { isErasedName, type KeyEraser, keyNames } from '@red/surrogate-keys/internal';
import { withFused } from '../subjects.js';

const maxAttempts = 50;

export function hasHolds({ rules }: Erasure): boolean {
  return Object.values(rules).some(({ holdUntil }) => holdUntil !== undefined);
}

/**
 * Enters subjects in the ledger, and replaces their names in the key map by digests and a pseudonym. A key that was
 * never loaded gets a number under its digest alone. `keys` may be digests already.
 */
export async function enterSubjects(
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
  const listed = new Map(
    (await ledger.find(table.name, bsks)).filter(isSubject).map((key) => [key.bsk, key]),
  );
  const fresh = [...names].filter(([bsk]) => !listed.has(bsk));
  const given = new Map(asked.map((bsk, index) => [bsk, keys[index] as string]));
  const plainest = ([bsk, [name = '']]: [number, string[]]): string =>
    isErasedName(name) ? (given.get(bsk) ?? name) : name;
  const pseudonyms = await choosePseudonyms(
    tx,
    table,
    eraser,
    new Map(fresh.map((entry) => [entry[0], plainest(entry)])),
  );
  for (const [bsk, { pseudonym }] of listed) pseudonyms.set(bsk, pseudonym as string);
  await eraser.rename(new Map([...pseudonyms].map(([bsk, pseudonym]) => [bsk, [pseudonym]])));

  ledger.save(erasure);
  // Erasing somebody again does not end the holds of the first time.
  const entering = bsks.filter((bsk) => !listed.has(bsk) || !hasHolds(listed.get(bsk)?.erasure as Erasure));
  const earlier = await ledger.dependantsOf(
    table.name,
    entering.filter((bsk) => listed.has(bsk)),
  );
  ledger.add([
    ...entering.map((bsk) => ({
      table: table.name,
      bsk,
      erasure,
      subjectBsk: bsk,
      pseudonym: pseudonyms.get(bsk),
    })),
    ...earlier.map((entry) => ({ ...entry, erasure })),
  ]);

  for (const [index, bsk] of asked.entries()) names.get(bsk)?.push(keys[index] as string);
  const subjects = [...names].map(([bsk, all]) => ({ bsk, names: [...new Set(all)], renamed: true }));
  return { subjects, unknown: unknown.length };
}

/** Where some parts of a key are marked personal, the others, such as a tenant, stay. Short types can collide. */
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
