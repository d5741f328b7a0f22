import { type OpenTable, ownersIn } from '@red/audit/internal';
import type { SqlTransaction, Transaction } from '@red/core';
import { decodeFields } from '@red/core/internal';
import {
  type ActorNames,
  actorPseudonym,
  eraseUids,
  isErasedName,
  plainKeysAmong,
  type SearchedTable,
} from '@red/surrogate-keys/internal';
import { groupBy } from '../../model/batches.js';
import { isSubject, ruleOf } from '../../model/privacy/ledger-entries.js';
import { namesOfRow, type PersonName } from '../../model/privacy/person-names.js';
import { Entities } from '../../model/records/entities.js';
import type { ErasedKey, TableKey } from '../../model/records/privacy-records.js';
import { keyDomainOf, type StoredTable } from '../../model/table/stored-table.js';
import { storageOf } from '../../store/storage-of.js';
import { subjectOf } from './identifiers.js';

/** A name that a person's row gave them. */
export interface FoundName extends PersonName {
  readonly subject: TableKey;
  /** The table of that row, unless the name has the row's key, and so can be nobody else's. */
  readonly source?: StoredTable | OpenTable | undefined;
}

/** The pseudonym under which a subject has acted. */
type Pseudonyms = (subject: TableKey) => string | undefined;

/** Fused keys are one person, and so get one pseudonym. Call it while their fusions still exist. */
export async function actorPseudonyms(
  tx: Transaction,
  definitions: readonly StoredTable[],
  subjects: readonly TableKey[],
): Promise<Pseudonyms> {
  const storage = storageOf(tx);
  const pseudonyms = new Map<string, string>();
  for (const [name, ofTable] of groupBy(subjects, ({ table }) => table)) {
    const table = definitions.find((each) => each.name === name);
    const entities = new Entities(table ? await storage.table(table).fusions.list() : []);
    const members = new Map(ofTable.map(({ bsk }) => [bsk, entities.membersOf(bsk)]));
    const entries = (await storage.ledger.find(name, [...new Set([...members.values()].flat())])).filter(
      isSubject,
    );
    const ofKeys = new Map(entries.map(({ bsk, pseudonym }) => [bsk, pseudonym]));
    for (const [bsk, fused] of members) {
      const [first] = fused.flatMap((member) => ofKeys.get(member) ?? []).sort();
      if (first !== undefined) pseudonyms.set(`${bsk} ${name}`, actorPseudonym(keyDomainOf(name), first));
    }
  }
  return ({ table, bsk }) => pseudonyms.get(`${bsk} ${table}`);
}

/** The names that follow from a subject's encoded key alone. They are known even if the subject has no row. */
export function namesOfKey(table: StoredTable, erased: ErasedKey, key: string): FoundName[] {
  if (isErasedName(key) || key === erased.pseudonym) return [];
  const parts = decodeFields(key);
  const names = namesOfRow(ruleOf(erased.erasure, table.name), (column) => parts[table.key.indexOf(column)]);
  const whole = names.filter(({ columns }) => isWholeKey(table, columns));
  return whole.map((name) => ({ ...name, subject: subjectOf(erased) }));
}

export function isWholeKey({ key }: StoredTable, columns: readonly string[]): boolean {
  return key.every((part) => columns.includes(part));
}

export function actorsAmong(names: readonly FoundName[], pseudonymOf: Pseudonyms): ActorNames {
  const users = names.filter(({ keyDomain }) => keyDomain === undefined);
  const grouped = [...groupBy(users, ({ subject }) => pseudonymOf(subject))];
  return new Map(
    grouped.flatMap(([pseudonym, own]) => (pseudonym ? [[pseudonym, own.map(({ text }) => text)]] : [])),
  );
}

/** Drops the names that other rows give too, or once gave. Call it when the erased rows no longer have them. */
export async function withoutSharedNames(tx: Transaction, names: readonly FoundName[]): Promise<FoundName[]> {
  const own: FoundName[] = [];
  for (const [source, ofSource] of groupBy(names, (name) => name.source)) {
    for (const alike of groupBy(ofSource, ({ columns }) => JSON.stringify(columns)).values()) {
      const isShared = source ? await sharingTest(tx, source, alike) : () => false;
      for (const name of alike) if (!isShared(name)) own.push(name);
    }
  }
  return own;
}

async function sharingTest(
  tx: Transaction,
  source: StoredTable | OpenTable,
  names: readonly FoundName[],
): Promise<(name: FoundName) => boolean> {
  const { columns } = names[0] as FoundName;
  if ('relation' in source) {
    const among = names.map(({ values }) => values);
    const held = new Set(
      (await ownersIn(tx as SqlTransaction, source, columns, among)).map((key) => JSON.stringify(key)),
    );
    return ({ values }) => held.has(JSON.stringify(values));
  }
  const held: Set<string>[] = [];
  for (const [index, name] of columns.entries()) {
    const column = source.columns.find((each) => each.name === name || each.formerNames.includes(name));
    const texts = names.map(({ values }) => values[index] as string);
    held.push(column ? await storageOf(tx).table(source).history.heldValues(column, texts) : new Set());
  }
  return ({ values }) => values.every((value, index) => held[index]?.has(value));
}

/** Erases people's keys from the application's key domains. Gives how many each domain had, and the changed tables. */
export async function eraseDomainKeys(
  tx: Transaction,
  names: readonly FoundName[],
): Promise<{ counts: Record<string, number>; changed: SearchedTable[] }> {
  const counts: [string, number][] = [];
  const changed: SearchedTable[] = [];
  const domains = [...new Set(names.flatMap(({ keyDomain }) => keyDomain ?? []))].sort();
  for (const domain of domains) {
    const keys = new Set(names.flatMap(({ keyDomain, text }) => (keyDomain === domain ? text : [])));
    const uids = [...new Set((await plainKeysAmong(tx, domain, [...keys])).values())];
    changed.push(...(await eraseUids(tx, domain, uids)));
    counts.push([domain, uids.length]);
  }
  return { counts: Object.fromEntries(counts), changed };
}
