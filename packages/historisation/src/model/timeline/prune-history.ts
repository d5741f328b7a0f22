import type { Horizon } from '../records/privacy-records.js';
import { rankStored, type TimelineRules } from './apply-statements.js';
import { EffectiveStatements } from './effective-statements.js';
import {
  byCommit,
  impliedRowsReader,
  impliedStatement,
  statesKey,
  storedKindOf,
  withAbsence,
} from './full-runs.js';
import {
  absence,
  closedBy,
  type FullRun,
  type IncomingStatement,
  isBelieved,
  type KeyHistory,
  type Known,
  type NewVersion,
  type StampedRun,
  type StoredStatement,
  storedBy,
  type Version,
} from './key-history.js';
import type { Winners } from './timeline.js';
import { findWinners, type Statement } from './timeline.js';

/** A full run that lies behind the horizon on either axis, and was not reversed before it. */
export interface OldFullRun extends FullRun {
  readonly reversal?: StampedRun | undefined;
}

/** The rule of retention for a version. The DEL view is its SQL twin. */
function hasExpired({ to, knownTo }: Version | StoredStatement, horizon: Horizon): boolean {
  return to <= horizon.business || knownTo <= horizon.technical;
}

/**
 * A quick test that lets retention skip most keys. If it is false, `pruneHistory` removes nothing. `lastFullDate` is
 * the latest date of a full run that can no longer be reversed. `keysToPrune` in Postgres is its SQL twin.
 */
export function mayNeedPruning(
  { versions, storedStatements }: KeyHistory,
  horizon: Horizon,
  lastFullDate: string | undefined,
): boolean {
  return (
    [...versions, ...storedStatements].some((item) => hasExpired(item, horizon)) ||
    // A stored statement may have lost for good: to that full run, or to another that can no longer be reversed.
    (lastFullDate !== undefined && storedStatements.some(({ date }) => date <= lastFullDate)) ||
    (storedStatements.length > 1 && storedStatements.some(({ knownFrom }) => knownFrom <= horizon.technical))
  );
}

/**
 * Removes what has expired from a key's history, and keeps every statement that can still matter.
 *
 * A run behind the technical horizon can no longer be reversed, so its statements are *settled*. A statement is removed
 * if settled ones outrank it everywhere after the business horizon, because it can never win there again. An implied
 * statement that can still win is stored if the version that showed it is removed. `runs` are in rising order of rank.
 */
export function pruneHistory(
  history: KeyHistory,
  horizon: Horizon,
  runs: readonly OldFullRun[],
  rules: TimelineRules,
): KeyHistory {
  const isSettled = (known: Known): boolean => isBelieved(known) && known.knownFrom <= horizon.technical;
  const ranked = (item: StoredStatement): Statement<StoredStatement> => rankStored(item, item, rules);
  const stated = (incoming: IncomingStatement, run: OldFullRun): StoredStatement => {
    const stored = storedBy(incoming, run);
    return run.reversal ? closedBy(stored, run.reversal) : stored;
  };

  // An absence stands in for each implied statement. Only its rank is needed to tell whether it can win.
  const implied: { run: OldFullRun; rank: StoredStatement }[] = [];
  for (const run of runs.toReversed()) {
    if (run.scope.to <= horizon.business) break;
    if (!statesKey(history, run)) continue;
    const rank = stated(absence(run.scope, run.date), run);
    if (!storedKindOf(history, run)) implied.push({ run, rank });
    if (isSettled(rank) && run.scope.from <= horizon.business && run.scope.to === rules.openEnd) break;
  }

  const winnersAmong = (items: Iterable<StoredStatement>): Winners<StoredStatement>[] =>
    findWinners(Array.from(items, ranked)).filter(({ to }) => to > horizon.business);
  const statementsIn = ({ whole, byColumn }: Winners<StoredStatement>): StoredStatement[] =>
    [whole, ...byColumn.values()].flatMap((statement) => statement?.value ?? []);
  const standIns = new Set(implied.map(({ rank }) => rank));
  const candidates = [...history.storedStatements, ...standIns];
  const settled = winnersAmong(candidates.filter((item) => item.kind !== 'silent' && isSettled(item)));
  const effective = new EffectiveStatements([...new Set(settled.flatMap(statementsIn))], rules);

  /** Nothing if it can never win again. Otherwise it loses the values that settled partial statements hide for good. */
  function whatCanWin(item: StoredStatement): StoredStatement[] {
    if (hasExpired(item, horizon)) return [];
    const { rivals } = effective.rivalsOf(ranked(item));
    // An implied statement that is being stored must not lose to the absence that stands in for it.
    const others = rivals.filter(
      (rival) => rival !== item && !(standIns.has(rival) && rival.openedRun === item.openedRun),
    );
    const wins = winnersAmong([...others, item]).filter((winners) => statementsIn(winners).includes(item));
    if (!wins[0]) return [];
    const hidden = [...wins[0].byColumn.keys()].filter((column) =>
      wins.every(({ byColumn }) => (byColumn.get(column)?.value ?? item) !== item),
    );
    const row =
      item.row &&
      rules.withColumns(
        item.row,
        hidden.map((column) => [column, undefined]),
      );
    return [row === item.row ? item : { ...item, row }];
  }

  const versions = history.versions.filter((version) => !hasExpired(version, horizon));
  const storedStatements = history.storedStatements.flatMap(whatCanWin);
  const rowsBefore = impliedRowsReader(history.versions, rules.ownValidity);
  const rowsAfter = impliedRowsReader(versions, rules.ownValidity);
  // None of these runs can be reversed any more, so their touched keys need not list what is stored for them here.
  for (const { run, rank } of implied.sort((left, right) => byCommit(left.run, right.run))) {
    const rowsIn = (shown: readonly NewVersion[]): IncomingStatement[] =>
      shown.filter(({ to }) => to > horizon.business).map((version) => impliedStatement(version, run));
    const rows = rowsIn(rowsBefore(run));
    if (rows.length === rowsIn(rowsAfter(run)).length || whatCanWin(rank).length === 0) continue;
    const stored = withAbsence(rows, run).map((incoming) => stated(incoming, run));
    storedStatements.push(...stored.flatMap(whatCanWin));
  }
  return { versions, storedStatements };
}
