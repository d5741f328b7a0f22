import { firstIndex } from './intervals.js';
import {
  absence,
  type Claim,
  covers,
  type Evidence,
  type FullRun,
  isKnownAt,
  type KeyHistory,
  type NewVersion,
  rankOf,
} from './key-history.js';
import { byStart, compareRank, type Interval, type Rank } from './timeline.js';

// Every list of full runs here holds those that stand, in rising order of rank. A table can have
// thousands, so each function picks the few that can matter to a key.

const kindsByRun = new WeakMap<readonly Evidence[], Map<number, Claim['kind']>>();

/** The kind of evidence that a run left on the key, if any. A key in a change feed can have a great deal. */
function evidenceOf({ evidence }: KeyHistory, run: FullRun): Claim['kind'] | undefined {
  if (evidence.length < 8) return evidence.find(({ openedRun }) => openedRun === run.id)?.kind;
  const kinds = kindsByRun.get(evidence) ?? new Map(evidence.map(({ openedRun, kind }) => [openedRun, kind]));
  kindsByRun.set(evidence, kinds);
  return kinds.get(run.id);
}

export function speaksOn(history: KeyHistory, run: FullRun): boolean {
  return evidenceOf(history, run) !== 'silent';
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
    if (!evidenceOf(history, run)) found.push(run);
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

/** What a full run stated on a key for which it left no evidence. Outside these rows it stated absence. */
export function impliedRows(
  { versions }: KeyHistory,
  run: FullRun,
  ownValidity: boolean,
): readonly NewVersion[] {
  return witnessedRows(
    versions.filter((version) => isKnownAt(version, run.stamp)).sort(byStart),
    run,
    ownValidity,
  );
}

/** A full delivery's claims on a key: its rows, in order of time, and absence in the rest of its scope. */
export function withAbsence(
  claims: readonly Claim[],
  { scope, date }: Pick<FullRun, 'scope' | 'date'>,
): Claim[] {
  const all: Claim[] = [];
  let done = scope.from;
  for (const claim of claims) {
    if (done < claim.from) all.push(absence({ from: done, to: claim.from }, date));
    all.push(claim);
    done = claim.to;
  }
  if (done < scope.to) all.push(absence({ from: done, to: scope.to }, date));
  return all;
}
