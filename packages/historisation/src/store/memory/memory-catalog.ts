import type { MemoryTransaction } from '@red/core';
import { compareText, undoablePut } from '@red/core/internal';
import { definitionText } from '../../model/table/evolve-table.js';
import { reshapeRow } from '../../model/table/reshape-row.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import type { Catalog, DefinitionChange } from '../ports/catalog.js';
import { clear, MemoryTable, memoryState } from './memory-state.js';

export function memoryCatalog(tx: MemoryTransaction): Catalog {
  const { tables } = memoryState(tx);
  const latest = ({ definitions }: MemoryTable): StoredTable =>
    definitions.get(definitions.size) as StoredTable;

  return {
    definitions: async () =>
      [...tables.values()].map(latest).sort((left, right) => compareText(left.name, right.name)),

    async definition(name, version) {
      const table = tables.get(name);
      return table && (version === undefined ? latest(table) : table.definitions.get(version));
    },

    async edition(name) {
      const table = tables.get(name);
      return table && JSON.stringify(latest(table));
    },

    async install(change) {
      const { next } = change;
      const table = tables.get(next.name) ?? new MemoryTable();
      undoablePut(tx, tables, next.name, table);
      undoablePut(tx, table.definitions, next.version, JSON.parse(definitionText(next)));
      if (change.previous) reshapeRows(tx, table, change);
      if (change.newLinks) clear(tx, table.links);
    },

    async describe(_previous, next) {
      const { definitions } = tables.get(next.name) as MemoryTable;
      undoablePut(tx, definitions, next.version, JSON.parse(definitionText(next)));
    },

    drop: async ({ name }) => undoablePut(tx, tables, name, undefined),
  };
}

function reshapeRows(tx: MemoryTransaction, table: MemoryTable, change: DefinitionChange): void {
  const { previous, next, origins } = change;
  const reshape = <Item extends { readonly row: string | undefined }>(item: Item): Item =>
    item.row === undefined
      ? item
      : { ...item, row: reshapeRow(item.row, previous as StoredTable, next, origins) };
  for (const histories of table.histories.values())
    for (const [bsk, { versions, storedStatements }] of histories) {
      const reshaped = { versions: versions.map(reshape), storedStatements: storedStatements.map(reshape) };
      undoablePut(tx, histories, bsk, reshaped);
    }
}
