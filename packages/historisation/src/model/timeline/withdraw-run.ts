import { statedBy, storedStatement, type TimelineRules } from './apply-statements.js';
import { byCommit, impliedRowsReader, impliedRunsWithin, nextFullRun } from './full-runs.js';
import { earliest, latest, overlay } from './intervals.js';
import {
  type FullRun,
  isBelieved,
  type KeyHistory,
  type Revision,
  rankOf,
  type Stated,
  type StatingRun,
} from './key-history.js';
import { reviseVersions } from './revise-versions.js';
import { byStart, compareRank, type Interval, type Statement, timeline } from './timeline.js';

/** Where withdrawing a run can change a key, and the full runs whose statements must be read from versions. */
interface Withdrawal {
  readonly window: Interval;
  readonly implied: readonly FullRun[];
}

/** Needs the key's standing evidence only. `fullRuns` are those that stand without the withdrawn run. */
export function planWithdrawal(
  history: KeyHistory,
  run: StatingRun,
  fullRuns: readonly FullRun[],
): Withdrawal | undefined {
  const own = history.storedStatements.filter(({ openedRun }) => openedRun === run.id);
  if (own[0]?.kind === 'silent') return undefined;
  const incomingStatements = run.scope ? [{ ...run.scope, date: run.date, sequence: undefined }] : own;
  if (incomingStatements.length === 0) return undefined;

  const from = earliest(incomingStatements.map((incoming) => incoming.from));
  const end = latest(incomingStatements.map((incoming) => incoming.to));
  const highest = incomingStatements
    .map(({ date, sequence }) => ({ ...rankOf(run), date, sequence }))
    .reduce((most, rank) => (compareRank(rank, most) > 0 ? rank : most));
  const hiding = nextFullRun(fullRuns, history, highest)?.scope;
  const window = { from, to: hiding && hiding.to >= end ? earliest([hiding.from, end]) : end };
  return window.from < window.to
    ? { window, implied: impliedRunsWithin(fullRuns, history, window) }
    : undefined;
}

/** Rebuilds the window without the run. The history must hold every version that the implied runs saw. */
export function withdrawRun(
  history: KeyHistory,
  run: StatingRun,
  { window, implied }: Withdrawal,
  rules: TimelineRules,
): Revision {
  const statements: Statement<Stated>[] = [];
  for (const storedStatements of history.storedStatements) {
    if (
      storedStatements.kind === 'silent' ||
      storedStatements.openedRun === run.id ||
      !isBelieved(storedStatements)
    )
      continue;
    statements.push(
      storedStatement(storedStatements, statedBy(storedStatements, storedStatements.openedRun), rules),
    );
  }
  const impliedRows = impliedRowsReader(history.versions, rules.ownValidity);
  for (const full of implied.toSorted(byCommit)) {
    for (const { from, to, right } of overlay([full.scope], impliedRows(full))) {
      statements.push({ from, to, ...rankOf(full), value: right ?? null });
    }
  }

  const patches = overlay([window], timeline(statements))
    .filter(({ left }) => left)
    .map(({ from, to, right }) => ({ from, to, value: right?.value ?? null }));
  const believed = history.versions.filter(isBelieved).sort(byStart);
  return reviseVersions(believed, patches, rules, run.id);
}
