import type { MemoryTransaction } from '@red/core';
import { timestampOfMilliseconds, undoablePut } from '@red/core/internal';
import { bySubject, isSameSubject, isSubject } from '../../model/privacy/ledger-entries.js';
import type { ErasedKey, Erasure } from '../../model/records/privacy-records.js';
import { neverKnown } from '../../model/timeline/business-time.js';
import { latest } from '../../model/timeline/intervals.js';
import { nextMicrosecond } from '../../model/timeline/next-microsecond.js';
import type { LedgerStore } from '../ports/privacy-stores.js';
import { memoryState } from './memory-state.js';

export function memoryLedger(tx: MemoryTransaction): LedgerStore {
  const { erasures, erasedKeys, erasureRules, rewrittenAt } = memoryState(tx);
  const current = (entry: ErasedKey): ErasedKey => ({
    ...entry,
    erasure: erasures.get(entry.erasure.id) as Erasure,
  });
  const inTable = (table: string): ErasedKey[] => [...(erasedKeys.get(table)?.values() ?? [])].flat();
  function entriesOf(table: string, subjects: readonly number[]): ErasedKey[] {
    const wanted = new Set(subjects);
    const all = [...erasedKeys.keys()].flatMap(inTable);
    return all.filter(({ erasure, subjectBsk }) => erasure.table === table && wanted.has(subjectBsk));
  }
  function replace(entry: ErasedKey, by: readonly ErasedKey[]): void {
    const ofTable = erasedKeys.get(entry.table) ?? new Map<number, readonly ErasedKey[]>();
    undoablePut(tx, erasedKeys, entry.table, ofTable);
    const next = [...(ofTable.get(entry.bsk) ?? []).filter((each) => !isSameSubject(each, entry)), ...by];
    undoablePut(tx, ofTable, entry.bsk, next.length > 0 ? next.sort(bySubject) : undefined);
  }
  return {
    save: (erasure) => undoablePut(tx, erasures, erasure.id, erasure),
    addRules(table, rules) {
      for (const erasure of erasures.values())
        if (erasure.table === table)
          undoablePut(tx, erasures, erasure.id, { ...erasure, rules: { ...rules, ...erasure.rules } });
    },
    erasedTables: async () => [...erasedKeys.keys()],
    markRewritten(table) {
      const afterLast = nextMicrosecond(rewrittenAt.get(table) ?? neverKnown);
      undoablePut(tx, rewrittenAt, table, latest([timestampOfMilliseconds(Date.now()), afterLast]));
    },
    rewrittenAt: async (table) => rewrittenAt.get(table),
    erasures: async () => [...erasures.values()],
    add(entries) {
      for (const entry of entries) replace(entry, [entry]);
    },
    find: async (table, keys) =>
      [...new Set(keys)].flatMap((bsk) => erasedKeys.get(table)?.get(bsk) ?? []).map(current),
    subjectsOf: async ({ id, table }) =>
      inTable(table).flatMap(({ erasure, bsk }) => (erasure.id === id ? bsk : [])),
    dependantsOf: async (table, subjects) =>
      entriesOf(table, subjects).flatMap((entry) => (isSubject(entry) ? [] : current(entry))),
    lift(table, subjects) {
      for (const entry of entriesOf(table, subjects)) replace(entry, []);
    },
    rules: async () => new Map(erasureRules),
    setRule: (table, rule) => undoablePut(tx, erasureRules, table, rule),
  };
}
