import { compareText } from '@red/core/internal';
import type { Known } from './key-history.js';

export interface KeyChange {
  readonly run: number;
  readonly stamp: string;
}

/** The last run that opened or closed one of a key's versions. Its `reversals` count too: a purge leaves no version. */
export function latestChange(
  versions: readonly Known[],
  reversals: readonly KeyChange[],
): KeyChange | undefined {
  const changes = versions.map(({ knownFrom, knownTo, openedRun, closedRun }) =>
    closedRun === undefined ? { stamp: knownFrom, run: openedRun } : { stamp: knownTo, run: closedRun },
  );
  return [...changes, ...reversals].sort((left, right) => compareText(right.stamp, left.stamp))[0];
}
