import { holdsRow, type Match, type Owner, owning, type Values, valuesOf } from '@red/audit/internal';
import { encodeFields, type Transaction } from '@red/core';
import { encodeField } from '@red/core/internal';
import { lookupEncodedKeys } from '@red/surrogate-keys';
import { openKeyEraser } from '@red/surrogate-keys/internal';
import type { KeyWriters } from '../../history/key-writers.js';
import { pseudonymOf } from '../../model/privacy/pseudonyms.js';
import { keyDomainOf, type StoredTable } from '../../model/table/stored-table.js';
import { storageOf } from '../../store/storage-of.js';
import type { EarlierOwner } from '../matching/earlier-owners.js';
import type { ErasedOwner, LinkedRows } from './find-linked.js';

/** The keys of a tracked table's rows whose last state is a person's. `table` stands for it. */
export function ownedRowKeys<Person extends Owner>(
  { links, rows }: LinkedRows<Person>,
  table: StoredTable,
): { key: Values; own: Match<Person>[] }[] {
  const label = links.find(({ name }) => name === table.name)?.table;
  return rows.flatMap(({ row, matches }) => {
    const last = row.table === label ? row.states.findLast(holdsRow) : undefined;
    const own = last ? owning(matches.get(last)) : [];
    return last && own.length > 0 ? { key: valuesOf(last, table.key), own } : [];
  });
}

/** By encoded key, when the rows of a tracked table that are now other people's were erased people's. */
export async function earlierOwnersOf(
  tx: Transaction,
  { links, rows }: LinkedRows<ErasedOwner>,
  table: StoredTable,
): Promise<Map<string, EarlierOwner[]>> {
  const label = links.find(({ name }) => name === table.name)?.table;
  const times = new Map(rows.flatMap(({ row }) => row.states.map(({ step, at }) => [step, at] as const)));
  // A time that is not known is NaN, and so lies before and after nothing.
  const timeOf = (step: number): number => (step === 0 ? 0 : Date.parse(times.get(step) ?? ''));
  const passedOn = rows.flatMap(({ row, spans }) => {
    const last = spans.at(-1);
    const isPassedOn = row.table === label && last && owning(last.matches).length === 0;
    return isPassedOn ? { name: encodeFields(valuesOf(last.state, table.key)), spans } : [];
  });
  const bsks = await lookupEncodedKeys(
    tx,
    keyDomainOf(table.name),
    passedOn.map(({ name }) => name),
  );
  const found = new Map<string, EarlierOwner[]>();
  for (const [place, { name, spans }] of passedOn.entries()) {
    const bsk = bsks[place];
    const owners = spans.flatMap(({ from, matches }, index) => {
      const [own, next] = [owning(matches), spans[index + 1]];
      if (!bsk || !own[0] || !next || own.some(({ isHeld }) => isHeld)) return [];
      const erased = {
        ...own[0].holder.owner.erased,
        table: table.name,
        bsk,
        pseudonym: undefined,
        periods: undefined,
      };
      // Rows that were stored before their parent go with its first owner.
      return { erased, from: index === 0 ? 0 : timeOf(from), until: timeOf(next.from) };
    });
    if (owners.length > 0) found.set(name, owners);
  }
  return found;
}

/** Adds to the ledger the keys of erased people's rows in a tracked table, for the historised rows that refer to them. */
export async function addOwnedKeys(
  tx: Transaction,
  writers: KeyWriters,
  linked: LinkedRows<ErasedOwner>,
  table: StoredTable,
): Promise<{ bsk: number; names: string[]; renamed: boolean }[]> {
  const due = ownedRowKeys(linked, table).filter(({ own }) => !own.some(({ isHeld }) => isHeld));
  if (due.length === 0 || table.key.length === 0) return [];
  const names = due.map(({ key }) => encodeFields(key));
  const bsks = await writers.resolve(table.name, names);
  await writers.finish();
  const eraser = await openKeyEraser(tx, keyDomainOf(table.name));

  const entries = due.map(({ key, own }, index) => {
    const { erased, replaced } = (own[0] as Match<ErasedOwner>).holder.owner;
    const parts = table.columns.map(({ name, type, personal }, place) => {
      const part = key[place] ?? null;
      if (personal)
        return pseudonymOf(type, encodeField(part), eraser.erasedName(`${place} ${names[index]}`).slice(2));
      const refers = own.some(({ link }) => link.columns.includes(name));
      return encodeField((refers && replaced.get(part)) || part);
    });
    const pseudonym = parts.join('\t') === names[index] ? undefined : parts.join('\t');
    return { ...erased, table: table.name, bsk: bsks[index] as number, pseudonym, periods: undefined };
  });
  const renames = new Map(entries.flatMap(({ bsk, pseudonym }) => (pseudonym ? [[bsk, [pseudonym]]] : [])));
  if (renames.size > 0) await eraser.rename(renames);
  storageOf(tx).ledger.add(entries);
  return entries.map(({ bsk }, index) => ({
    bsk,
    names: [names[index] as string],
    renamed: renames.has(bsk),
  }));
}
