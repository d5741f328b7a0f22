import type { MemoryTransaction } from '@red/core';
import { decodeFields, undoablePut } from '@red/core/internal';
import { rowsWithPlaces } from '../../model/privacy/rows-with-places.js';
import type { VersionQuery } from '../../model/records/version-query.js';
import { bytesAt } from '../../model/table/declared-indexes.js';
import type { StoredColumn, StoredTable } from '../../model/table/stored-table.js';
import { BusinessTime } from '../../model/timeline/business-time.js';
import { revisionOf, type SharedRevision } from '../../model/timeline/common-cases.js';
import {
  covers,
  isBelieved,
  type KeyHistory,
  type Known,
  noHistory,
  revised,
  rewound,
  withoutStatementsOf,
} from '../../model/timeline/key-history.js';
import { mayNeedPruning } from '../../model/timeline/prune-history.js';
import { keysIn, rangesOf } from '../../model/timeline/touched-keys.js';
import type { HistoryStore, KeyedVersion, ReadByKey } from '../ports/history-store.js';
import { filterRows, matchesKnownAt } from './filter-rows.js';
import { memoryRows } from './memory-rows.js';
import { allHistories, innerMap, type MemoryTable } from './memory-state.js';
import { numbersOf } from './numbers-of.js';

export function memoryHistory(tx: MemoryTransaction, state: MemoryTable, table: StoredTable): HistoryStore {
  const { histories } = state;

  const historyOf = (domain: string, bsk: number): KeyHistory => histories.get(domain)?.get(bsk) ?? noHistory;

  function change(domain: string, bsk: number, next: (history: KeyHistory) => KeyHistory): void {
    undoablePut(tx, innerMap(histories, domain), bsk, next(historyOf(domain, bsk)));
  }

  function byKey<Item extends Known>(pick: (history: KeyHistory, since: string) => Item[]): ReadByKey<Item> {
    return async (domain, keys, since, knownAfter) => {
      const known = (item: Known): boolean => (knownAfter ? item.knownTo > knownAfter : isBelieved(item));
      const bsks = await numbersOf(tx, table.name, keys);
      return new Map(bsks.map((bsk) => [bsk, pick(historyOf(domain, bsk), since).filter(known)]));
    };
  }

  /** Does what the cases say, but for the part that is `leftOut`. */
  function reviseAlike(leftOut: Partial<SharedRevision>): HistoryStore['openAlike'] {
    const { openEnd } = new BusinessTime(table);
    return (domain, run, cases) => {
      for (const { revision, keys, rows } of cases) {
        const shared = { ...revision, ...leftOut };
        for (const [index, bsk] of keys.entries())
          change(domain, bsk, (history) =>
            revised(history, revisionOf(shared, history, rows[index], run.id, openEnd), run),
          );
      }
    };
  }

  async function select(query: VersionQuery): Promise<KeyedVersion[]> {
    const { on, knownAt } = query;
    const changedBy = query.changedBy && new Set<number | undefined>(query.changedBy);
    const found: KeyedVersion[] = [];
    for (const [domain, keys] of histories) {
      if (query.domain !== undefined && query.domain !== domain) continue;
      for (const bsk of query.keys ? new Set(query.keys) : keys.keys()) {
        for (const version of keys.get(bsk)?.versions ?? []) {
          const known = matchesKnownAt(version, knownAt);
          const changed = !changedBy || changedBy.has(version.openedRun) || changedBy.has(version.closedRun);
          if (known && changed && (!on || covers(version, on))) found.push({ ...version, bsk, domain });
        }
      }
    }
    return filterRows(table, found, query);
  }

  /** What each version has in a column, without NULLs. */
  function valuesIn(column: StoredColumn): { bsk: number; value: string }[] {
    const position = table.columns.findIndex(({ name }) => name === column.name);
    return allHistories(state).flatMap(([bsk, { versions }]) =>
      versions.flatMap(({ row }) => decodeFields(row)[position] ?? []).map((value) => ({ bsk, value })),
    );
  }

  /** The keys whose history, with all domains taken together, passes a test. In order. */
  function keysWhere(passes: (history: KeyHistory) => boolean): number[] {
    const keys = keysIn(rangesOf(allHistories(state).map(([bsk]) => bsk)));
    return keys.filter((bsk) => passes(inAllDomains(bsk)));
  }

  function inAllDomains(bsk: number): KeyHistory {
    const parts = [...histories.keys()].map((domain) => historyOf(domain, bsk));
    return {
      versions: parts.flatMap(({ versions }) => versions),
      storedStatements: parts.flatMap(({ storedStatements }) => storedStatements),
    };
  }

  return {
    versions: byKey(({ versions }, since) => versions.filter(({ to }) => to >= since)),
    storedStatements: byKey((history, since) => history.storedStatements.filter(({ date }) => date >= since)),

    async forEachKeyAlive(domain, { from, to }, before, take) {
      for (const [bsk, { versions }] of innerMap(histories, domain))
        if (versions.some((v) => v.knownFrom < before && v.knownTo >= before && v.from < to && v.to > from))
          take(bsk);
    },

    storedKeys: async () => keysWhere(({ versions }) => versions.length > 0),

    keysToPrune: async (horizon, lastFullDate) =>
      keysWhere((history) => mayNeedPruning(history, horizon, lastFullDate)),

    async heldValues(column, values) {
      const held = new Set(valuesIn(column).map(({ value }) => value));
      return new Set(values.filter((value) => held.has(value)));
    },

    async countDistinct(column) {
      const held = valuesIn(column);
      const keys = new Set(held.map(({ bsk }) => bsk)).size;
      return { keys, values: new Set(held.map(({ value }) => value)).size };
    },

    revise(domain, run, revisions) {
      for (const { bsk, revision } of revisions)
        change(domain, bsk, (history) => revised(history, revision, run));
    },

    closeAlike: reviseAlike({ opened: [], storedStatements: [] }),
    openAlike: reviseAlike({ closes: false }),

    undo(domain, run, keys) {
      for (const bsk of keys) change(domain, bsk, (history) => rewound(history, run.stamp));
    },

    closeStatements(domain, reversed, by, keys) {
      for (const bsk of keys) change(domain, bsk, (history) => withoutStatementsOf(history, reversed, by));
    },

    replace(domain, replacements) {
      for (const [bsk, history] of replacements) change(domain, bsk, () => history);
    },

    everyRow: async (keys) =>
      new Map(keys.map((bsk) => [bsk, rowsWithPlaces(inAllDomains(bsk)).map(({ row }) => row)])),

    buildIndexes() {},
    hasIndexes: async () => true,
    installDeclaredIndexes: async () => false,
    hasLongerValues: async (positions, bytes) =>
      allHistories(state).some(([, history]) =>
        rowsWithPlaces(history).some(({ row }) => bytesAt(positions, row.split('\t')) > bytes),
      ),
    cleanStatistics: async () => {},
    select,
    selectKeys: select,
    ...memoryRows(select),
  };
}
