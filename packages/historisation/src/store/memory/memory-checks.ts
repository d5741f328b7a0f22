import { decodeFields } from '@red/core/internal';
import { groupBy } from '../../model/batches.js';
import { sum } from '../../model/checks/totals.js';
import { valuesIn } from '../../model/checks/values-in.js';
import { RowLayout } from '../../model/table/row-layout.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import { stillKnown } from '../../model/timeline/business-time.js';
import { covers } from '../../model/timeline/key-history.js';
import type { CheckStore } from '../ports/check-store.js';
import type { HistoryStore } from '../ports/history-store.js';

export function memoryChecks(history: HistoryStore, table: StoredTable): CheckStore {
  return {
    async keysSharingValues(domain, positions) {
      const valueOfRow = valuesIn(new RowLayout(table), positions);
      const byValue = groupBy(await history.select({ domain }), ({ row }) => valueOfRow(row));
      byValue.delete(undefined);
      const shared = [...byValue.values()].filter((same) => same.some(({ bsk }) => bsk !== same[0]?.bsk));
      return [...new Set(shared.flat().map(({ bsk }) => bsk))];
    },

    mayUndo: async () => true,

    async sums(domain, keys, position, viewpoints) {
      const versions = await history.select({ domain, keys, knownAt: 'ever' });
      return viewpoints.map(({ on, before = stillKnown }) => {
        const seen = versions.filter(
          (each) => covers(each, on) && each.knownFrom < before && each.knownTo >= before,
        );
        return sum(
          seen.map(({ row }) => (position === undefined ? '1' : (decodeFields(row)[position] ?? '0'))),
        );
      });
    },
  };
}
