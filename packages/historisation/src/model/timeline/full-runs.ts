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
import { compareRank, type Interval, type Rank } from './timeline.js';

// Every list of full runs here holds those that stand, in rising order of rank. A table can have
// thousands, so each function picks the few that can matter to a key.

const kindsByRun = new WeakMap<readonly StoredStatement[], Map<number, IncomingStatement['kind']>>();

/** The kind of evidence that a run left on the key, if any. A key in a change feed can have a great deal. */
export function storedStatementsOf(
  { storedStatements, statementsByRun }: KeyHistory,
  run: FullRun,
): IncomingStatement['kind'] | undefined {
  if (statementsByRun) return statementsByRun.get(run.id)?.[0]?.kind;
  if (storedStatements.length < 8)
    return storedStatements.find(({ openedRun }) => openedRun === run.id)?.kind;
  const kinds =
    kindsByRun.get(storedStatements) ??
    new Map(storedStatements.map(({ openedRun, kind }) => [openedRun, kind]));
  kindsByRun.set(storedStatements, kinds);
  return kinds.get(run.id);
}

export function speaksOn(history: KeyHistory, run: FullRun): boolean {
  return storedStatementsOf(history, run) !== 'silent';
}

/** The index of the first full run that outranks a statement. */
export function firstAbove(runs: readonly FullRun[], rank: Rank): number {
  return firstIndex(runs, (run) => compareRank(rankOf(run), rank) > 0);
}

/** The first full run above a rank that says something about the key. It hides all that is lower, in its scope. */
export function nextFullRun(runs: readonly FullRun[], history: KeyHistory, rank: Rank): FullRun | undefined {
  let index = firstAbove(runs, rank);
  while (index < runs.length && !speaksOn(history, runs[index] as FullRun)) index++;
  return runs[index];
}

/** The full runs that may win somewhere in a window, and whose statement on the key is not stored as evidence. */
export function impliedRunsWithin(
  runs: readonly FullRun[],
  history: KeyHistory,
  window: Interval,
): FullRun[] {
  const found: FullRun[] = [];
  for (let index = firstIndex(runs, ({ scope }) => scope.from >= window.to) - 1; index >= 0; index--) {
    const run = runs[index] as FullRun;
    if (run.scope.to <= window.from) break;
    if (!speaksOn(history, run)) continue;
    if (!storedStatementsOf(history, run)) found.push(run);
    if (run.scope.from <= window.from) break;
  }
  return found;
}

/** The rows that a timeline shows a full run to have stated, over the intervals for which it stated them. */
export function witnessedRows(
  timeline: readonly NewVersion[],
  run: FullRun,
  ownValidity: boolean,
): readonly NewVersion[] {
  if (ownValidity) return timeline;
  const version = timeline.find((candidate) => covers(candidate, run.date));
  return version ? [{ ...version, from: run.scope.from, to: run.scope.to }] : [];
}

/**
 * Gives the function that reads what a full run stated on a key for which it left no evidence. Outside these rows it
 * stated absence. Call it for runs in their order of commit.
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
    return witnessedRows(shown, run, ownValidity);
  };
}

export function byCommit(left: StatingRun, right: StatingRun): number {
  return left.stamp < right.stamp ? -1 : 1;
}

/** A full delivery's claims on a key: its rows, in order of time, and absence in the rest of its scope. */
export function withAbsence(
  incomingStatements: readonly IncomingStatement[],
  { scope, date }: Pick<FullRun, 'scope' | 'date'>,
): IncomingStatement[] {
  const all: IncomingStatement[] = [];
  let done = scope.from;
  for (const incoming of incomingStatements) {
    if (done < incoming.from) all.push(absence({ from: done, to: incoming.from }, date));
    all.push(incoming);
    done = incoming.to;
  }
  if (done < scope.to) all.push(absence({ from: done, to: scope.to }, date));
  return all;
}
