import {
  type OpenTable,
  type OwnedKey,
  type Owner,
  openTrackedOrDropped,
  type RowLink,
  readKeyChanges,
  textOf,
} from '@red/audit/internal';
import { encodeFields, type SqlTransaction, type Transaction } from '@red/core';
import { decodeFields } from '@red/core/internal';
import { readLinksBelow, type ScopedLink } from './links-below.js';

/** These encoded keys of subjects, and the keys that their tracked rows had before and no other row has ever had. */
export async function withFormerKeys(
  tx: Transaction,
  root: string,
  keys: readonly string[],
): Promise<string[]> {
  const own = (await readLinksBelow(tx, root)).find(({ stored }) => stored.isSubject);
  if (tx.kind === 'memory' || !own) return [...keys];
  const changes = await readKeyChanges(tx, await openTrackedOrDropped(tx, own.table), keys.map(decodeFields));
  const former = [...changes.values()].flat().filter(({ ranges }) => !ranges);
  return [...new Set([...keys, ...former.map(({ key }) => encodeFields(JSON.parse(key)))])];
}

/** Adds to the subjects' keys in `given` those that they had before, each for the time in which it was theirs. */
export async function followKeyChanges<Person extends Owner>(
  tx: SqlTransaction,
  tables: ReadonlyMap<string, OpenTable>,
  links: readonly ScopedLink[],
  given: Map<RowLink, OwnedKey<Person>[]>,
): Promise<void> {
  for (const own of links.filter(({ stored }) => stored.isSubject)) {
    // The history of a dropped table of subjects has changes of its own.
    const direct = links.filter((link) => link === own || link.parent?.table === own.table);
    await followIn(tx, tables.get(own.table) as OpenTable, given.get(own) ?? [], direct, given);
  }
}

async function followIn<Person extends Owner>(
  tx: SqlTransaction,
  subjects: OpenTable,
  people: readonly OwnedKey<Person>[],
  links: readonly ScopedLink[],
  given: Map<RowLink, OwnedKey<Person>[]>,
): Promise<void> {
  const byText = new Map(people.map((each) => [textOf(each.key), each]));
  const changes = await readKeyChanges(
    tx,
    subjects,
    people.map(({ key }) => key),
  );
  const changed = [...changes].flatMap(([present, keys]) =>
    keys.map(({ key, ranges }): OwnedKey<Person> => {
      const person = ((!ranges && byText.get(key)) || byText.get(present)) as OwnedKey<Person>;
      const values = JSON.parse(key);
      // Where keys get no pseudonym, the earlier one stays too.
      const pseudonym = textOf(person.pseudonym) === textOf(person.key) ? values : person.pseudonym;
      return { ...person, key: values, pseudonym, ranges };
    }),
  );
  for (const link of links) {
    const unchanged = given.get(link)?.filter(({ key }) => !changes.has(textOf(key) as string));
    if (unchanged) given.set(link, unchanged.concat(changed));
  }
}
