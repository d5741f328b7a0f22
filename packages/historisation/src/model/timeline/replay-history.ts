import { statementApplier, type TimelineRules } from './apply-statements.js';
import { firstAbove } from './full-runs.js';
import { type FullRun, type KeyHistory, rankOf, type StatingRun } from './key-history.js';
import { KeyReplay } from './key-replay.js';

/** A committed run of one table and domain. */
export interface ReplayStep {
  readonly run: StatingRun;
  readonly reverses?: StatingRun | undefined;
  /** The rules at the time of this run. Other columns may be tracked now. */
  readonly rules: TimelineRules;
}

/**
 * Rewrites the whole history of keys as if one run had never been loaded: it rewinds to just before that run and does
 * the later ones again. `steps` are all other runs, in order of commit. It yields after each, so that a caller can pause.
 */
export function* replayWithout(
  purged: StatingRun,
  steps: readonly ReplayStep[],
  histories: readonly KeyHistory[],
  rules: TimelineRules,
): Generator<void, KeyHistory[]> {
  const keys = histories.map((history) => new KeyReplay(history, purged, rules));
  const fullRuns: FullRun[] = [];
  for (const { run, reverses, rules } of steps) {
    if (reverses?.scope) fullRuns.splice(firstAbove(fullRuns, rankOf(reverses)) - 1, 1);
    if (run.stamp > purged.stamp) {
      const apply = statementApplier(run, fullRuns, rules);
      for (const key of keys) {
        if (reverses) key.reverse(reverses, run, fullRuns, rules);
        else key.load(run, apply, fullRuns, rules);
      }
      yield;
    }
    if (run.scope) fullRuns.splice(firstAbove(fullRuns, rankOf(run)), 0, run as FullRun);
  }
  return keys.map(({ history }) => history);
}
