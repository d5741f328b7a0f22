import { rankStored, statedBy, type TimelineRules, withPartials } from './apply-statements.js';
import { byCommit, impliedRowsReader, impliedRunsWithin, nextFullRun } from './full-runs.js';
import { earliest, latest, overlay } from './intervals.js';
import {
  absence,
  competes,
  type FullRun,
  isBelieved,
  type KeyHistory,
  type Revision,
  rankOf,
  type StatingRun,
} from './key-history.js';
import { reviseVersions } from './revise-versions.js';
import { byStart, findWinners, highestRank, type Interval } from './timeline.js';

/** Where taking a run's statements back can change a key, and the full runs whose implied statements may then win. */
interface Withdrawal {
  readonly window: Interval;
  readonly implied: readonly FullRun[];
}

/** Needs only the key's believed stored statements, not its versions. `fullRuns` must not include the withdrawn run. */
export function planWithdrawal(
  history: KeyHistory,
  run: StatingRun,
  fullRuns: readonly FullRun[],
): Withdrawal | undefined {
  const own = history.storedStatements.filter(({ openedRun }) => openedRun === run.id);
  if (own[0]?.kind === 'silent') return undefined;
  const withdrawn = run.scope ? [absence(run.scope, run.date)] : own;
  if (withdrawn.length === 0) return undefined;

  const from = earliest(withdrawn.map((each) => each.from));
  const end = latest(withdrawn.map((each) => each.to));
  const highest = highestRank(withdrawn.map(({ date, sequence }) => ({ ...rankOf(run), date, sequence })));
  const hiding = nextFullRun(fullRuns, history, highest)?.scope;
  const window = { from, to: hiding && hiding.to >= end ? earliest([hiding.from, end]) : end };
  if (window.from >= window.to) return undefined;
  return { window, implied: impliedRunsWithin(fullRuns, history, window) };
}

/** Works out the window again without the run. The history must have the versions as known just after each implied run. */
export function withdrawRun(
  history: KeyHistory,
  run: StatingRun,
  { window, implied }: Withdrawal,
  rules: TimelineRules,
): Revision {
  const statements = history.storedStatements
    .filter((stored) => competes(stored) && stored.openedRun !== run.id)
    .map((stored) => rankStored(stored, statedBy(stored, stored.openedRun), rules));
  const impliedRows = impliedRowsReader(history.versions, rules.ownValidity);
  for (const full of implied.toSorted(byCommit)) {
    for (const { from, to, right } of overlay([full.scope], impliedRows(full))) {
      statements.push({ from, to, ...rankOf(full), value: right ?? null });
    }
  }

  const patches = overlay([window], findWinners(statements))
    .filter(({ left }) => left)
    .map(({ from, to, right }) => ({
      from,
      to,
      value: withPartials(right?.whole?.value, [...(right?.byColumn ?? [])], rules),
    }));
  const believed = history.versions.filter(isBelieved).sort(byStart);
  return reviseVersions(believed, patches, rules, run.id);
}
