import type { MemoryTransaction } from '@red/core';
import { encodeField, undoablePut } from '@red/core/internal';
import { inBatches } from '../../model/batches.js';
import type { VersionQuery } from '../../model/records/version-query.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import {
  covers,
  isBelieved,
  isKnownAt,
  type KeyHistory,
  type Known,
  noHistory,
  revised,
  rewound,
  withoutStatementsOf,
} from '../../model/timeline/key-history.js';
import { keysIn, rangesOf } from '../../model/timeline/touched-keys.js';
import type { HistoryStore, PlacedVersion } from '../stores.js';
import { filterRows } from './filter-rows.js';
import { type MemoryTable, within } from './memory-state.js';

export function memoryHistory(
  tx: MemoryTransaction,
  { histories }: MemoryTable,
  table: StoredTable,
): HistoryStore {
  function change(domain: string, bsk: number, next: (history: KeyHistory) => KeyHistory): void {
    const keys = within(histories, domain);
    undoablePut(tx, keys, bsk, next(keys.get(bsk) ?? noHistory));
  }

  async function byKey<Item extends Known>(
    domain: string,
    keys: readonly number[],
    knownAfter: string | undefined,
    pick: (history: KeyHistory) => Item[],
  ): Promise<Map<number, Item[]>> {
    const known = (item: Known): boolean => (knownAfter ? item.knownTo > knownAfter : isBelieved(item));
    return new Map(
      keys.map((bsk) => [bsk, pick(histories.get(domain)?.get(bsk) ?? noHistory).filter(known)]),
    );
  }

  async function select(query: VersionQuery): Promise<PlacedVersion[]> {
    const { on, knownAt } = query;
    const changedBy = query.changedBy && new Set<number | undefined>(query.changedBy);
    const found: PlacedVersion[] = [];
    for (const [domain, keys] of histories) {
      if (query.domain !== undefined && query.domain !== domain) continue;
      for (const bsk of query.keys ? new Set(query.keys) : keys.keys()) {
        for (const version of keys.get(bsk)?.versions ?? []) {
          const known = knownAt === 'ever' || (knownAt ? isKnownAt(version, knownAt) : isBelieved(version));
          const changed = !changedBy || changedBy.has(version.openedRun) || changedBy.has(version.closedRun);
          if (known && changed && (!on || covers(version, on))) found.push({ ...version, bsk, domain });
        }
      }
    }
    return filterRows(table, found, query);
  }

  return {
    versions: (domain, keys, reaching, knownAfter) =>
      byKey(domain, keys, knownAfter, ({ versions }) => versions.filter(({ to }) => to >= reaching)),

    storedStatements: (domain, keys, since, knownAfter) =>
      byKey(domain, keys, knownAfter, ({ storedStatements }) =>
        storedStatements.filter(({ date }) => date >= since),
      ),

    async forEachKeyAlive(domain, { from, to }, before, take) {
      for (const [bsk, { versions }] of within(histories, domain))
        if (versions.some((v) => v.knownFrom < before && v.knownTo >= before && v.from < to && v.to > from))
          take(bsk);
    },

    storedKeys: async () => keysIn(rangesOf([...histories.values()].flatMap((domain) => [...domain.keys()]))),

    revise(domain, run, revisions) {
      for (const { bsk, revision } of revisions)
        change(domain, bsk, (history) => revised(history, revision, run));
    },

    undo(domain, run, keys) {
      for (const bsk of keys) change(domain, bsk, (history) => rewound(history, run.stamp));
    },

    closeStatements(domain, of, by, keys) {
      for (const bsk of keys) change(domain, bsk, (history) => withoutStatementsOf(history, of, by));
    },

    replace(domain, replacements) {
      for (const [bsk, history] of replacements) change(domain, bsk, () => history);
    },

    async everyRow(keys) {
      const rowsOf = ({ versions, storedStatements }: KeyHistory = noHistory): string[] =>
        [...versions, ...storedStatements].flatMap(({ row }) => row ?? []);
      return new Map(
        keys.map((bsk) => [bsk, [...histories.values()].flatMap((domain) => rowsOf(domain.get(bsk)))]),
      );
    },

    buildIndexes() {},
    hasIndexes: async () => true,
    select,
    selectPlaces: select,
    async selectRows(query, placed, take) {
      for (const part of inBatches(await select(query)))
        take(part.map(({ bsk, domain, row }) => (placed ? `${bsk}\t${encodeField(domain)}\t${row}` : row)));
    },
  };
}
