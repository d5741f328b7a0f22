import { encodeFields, type MemoryTransaction } from '@red/core';
import { compareText, decodeFields, undoablePut } from '@red/core/internal';
import { definitionText } from '../../model/table/evolve-table.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import { widenValue } from '../../model/table/widening.js';
import type { Catalog } from '../ports/catalog.js';
import { clear, MemoryTable, memoryState } from './memory-state.js';

export function memoryCatalog(tx: MemoryTransaction): Catalog {
  const { tables } = memoryState(tx);
  const latest = ({ definitions }: MemoryTable): StoredTable =>
    definitions.get(definitions.size) as StoredTable;

  function reshapeRows(
    table: MemoryTable,
    previous: StoredTable,
    next: StoredTable,
    origins: readonly number[],
  ): void {
    const reshape = (row: string): string => {
      const fields = decodeFields(row);
      return encodeFields(
        next.columns.map(({ type }, position) => {
          const origin = origins[position] as number;
          const [value, before] = [fields[origin], previous.columns[origin]];
          return before && typeof value === 'string'
            ? widenValue(value, before.type, type, next.timeZone)
            : null;
        }),
      );
    };
    for (const histories of table.histories.values()) {
      for (const [bsk, { versions, storedStatements }] of histories) {
        undoablePut(tx, histories, bsk, {
          versions: versions.map((item) => ({ ...item, row: reshape(item.row) })),
          storedStatements: storedStatements.map((item) =>
            item.row === undefined ? item : { ...item, row: reshape(item.row) },
          ),
        });
      }
    }
  }

  return {
    definitions: async () =>
      [...tables.values()].map(latest).sort((left, right) => compareText(left.name, right.name)),

    async definition(name, version) {
      const table = tables.get(name);
      return table && (version === undefined ? latest(table) : table.definitions.get(version));
    },

    async install({ previous, next, origins, newLinks }) {
      const table = tables.get(next.name) ?? new MemoryTable();
      undoablePut(tx, tables, next.name, table);
      undoablePut(tx, table.definitions, next.version, JSON.parse(definitionText(next)));
      if (previous) reshapeRows(table, previous, next, origins);
      if (newLinks) clear(tx, table.links);
    },

    drop: async ({ name }) => undoablePut(tx, tables, name, undefined),
  };
}
