import type { MemoryDatabase } from '@red/core';
import type { LogEntry } from '../log-entry.js';
import type { RunInfo } from '../run.js';
import type { ProcessIdentity } from '../this-process.js';

export interface StoredRun {
  readonly info: RunInfo;
  /** For each group that it depends on. */
  readonly standingAtStart: ReadonlyMap<number, number | undefined>;
  readonly process: ProcessIdentity | undefined;
  readonly admitted: boolean;
}

interface StoredDataset {
  readonly description?: string | undefined;
  readonly tables: readonly string[];
}

interface RunState {
  /** Like sequences, these do not go back with a rollback. */
  lastRun: number;
  lastGroup: number;
  readonly groupOfFile: Map<string, number>;
  readonly standingOfGroup: Map<number, number>;
  /** In the order of their ids. */
  readonly runs: Map<number, StoredRun>;
  readonly log: LogEntry[];
  readonly datasets: Map<string, StoredDataset>;
}

export function runState(db: MemoryDatabase): RunState {
  return db.slot('registry/runs', () => ({
    lastRun: 0,
    lastGroup: 0,
    groupOfFile: new Map(),
    standingOfGroup: new Map(),
    runs: new Map(),
    log: [],
    datasets: new Map(),
  }));
}
