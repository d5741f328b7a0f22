import { claimApplier, type TimelineRules } from './apply-claims.js';
import { stillKnown } from './business-time.js';
import { impliedRows, withAbsence } from './full-runs.js';
import type { Claim, FullRun, KeyHistory, Known, Revision, StatingRun, Version } from './key-history.js';
import { byStart } from './timeline.js';
import { planWithdrawal, withdrawRun } from './withdraw-run.js';

/** A run to do again, with the full runs that stood just before it. */
export interface ReplayStep {
  readonly run: StatingRun;
  readonly reverses?: StatingRun | undefined;
  readonly fullRuns: readonly FullRun[];
  /** As they were for this run: other columns may be tracked now. */
  readonly rules: TimelineRules;
}

export function openedBy(run: Pick<StatingRun, 'id' | 'stamp'>): Known {
  return { knownFrom: run.stamp, knownTo: stillKnown, openedRun: run.id, closedRun: undefined };
}

export function closedBy<Item extends Known>(item: Item, run: Pick<StatingRun, 'id' | 'stamp'>): Item {
  return { ...item, knownTo: run.stamp, closedRun: run.id };
}

/** The history as it was just before a stamp. */
export function rewound({ versions, evidence }: KeyHistory, stamp: string): KeyHistory {
  const rewind = <Item extends Known>(items: readonly Item[]): Item[] =>
    items
      .filter(({ knownFrom }) => knownFrom < stamp)
      .map((item) => (item.knownTo >= stamp ? { ...item, knownTo: stillKnown, closedRun: undefined } : item));
  return { versions: rewind(versions), evidence: rewind(evidence) };
}

export function revised(
  history: KeyHistory,
  revision: Revision,
  run: Pick<StatingRun, 'id' | 'stamp' | 'arrival'>,
): KeyHistory {
  if (revision.changed.length === 0 && revision.evidence.length === 0) return history;
  const closed = new Set(revision.closed);
  return {
    versions: [
      ...history.versions.map((version) => (closed.has(version) ? closedBy(version, run) : version)),
      ...revision.opened.map((version): Version => ({ ...version, ...openedBy(run) })),
    ],
    evidence: [
      ...history.evidence,
      ...revision.evidence.map((claim) => ({ ...claim, ...openedBy(run), arrival: run.arrival })),
    ],
  };
}

/** The history with a reversed run's evidence closed. */
export function withoutEvidenceOf(
  history: KeyHistory,
  reversed: number,
  by: Pick<StatingRun, 'id' | 'stamp'>,
): KeyHistory {
  const evidence = history.evidence.map((item) => (item.openedRun === reversed ? closedBy(item, by) : item));
  return { versions: history.versions, evidence };
}

/**
 * Gives the function that rewrites a key's whole history as if one run had never been loaded: it rewinds to just
 * before that run and does the later ones again. A row that a later run confirmed, but only the purged run
 * delivered, loses its untracked values.
 */
export function historyReplayer(
  purged: StatingRun,
  steps: readonly ReplayStep[],
): (history: KeyHistory) => KeyHistory {
  const appliers = steps.map(({ run, fullRuns, rules }) => claimApplier(run, fullRuns, rules));

  function claimsOf(original: KeyHistory, run: StatingRun, rules: TimelineRules): Claim[] {
    const stored = original.evidence.filter(({ openedRun }) => openedRun === run.id).sort(byStart);
    if (stored.length > 0 || !run.scope) return stored;
    const rows = impliedRows(original, run as FullRun, rules.ownValidity).map(
      ({ from, to, row, statedRun, statedLine }): Claim => ({
        kind: 'row',
        from,
        to,
        date: run.date,
        sequence: undefined,
        row: statedRun === purged.id ? rules.trackedOnly(row) : row,
        line: statedRun === run.id ? statedLine : undefined,
      }),
    );
    return withAbsence(rows, run as FullRun);
  }

  return (original) =>
    steps.reduce(
      (history, { run, reverses, fullRuns, rules }, index) => {
        if (!reverses) {
          const apply = appliers[index] as (typeof appliers)[number];
          return revised(history, apply(history, claimsOf(original, run, rules)), run);
        }
        const withdrawal = planWithdrawal(history, reverses, fullRuns);
        const next = withdrawal
          ? revised(history, withdrawRun(history, reverses, withdrawal, rules), run)
          : history;
        return withoutEvidenceOf(next, reverses.id, run);
      },
      rewound(original, purged.stamp),
    );
}
