import { decodeFields } from '@red/core/internal';
import { groupBy } from '../../model/batches.js';
import { valuesIn } from '../../model/checks/values-in.js';
import { RowLayout } from '../../model/table/row-layout.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import { isBelieved } from '../../model/timeline/key-history.js';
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

    async subtotals({ domain, run: { stamp } }, position) {
      return (await history.select({ domain, knownAt: 'ever' })).map((version) => {
        const { from, to, row, knownFrom, knownTo } = version;
        const value = position === undefined ? '1' : (decodeFields(row)[position] ?? '0');
        const wasKnown = knownFrom < stamp && knownTo >= stamp;
        return { from, to, before: wasKnown ? value : '0', after: isBelieved(version) ? value : '0' };
      });
    },
  };
}
