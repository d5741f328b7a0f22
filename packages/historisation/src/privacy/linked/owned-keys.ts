import { holdsRow, type Match, type Owner, owning, type Values, valuesOf } from '@red/audit/internal';
import { encodeFields, type Transaction } from '@red/core';
import { encodeField } from '@red/core/internal';
import { openKeyEraser } from '@red/surrogate-keys/internal';
import type { KeyWriters } from '../../history/key-writers.js';
import { pseudonymOf } from '../../model/privacy/pseudonyms.js';
import { keyDomainOf, type StoredTable } from '../../model/table/stored-table.js';
import { storageOf } from '../../store/storage-of.js';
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
