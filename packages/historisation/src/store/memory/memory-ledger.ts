import type { MemoryTransaction } from '@red/core';
import { undoablePut } from '@red/core/internal';
import { bySubject, isSameSubject, isSubject } from '../../model/privacy/ledger-entries.js';
import type { ErasedKey, Erasure } from '../../model/records/privacy-records.js';
import type { LedgerStore } from '../ports/privacy-stores.js';
import { innerMap, memoryState } from './memory-state.js';

export function memoryLedger(tx: MemoryTransaction): LedgerStore {
  const { erasures, erasedKeys, erasureRules } = memoryState(tx);
  const current = (line: ErasedKey): ErasedKey => ({
    ...line,
    erasure: erasures.get(line.erasure.id) as Erasure,
  });
  function linesOf(table: string, subjects: readonly number[]): ErasedKey[] {
    const wanted = new Set(subjects);
    return [...erasedKeys.values()]
      .flatMap((keys) => [...keys.values()].flat())
      .filter(({ erasure, subjectBsk }) => erasure.table === table && wanted.has(subjectBsk));
  }
  function replace(line: ErasedKey, by: readonly ErasedKey[]): void {
    const ofTable = innerMap(erasedKeys, line.table);
    const next = [...(ofTable.get(line.bsk) ?? []).filter((each) => !isSameSubject(each, line)), ...by];
    undoablePut(tx, ofTable, line.bsk, next.length > 0 ? next.sort(bySubject) : undefined);
  }
  return {
    save: (erasure) => undoablePut(tx, erasures, erasure.id, erasure),
    erasures: async () => [...erasures.values()],
    add(lines) {
      for (const line of lines) replace(line, [line]);
    },
    find: async (table, keys) =>
      [...new Set(keys)].flatMap((bsk) => erasedKeys.get(table)?.get(bsk) ?? []).map(current),
    subjectsOf: async ({ id, table }) =>
      [...innerMap(erasedKeys, table).values()]
        .flat()
        .filter(({ erasure }) => erasure.id === id)
        .map(({ bsk }) => bsk),
    dependantsOf: async (table, subjects) =>
      linesOf(table, subjects)
        .filter((line) => !isSubject(line))
        .map(current),
    lift(table, subjects) {
      for (const line of linesOf(table, subjects)) replace(line, []);
    },
    rules: async () => new Map(erasureRules),
    setRule: (table, rule) => undoablePut(tx, erasureRules, table, rule),
  };
}
