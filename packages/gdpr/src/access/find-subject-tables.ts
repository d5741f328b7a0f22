import type { Transaction } from '@red/core';
import type { StoredTable } from '@red/historisation';
import {
  type ErasedKey,
  type Erasure,
  followSubjects,
  isSameSubject,
  LedgerMatcher,
  matchKeys,
  Ownership,
  RowLayout,
  storageOf,
} from '@red/historisation/internal';
import { hasHolds } from '../erasure/enter-subjects.js';

export interface SubjectTable {
  readonly matcher: LedgerMatcher;
  /** Those that have ever referred to the subject. */
  readonly keys: readonly number[];
}

/**
 * Finds a subject's keys as an erasure would, with a ledger of its own that is never stored. `tables` starts with
 * the subject's. What may be another's is left out.
 */
export async function findSubjectTables(
  tx: Transaction,
  tables: readonly [StoredTable, ...StoredTable[]],
  subjects: readonly number[],
): Promise<Map<string, SubjectTable>> {
  const [{ name: root }] = tables;
  const { ledger } = storageOf(tx);
  const erasure: Erasure = { id: '', table: root, at: '', rules: {} };
  const entries = new Map<string, ErasedKey[]>();
  function add(added: readonly ErasedKey[]): void {
    for (const entry of added) {
      const name = `${entry.bsk} ${entry.table}`;
      entries.set(name, [...(entries.get(name) ?? []).filter((each) => !isSameSubject(each, entry)), entry]);
    }
  }
  const find = async (table: string, keys: readonly number[]): Promise<ErasedKey[]> =>
    [...new Set(keys)].flatMap((bsk) => entries.get(`${bsk} ${table}`) ?? []);

  // Fused keys are one subject. What a hold keeps may lie below rows that an erasure has cut off from it.
  const subjectBsk = subjects[0] as number;
  const cutOff = (await ledger.dependantsOf(root, subjects)).filter((entry) => hasHolds(entry.erasure));
  add(subjects.map((bsk) => ({ table: root, bsk, erasure, subjectBsk, pseudonym: undefined })));
  add(cutOff.map((entry) => ({ ...entry, erasure, subjectBsk })));

  const ownership = new Ownership(tx, tables, { find, add }, 'leave');
  function matcherOf(table: StoredTable): LedgerMatcher {
    const layout = new RowLayout(table);
    const links = table.name === root ? [] : ownership.linksOf(layout, [root]);
    return new LedgerMatcher(ownership, layout, links, () => '0'.repeat(64));
  }
  const rules = await ledger.rules();
  const follows = (name: string): boolean => name === root || rules.get(name)?.action !== 'detach';
  const keys = await followSubjects(tx, tables, subjects, follows, {
    known: cutOff,
    onward: async (child, found) =>
      (await matchKeys(matcherOf(child), found)).filter(({ entered }) => entered).map(({ bsk }) => bsk),
  });
  return new Map(
    tables
      .filter(({ name }) => follows(name))
      .map((table) => [table.name, { matcher: matcherOf(table), keys: [...(keys.get(table.name) ?? [])] }]),
  );
}
