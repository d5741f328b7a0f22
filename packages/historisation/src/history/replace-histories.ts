import { groupBy } from '../model/batches.js';
import { changedOpenings, type Rewrite } from '../model/timeline/changed-openings.js';
import type { TableStores } from '../store/stores.js';

/**
 * Overwrites the past of keys, a batch at a time. Only calls that destroy data on purpose use it.
 *
 * Staging stays as it is: a record that it shows from a version that changes is stored first. So remove the staged
 * records that are to go before this call.
 */
export async function replaceHistories(
  { history, staging }: TableStores,
  domain: string,
  batches: Iterable<readonly Rewrite[]> | AsyncIterable<readonly Rewrite[]>,
): Promise<void> {
  const runs = new Set(await staging.runsShown());
  const changed = new Map<number, number[]>();
  for await (const rewrites of batches) {
    const openings = rewrites.flatMap((rewrite) =>
      changedOpenings(rewrite, runs).map((run) => ({ run, bsk: rewrite.bsk })),
    );
    for (const [run, ofRun] of groupBy(openings, ({ run }) => run)) {
      const keys = ofRun.map(({ bsk }) => bsk);
      staging.storeShown(run, keys);
      if (!changed.has(run)) changed.set(run, []);
      changed.get(run)?.push(...keys);
    }
    history.replace(domain, new Map(rewrites.map(({ bsk, after }) => [bsk, after])));
  }
  // Once for all batches, because each call writes a run's whole list of keys again.
  for (const [run, keys] of changed) staging.stopShowing(run, keys);
}
