import { activeFullRuns, readArrivals, statingRun } from '../history/run-ranks.js';
import { inBatches } from '../model/batches.js';
import { type Counts, noCounts } from '../model/records/records.js';
import { earliest } from '../model/timeline/intervals.js';
import { covers, type Revision, withArrivals } from '../model/timeline/key-history.js';
import { planWithdrawal, withdrawRun } from '../model/timeline/withdraw-run.js';
import type { KeyedRevision } from '../store/ports/history-store.js';
import type { RunToUndo } from './run-to-undo.js';

/** Takes a run's statements back, and revises the versions of each key to match. It counts keys. */
export async function withdrawStatements({
  layout,
  stores,
  record,
  by,
  keys,
  touched,
}: RunToUndo): Promise<Counts> {
  const { time } = layout;
  const { domain } = record;
  const run = statingRun(record, time);
  const fullRuns = (await activeFullRuns(stores, time, domain, time.beginning)).filter(
    ({ id }) => id !== run.id,
  );
  const arrivals = await readArrivals(stores, domain);
  const counts = { ...noCounts };

  const revisionsOf = async (batch: readonly number[]): Promise<KeyedRevision[]> => {
    const storedStatements = withArrivals(
      await stores.history.storedStatements(domain, batch, time.beginning),
      arrivals,
    );
    if (storedStatements.size > 0)
      stores.history.closeStatements(domain, run.id, by, [...storedStatements.keys()]);
    const planned = batch.flatMap((bsk) => {
      const stated = storedStatements.get(bsk) ?? [];
      const withdrawal = planWithdrawal({ versions: [], storedStatements: stated }, run, fullRuns);
      return withdrawal ? [{ bsk, stated, withdrawal }] : [];
    });
    if (planned.length === 0) return [];

    const implied = [...new Set(planned.flatMap(({ withdrawal }) => withdrawal.implied))];
    const versions = await stores.history.versions(
      domain,
      planned.map(({ bsk }) => bsk),
      earliest([
        ...planned.map(({ withdrawal }) => withdrawal.window.from),
        ...implied.map(({ scope }) => scope.from),
      ]),
      implied.length > 0 ? earliest(implied.map(({ stamp }) => stamp)) : undefined,
    );
    return planned.map(({ bsk, stated, withdrawal }) => {
      const history = { versions: versions.get(bsk) ?? [], storedStatements: stated };
      return { bsk, revision: withdrawRun(history, run, withdrawal, layout) };
    });
  };

  for (const batch of inBatches(keys)) {
    const revisions = (await revisionsOf(batch)).filter(({ bsk, revision }) => touched.add(bsk, revision));
    for (const { revision } of revisions) counts[effectOf(revision)]++;
    stores.history.revise(domain, by, revisions);
  }
  return counts;
}

/** What happened to a key where its timeline first differs. */
function effectOf({ changed, closed, opened }: Revision): 'added' | 'changed' | 'deleted' {
  const start = changed[0]?.from as string;
  if (!closed.some((version) => covers(version, start))) return 'added';
  return opened.some((version) => covers(version, start)) ? 'changed' : 'deleted';
}
