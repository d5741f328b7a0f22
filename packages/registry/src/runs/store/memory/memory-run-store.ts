import { isDeepStrictEqual } from 'node:util';
import type { MemoryTransaction } from '@red/core';
import { undoablePush, undoablePut } from '@red/core/internal';
import { isConcealed } from '@red/surrogate-keys/internal';
import type { NewLogEntry } from '../../model/log-entry.js';
import { fileKey, isLoaded, type RunFile, type RunHandle, type RunInfo } from '../../model/run.js';
import { loadedByOtherRun } from '../../model/run-errors.js';
import { type Dependency, type NewRun, type RunEnd, type RunStore, searchableLabels } from '../run-store.js';
import { fitsFilter } from './fits-filter.js';
import { runState, type StoredRun } from './run-state.js';

const now = (): string => new Date().toISOString();

/** A deep copy without `undefined` properties, as a row from Postgres would be. */
const copy = <Value>(value: Value): Value => JSON.parse(JSON.stringify(value));

export function memoryRunStore(tx: MemoryTransaction): RunStore {
  const state = runState(tx.db);
  const stored = (id: number): StoredRun => state.runs.get(id) as StoredRun;

  function change(id: number, changes: Partial<RunInfo>): RunInfo {
    const info = copy({ ...stored(id).info, ...changes });
    const loaded = state.loadedRunOfGroup.get(info.group);
    if (isLoaded(info) && loaded !== undefined) throw loadedByOtherRun(id);
    if (isLoaded(info) || loaded === id)
      undoablePut(tx, state.loadedRunOfGroup, info.group, isLoaded(info) ? id : undefined);
    undoablePut(tx, state.runs, id, { ...stored(id), info });
    return info;
  }

  function append(run: number, entries: readonly NewLogEntry[]): void {
    for (const entry of entries) undoablePush(tx, state.log, { run, at: now(), ...entry });
  }

  function groupOf({ file, businessDate }: NewRun): number {
    if (!file) return ++state.lastGroup;
    // A redacted name, as the log shows it after an erasure, also finds its group.
    for (const { info } of isConcealed(file.name) ? state.runs.values() : [])
      if (isDeepStrictEqual([info.file, info.businessDate], [file, businessDate])) return info.group;
    const key = `${fileKey(file)} ${businessDate}`;
    const group = state.groupOfFile.get(key) ?? ++state.lastGroup;
    undoablePut(tx, state.groupOfFile, key, group);
    return group;
  }

  function insert(run: NewRun, reserved?: RunHandle): RunHandle {
    const { kind, businessDate, dependsOn, reverses, process } = run;
    const undone = reverses === undefined ? undefined : state.runs.get(reverses)?.info;
    const handle = reserved ?? { id: ++state.lastRun, group: undone?.group ?? groupOf(run) };
    const info = copy<RunInfo>({
      ...handle,
      status: 'running',
      ...Object.fromEntries(searchableLabels.map((label) => [label, run[label]])),
      kind,
      businessDate,
      dependsOn,
      reverses,
      table: run.table ?? undone?.table,
      file: run.shownFile ?? run.file ?? undone?.file,
      parameters: run.parameters ?? {},
      counts: {},
      startedAt: now(),
    });
    const loadedAtStart = new Map(run.dependsOn.map((group) => [group, state.loadedRunOfGroup.get(group)]));
    undoablePut(tx, state.runs, handle.id, { info, loadedAtStart, process, admitted: false });
    return handle;
  }

  function end(id: number, outcome: Omit<RunEnd, 'entry'>): Dependency[] {
    const { status, dataset, table } = change(id, { ...outcome, endedAt: now() });
    if (status !== 'done') return [];
    if (dataset !== undefined) {
      const known = state.datasets.get(dataset) ?? { tables: [] };
      const tables = table === undefined ? known.tables : [...new Set([...known.tables, table])];
      undoablePut(tx, state.datasets, dataset, { ...known, tables });
    }
    return [...stored(id).loadedAtStart].map(([group, atStart = null]) => ({
      group,
      atStart,
      now: state.loadedRunOfGroup.get(group) ?? null,
    }));
  }

  function groupsOfFile(file: RunFile): number[] {
    const prefix = fileKey(file);
    return [...state.groupOfFile].flatMap(([key, group]) => (key.startsWith(prefix) ? group : []));
  }

  return {
    insert: async (run, entry) => {
      const handle = insert(run);
      append(handle.id, [entry]);
      return handle;
    },
    reserve: async () => ({ id: ++state.lastRun, group: ++state.lastGroup }),
    insertDone: (reserved, { counts, ...run }) => {
      end(insert({ ...run, dependsOn: [] }, reserved).id, { status: 'done', counts });
    },
    end: async (id, { entry, ...outcome }) => {
      if (state.runs.get(id)?.info.status !== 'running') return undefined;
      const dependencies = end(id, outcome);
      append(id, [entry]);
      return dependencies;
    },
    append: async (id, entries) => append(id, entries),
    admit: async (id) => undoablePut(tx, state.runs, id, { ...stored(id), admitted: true }),
    loadedRuns: async (of) =>
      ('group' in of ? [of.group] : groupsOfFile(of.file))
        .flatMap((group) => state.loadedRunOfGroup.get(group) ?? [])
        .sort((a, b) => b - a)
        .map((id) => ({ id, group: stored(id).info.group, checksum: stored(id).info.checksum })),
    find: async (filter, dead = []) =>
      [...state.runs.values()]
        .map(({ info }): RunInfo => (dead.includes(info.id) ? { ...info, status: 'failed' } : info))
        .filter((info) => fitsFilter(info, filter))
        .reverse()
        .slice(0, filter.limit)
        .map(copy),
    log: async (ids) => copy(state.log.filter(({ run }) => ids.includes(run))),
    expireLog: async (before, limit) => {
      const entries = state.log;
      const due = entries.filter(({ run }) => (state.runs.get(run)?.info.endedAt ?? before) < before);
      if (!limit) return due.length;
      const removed = new Set(due.slice(0, limit));
      state.log = entries.filter((entry) => !removed.has(entry));
      tx.onRollback(() => Object.assign(state, { log: entries }));
      return removed.size;
    },
    heartbeats: async () =>
      [...state.runs.values()].flatMap(({ info: { id, group, status }, process, admitted }) =>
        status === 'running' && process
          ? [{ id, group, ...process, admitted, isLocked: false, silentMilliseconds: 0 }]
          : [],
      ),
    lockRuns: (_locks, _ids, recheck) => recheck(),
    markReversed: async (id, reversedBy, purgedBy) => {
      change(id, { status: 'reversed', reversedBy, purgedBy });
    },
  };
}
