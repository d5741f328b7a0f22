import type { Transaction } from '@red/core';
import { hasHolds, isSameSubject } from '../../model/privacy/ledger-entries.js';
import type { ErasedKey, Erasure } from '../../model/records/privacy-records.js';
import { RowLayout } from '../../model/table/row-layout.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import { storageOf } from '../../store/storage-of.js';
import type { SubjectTables } from '../ledger/subjects.js';
import { followReferences } from '../matching/follow-references.js';
import { LedgerMatcher } from '../matching/ledger-matcher.js';
import { matchKeys } from '../matching/match-keys.js';
import { Ownership } from '../matching/ownership.js';

export interface SubjectKeysInTable {
  readonly matcher: LedgerMatcher;
  /** The keys that have ever referred to the subject. */
  readonly keys: readonly number[];
}

/**
 * Finds a subject's keys in each table as an erasure would, but with a temporary ledger that is never stored.
 * `subjects` are the keys of one person.
 */
export async function findSubjectKeys(
  tx: Transaction,
  tables: SubjectTables,
  subjects: readonly number[],
): Promise<Map<string, SubjectKeysInTable>> {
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

  // Rows under a legal hold may refer to rows that an earlier erasure has anonymised. Only the real ledger knows
  // those.
  const subjectBsk = subjects[0] as number;
  const anonymised = (await ledger.dependantsOf(root, subjects)).filter((entry) => hasHolds(entry.erasure));
  add(subjects.map((bsk) => ({ table: root, bsk, erasure, subjectBsk, pseudonym: undefined })));
  add(anonymised.map((entry) => ({ ...entry, erasure, subjectBsk })));

  const ownership = new Ownership(tx, tables, { find, add }, 'exclude');
  function matcherOf(table: StoredTable): LedgerMatcher {
    const layout = new RowLayout(table);
    const links = table.name === root ? [] : ownership.linksOf(layout, [root]);
    // An export keeps no pseudonym, so it needs no secret for their digests.
    return new LedgerMatcher(ownership, layout, links, () => '0'.repeat(64));
  }
  const rules = await ledger.rules();
  const follows = (name: string): boolean => name === root || rules.get(name)?.action !== 'detach';
  const keys = await followReferences(tx, tables, subjects, follows, {
    known: anonymised,
    onward: async (child, found) =>
      (await matchKeys(matcherOf(child), found))
        .filter(({ entriesChanged }) => entriesChanged)
        .map(({ bsk }) => bsk),
  });
  return new Map(
    tables
      .filter(({ name }) => follows(name))
      .map((table) => [table.name, { matcher: matcherOf(table), keys: [...(keys.get(table.name) ?? [])] }]),
  );
}
