import { firstIndex } from './intervals.js';
import {
  absence,
  covers,
  type FullRun,
  type IncomingStatement,
  type KeyHistory,
  type NewVersion,
  rankOf,
  type StatingRun,
  type StoredStatement,
  type Version,
} from './key-history.js';
import { KnownVersions } from './known-versions.js';
import { compareRank, compareTimes, type Interval, type Rank } from './timeline.js';

// Every list of full runs here is in rising order of rank, and has none that was reversed. A table can have
// thousands, so each function picks the few that can matter to a key.

type Kind = IncomingStatement['kind'];

const kindsByRun = new WeakMap<readonly StoredStatement[], Map<number, Kind>>();

/** The kind of statement that a run stored on the key, if any. Long lists, as a change feed makes, get an index. */
export function storedKindOf(
  { storedStatements, statementsByRun }: KeyHistory,
  run: FullRun,
): Kind | undefined {
  if (statementsByRun) return statementsByRun.get(run.id)?.[0]?.kind;
  if (storedStatements.length < 8)
    return storedStatements.find(({ openedRun }) => openedRun === run.id)?.kind;
  const kinds =
    kindsByRun.get(storedStatements) ??
    new Map(storedStatements.map(({ openedRun, kind }) => [openedRun, kind]));
  kindsByRun.set(storedStatements, kinds);
  return kinds.get(run.id);
}

/** False if the full run rejected the key's record, and so says nothing about the key. */
export function statesKey(history: KeyHistory, run: FullRun): boolean {
  return storedKindOf(history, run) !== 'silent';
}

/** The index of the first full run that outranks a statement. */
export function firstAbove(runs: readonly FullRun[], rank: Rank): number {
  return firstIndex(runs, (run) => compareRank(rankOf(run), rank) > 0);
}

/** The first full run above a rank that states the key. Within its scope, no statement of that rank can win. */
export function nextFullRun(runs: readonly FullRun[], history: KeyHistory, rank: Rank): FullRun | undefined {
  let index = firstAbove(runs, rank);
  while (index < runs.length && !statesKey(history, runs[index] as FullRun)) index++;
  return runs[index];
}

/** The full runs that may win somewhere in a window, and whose statement on the key is implied, not stored. */
export function impliedRunsWithin(
  runs: readonly FullRun[],
  history: KeyHistory,
  window: Interval,
): FullRun[] {
  const found: FullRun[] = [];
  for (let index = firstIndex(runs, ({ scope }) => scope.from >= window.to) - 1; index >= 0; index--) {
    const run = runs[index] as FullRun;
    if (run.scope.to <= window.from) break;
    if (!statesKey(history, run)) continue;
    if (!storedKindOf(history, run)) found.push(run);
    if (run.scope.from <= window.from) break;
  }
  return found;
}

/** The rows that a full run stated, each with its interval, read from the timeline as it was just after that run. */
export function rowsShownFor(
  timeline: readonly NewVersion[],
  run: FullRun,
  ownValidity: boolean,
): readonly NewVersion[] {
  if (ownValidity) return timeline;
  const version = timeline.find((candidate) => covers(candidate, run.date));
  return version ? [{ ...version, from: run.scope.from, to: run.scope.to }] : [];
}

/**
 * Gives the function that reads the rows of a full run's implied statement on a key. Outside these rows the run stated
 * absence. Call the function for runs in their order of commit.
 */
export function impliedRowsReader(
  versions: readonly Version[],
  ownValidity: boolean,
): (run: FullRun) => readonly NewVersion[] {
  let walk: KnownVersions | undefined;
  return (run) => {
    walk ??= new KnownVersions(versions);
    const known = walk.at(run.stamp);
    const shown = ownValidity ? [...known.items] : known.touching({ from: run.date, to: run.date });
    return rowsShownFor(shown, run, ownValidity);
  };
}

/** The statement that an implied row stands for. It has a line only if this run delivered the version's row. */
export function impliedStatement(version: NewVersion, run: StatingRun): IncomingStatement {
  const line = version.statedRun === run.id ? version.statedLine : undefined;
  return { ...absence(version, run.date), kind: 'row', row: version.row, line };
}

export function byCommit(left: StatingRun, right: StatingRun): number {
  return compareTimes(left.stamp, right.stamp);
}

/** All of a full run's statements on a key: these rows, which are in order of time, and absence in the rest of its scope. */
export function withAbsence(
  incoming: readonly IncomingStatement[],
  { scope, date }: Pick<FullRun, 'scope' | 'date'>,
): IncomingStatement[] {
  const all: IncomingStatement[] = [];
  let done = scope.from;
  for (const each of incoming) {
    if (done < each.from) all.push(absence({ from: done, to: each.from }, date));
    all.push(each);
    done = each.to;
  }
  if (done < scope.to) all.push(absence({ from: done, to: scope.to }, date));
  return all;
}
