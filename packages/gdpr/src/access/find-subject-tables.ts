import type { Transaction } from '@red/core';
import type { StoredTable } from '@red/historisation';
import {
  type ErasedKey,
  type Erasure,
  ErasureScreen,
  followSubjects,
  isSameSubject,
  judgeKeys,
  Ownership,
  RowLayout,
  storageOf,
} from '@red/historisation/internal';
import { hasHolds } from '../erasure/enter-subjects.js';

export interface SubjectTable {
  readonly screen: ErasureScreen;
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
  const lines = new Map<string, ErasedKey[]>();
  function add(added: readonly ErasedKey[]): void {
    for (const line of added) {
      const name = `${line.bsk} ${line.table}`;
      lines.set(name, [...(lines.get(name) ?? []).filter((each) => !isSameSubject(each, line)), line]);
    }
  }
  const find = async (table: string, keys: readonly number[]): Promise<ErasedKey[]> =>
    [...new Set(keys)].flatMap((bsk) => lines.get(`${bsk} ${table}`) ?? []);

  // Fused keys are one subject. What a hold keeps may lie below rows that an erasure has cut off from it.
  const subjectBsk = subjects[0] as number;
  const cutOff = (await ledger.dependantsOf(root, subjects)).filter((line) => hasHolds(line.erasure));
  add(subjects.map((bsk) => ({ table: root, bsk, erasure, subjectBsk, pseudonym: undefined })));
  add(cutOff.map((line) => ({ ...line, erasure, subjectBsk })));

  const ownership = new Ownership(tx, tables, { find, add }, 'leave');
  function screenOf(table: StoredTable): ErasureScreen {
    const layout = new RowLayout(table);
    const links = table.name === root ? [] : ownership.linksOf(layout, [root]);
    return new ErasureScreen(ownership, layout, links, () => '0'.repeat(64));
  }
  const rules = await ledger.rules();
  const follows = (name: string): boolean => name === root || rules.get(name)?.action !== 'detach';
  const keys = await followSubjects(tx, tables, subjects, follows, {
    known: cutOff,
    onward: async (child, found) =>
      (await judgeKeys(screenOf(child), found)).filter(({ entered }) => entered).map(({ bsk }) => bsk),
  });
  return new Map(
    tables
      .filter(({ name }) => follows(name))
      .map((table) => [table.name, { screen: screenOf(table), keys: [...(keys.get(table.name) ?? [])] }]),
  );
}
