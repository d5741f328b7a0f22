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

export class MemoryTable {
  readonly definitions = new Map<number, StoredTable>();
  /** By business domain, then by `bsk`. */
  readonly histories = new Map<string, Map<number, KeyHistory>>();
  readonly control = new Map<number, ControlEntry>();
  readonly lastStamps: Map<'any' | 'exclusive', string> = new Map();
  /** By run, in the batches in which they were added. */
  readonly staged = new Map<number, readonly (readonly PlacedStaged[])[]>();
  /** By run, then by line. */
  readonly rejects = new Map<number, Map<number, RejectRecord>>();
  readonly fingerprints = new Map<string, StoredFingerprints & { readonly signature: string }>();
  readonly links = new Map<number, readonly Link[]>();
  readonly fusions = new Map<number, readonly (Fusion & Known)[]>();
}

class MemoryState {
  readonly tables = new Map<string, MemoryTable>();
  /** The latest millisecond given out as a stamp or as settled. */
  lastTime = 0;
  readonly erasures = new Map<string, Erasure>();
  /** By table, then by `bsk`. */
  readonly erasedKeys = new Map<string, Map<number, readonly ErasedKey[]>>();
  /** By table, when an erasure last rewrote its history. */
  readonly rewrittenAt = new Map<string, string>();
  readonly erasureRules = new Map<string, Partial<ErasureRule>>();
  readonly restrictedSubjects = new Map<string, readonly number[]>();
  readonly hiddenKeys = new Map<string, Map<number, 'given' | 'followed'>>();
  /** The tables whose rows may belong to a restricted subject. */
  readonly watchedTables = new Map<string, true>();
  readonly retentionRules = new Map<string, RetentionRule>();
  readonly horizons = new Map<string, Horizon>();
}

export function memoryState(tx: MemoryTransaction): MemoryState {
  return tx.db.slot('historisation', () => new MemoryState());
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
