import type { MemoryTransaction } from '@red/core';
import { undoablePut } from '@red/core/internal';
import { rowsWithPlaces } from '../../model/privacy/rows-with-places.js';
import type { PlacedStaged } from '../../model/records/privacy-records.js';
import type { StagedFilter, StagingStore } from '../ports/staging-store.js';
import { allHistories, type MemoryTable } from './memory-state.js';
import { byPlace, placeTest } from './record-filter.js';

export function memoryStaging(tx: MemoryTransaction, table: MemoryTable): StagingStore {
  const { staged } = table;

  function testOf(filter: StagedFilter): (record: PlacedStaged) => boolean {
    const { keys, except = [], mentions, withoutStoredRow, shown } = filter;
    const isExcepted = placeTest({ places: except });
    const [isAtPlace, listedKeys] = [placeTest(filter), new Set<unknown>(keys)];
    const listedMentions = mentions === 'any' ? undefined : new Set(mentions);
    const hasStoredRow =
      withoutStoredRow &&
      placeTest({ places: allHistories(table).flatMap(([, history]) => rowsWithPlaces(history)) });
    return (record) =>
      !shown &&
      isAtPlace(record) &&
      !isExcepted(record) &&
      (!keys || listedKeys.has(record.bsk)) &&
      (!mentions || !!record.mentions?.some((each) => listedMentions?.has(each) ?? true)) &&
      (!hasStoredRow || (record.bsk !== undefined && !hasStoredRow(record)));
  }

  const recordsOf = (run: number): PlacedStaged[] => staged.get(run)?.flat() ?? [];
  const runsOf = ({ runs }: StagedFilter): readonly number[] => runs ?? [...staged.keys()];
  const find = (filter: StagedFilter): PlacedStaged[] =>
    runsOf(filter).flatMap(recordsOf).filter(testOf(filter));

  function remove(filter: StagedFilter): void {
    const isRemoved = testOf(filter);
    for (const run of runsOf(filter)) {
      const kept = recordsOf(run).filter((record) => !isRemoved(record));
      undoablePut(tx, staged, run, kept.length > 0 ? [kept] : undefined);
    }
  }

  return {
    showsHistory: false,
    add(run, records) {
      const placed = records.map((record) => ({ ...record, run }));
      undoablePut(tx, staged, run, [...(staged.get(run) ?? []), placed]);
    },
    find: async (filter) => find(filter).sort(byPlace),
    count: async (filter) => find(filter).length,
    remove,
    async removeAndCount(filter) {
      const count = find(filter).length;
      remove(filter);
      return count;
    },
    runsShown: async () => [],
    storeAllShown() {},
    storeShown() {},
    stopShowing() {},
  };
}
