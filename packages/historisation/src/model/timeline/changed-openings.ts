import type { KeyHistory } from './key-history.js';

/** A key's history before and after it is overwritten. */
export interface Rewrite {
  readonly bsk: number;
  readonly before: KeyHistory;
  readonly after: KeyHistory;
}

/** Those of `runs` whose records no longer open the same versions of the key, with the same lines and rows. */
export function changedOpenings({ before, after }: Rewrite, runs: ReadonlySet<number>): number[] {
  const openings = ({ versions }: KeyHistory): Map<number, string> => {
    const byRun = new Map<number, string>();
    for (const { openedRun, statedRun, statedLine, row } of versions)
      if (openedRun === statedRun && runs.has(openedRun))
        byRun.set(openedRun, `${byRun.get(openedRun) ?? ''}${statedLine}\t${row}\n`);
    return byRun;
  };
  const [old, next] = [openings(before), openings(after)];
  return [...new Set([...old.keys(), ...next.keys()])].filter((run) => old.get(run) !== next.get(run));
}
