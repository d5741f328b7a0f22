import type { MemoryDatabase } from '@red/core';
import type { LogEntry } from '../../model/log-entry.js';
import type { ProcessIdentity } from '../../model/process-identity.js';
import type { RunInfo } from '../../model/run.js';

export interface StoredRun {
  readonly info: RunInfo;
  /** For each group that the run depends on, the group's loaded run when this run started. */
  readonly loadedAtStart: ReadonlyMap<number, number | undefined>;
  readonly process: ProcessIdentity | undefined;
  readonly admitted: boolean;
}

interface StoredDataset {
  readonly description?: string | undefined;
  readonly tables: readonly string[];
}

class RunState {
  /** Like sequences, these counters are not rolled back. */
  lastRun = 0;
  lastGroup = 0;
  readonly groupOfFile = new Map<string, number>();
  readonly loadedRunOfGroup = new Map<number, number>();
  /** In the order of their ids. */
  readonly runs = new Map<number, StoredRun>();
  log: LogEntry[] = [];
  readonly datasets = new Map<string, StoredDataset>();
}

export function runState(db: MemoryDatabase): RunState {
  return db.slot('registry/runs', () => new RunState());
}
