import type { MemoryTransaction } from '@red/core';
import { undoablePut } from '@red/core/internal';
import type {
  ErasedKey,
  Erasure,
  ErasureRule,
  Horizon,
  PlacedStaged,
  RetentionRule,
} from '../../model/records/privacy-records.js';
import type { ControlRecord, Fusion, Link, RejectRecord } from '../../model/records/records.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import type { KeyHistory, Known } from '../../model/timeline/key-history.js';
import type { TouchedKeys } from '../../model/timeline/touched-keys.js';
import type { StoredFingerprints } from '../ports/fingerprint-store.js';

// All values in these maps are replaced, never changed, so a rollback only has to undo each `undoablePut`.

export interface ControlEntry {
  readonly record: ControlRecord;
  readonly touched: TouchedKeys;
}

export interface MemoryTable {
  readonly definitions: Map<number, StoredTable>;
  /** By business domain, then by `bsk`. */
  readonly histories: Map<string, Map<number, KeyHistory>>;
  readonly control: Map<number, ControlEntry>;
  /** By run, in the batches in which they were added. */
  readonly staged: Map<number, readonly (readonly PlacedStaged[])[]>;
  /** By run, then by line. */
  readonly rejects: Map<number, Map<number, RejectRecord>>;
  readonly fingerprints: Map<string, StoredFingerprints & { readonly signature: string }>;
  readonly links: Map<number, readonly Link[]>;
  readonly fusions: Map<number, readonly (Fusion & Known)[]>;
}

interface MemoryState {
  readonly tables: Map<string, MemoryTable>;
  /** The latest millisecond given out as a stamp or as settled. */
  lastTime: number;
  readonly erasures: Map<string, Erasure>;
  /** By table, then by `bsk`. */
  readonly erasedKeys: Map<string, Map<number, readonly ErasedKey[]>>;
  readonly erasureRules: Map<string, Partial<ErasureRule>>;
  readonly restrictedSubjects: Map<string, readonly number[]>;
  readonly hiddenKeys: Map<string, Map<number, 'given' | 'followed'>>;
  /** The tables whose rows may belong to a restricted subject. */
  readonly watchedTables: Map<string, true>;
  readonly retentionRules: Map<string, RetentionRule>;
  readonly horizons: Map<string, Horizon>;
}

export function memoryState(tx: MemoryTransaction): MemoryState {
  return tx.db.slot('historisation', () => ({
    tables: new Map(),
    lastTime: 0,
    erasures: new Map(),
    erasedKeys: new Map(),
    erasureRules: new Map(),
    restrictedSubjects: new Map(),
    hiddenKeys: new Map(),
    watchedTables: new Map(),
    retentionRules: new Map(),
    horizons: new Map(),
  }));
}

export function emptyTable(): MemoryTable {
  return {
    definitions: new Map(),
    histories: new Map(),
    control: new Map(),
    staged: new Map(),
    rejects: new Map(),
    fingerprints: new Map(),
    links: new Map(),
    fusions: new Map(),
  };
}

/** The history of each key, once for each domain that it has one in. */
export function allHistories({ histories }: MemoryTable): [bsk: number, history: KeyHistory][] {
  return [...histories.values()].flatMap((domain) => [...domain]);
}

/** The map under a key of a map of maps. It is created on first use. */
export function innerMap<Key, Inner, Value>(maps: Map<Key, Map<Inner, Value>>, key: Key): Map<Inner, Value> {
  const map = maps.get(key) ?? new Map<Inner, Value>();
  maps.set(key, map);
  return map;
}

export function clear<Key, Value>(tx: MemoryTransaction, map: Map<Key, Value>): void {
  for (const key of [...map.keys()]) undoablePut(tx, map, key, undefined);
}
