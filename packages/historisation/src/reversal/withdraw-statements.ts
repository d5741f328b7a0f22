import { activeFullRuns, readArrivals, statingRun } from '../history/run-ranks.js';
import { inBatches } from '../model/batches.js';
import { type Counts, noCounts } from '../model/records/records.js';
import { earliest } from '../model/timeline/intervals.js';
import { covers, type Revision, withArrivals } from '../model/timeline/key-history.js';
import { planWithdrawal, withdrawRun } from '../model/timeline/withdraw-run.js';
import type { RunToUndo } from './run-to-undo.js';

/** Takes a run's statements back, and revises the versions of each key to match. It counts keys. */
export async function withdrawStatements(toUndo: RunToUndo): Promise<Counts> {
  const { layout, stores, record, by, keys, touched } = toUndo;
  const { time } = layout;
  const { history } = stores;
  const { domain } = record;
  const run = statingRun(record, time);
  const active = await activeFullRuns(stores, time, domain, time.beginning);
  const fullRuns = active.filter(({ id }) => id !== run.id);
  const arrivals = await readArrivals(stores, domain);
  const counts = { ...noCounts };

  for (const batch of inBatches(keys)) {
    const stored = withArrivals(await history.storedStatements(domain, batch, time.beginning), arrivals);
    if (stored.size > 0) history.closeStatements(domain, run.id, by, [...stored.keys()]);
    const planned = batch.flatMap((bsk) => {
      const storedStatements = stored.get(bsk) ?? [];
      const withdrawal = planWithdrawal({ versions: [], storedStatements }, run, fullRuns);
      return withdrawal ? [{ bsk, storedStatements, ...withdrawal }] : [];
    });
    if (planned.length === 0) continue;

    const implied = [...new Set(planned.flatMap((plan) => plan.implied))];
    const versions = await history.versions(
      domain,
      planned.map(({ bsk }) => bsk),
      earliest([...planned.map(({ window }) => window.from), ...implied.map(({ scope }) => scope.from)]),
      implied.length > 0 ? earliest(implied.map(({ stamp }) => stamp)) : undefined,
    );
    const revisions = planned.flatMap(({ bsk, storedStatements, ...withdrawal }) => {
      const before = { versions: versions.get(bsk) ?? [], storedStatements };
      const revision = withdrawRun(before, run, withdrawal, layout);
      return touched.add(bsk, revision) ? [{ bsk, revision }] : [];
    });
    for (const { revision } of revisions) counts[effectOf(revision)]++;
    history.revise(domain, by, revisions);
  }
  return counts;
}

/** What happened to a key where its timeline first differs. */
function effectOf({ changed, closed, opened }: Revision): 'added' | 'changed' | 'deleted' {
  const start = changed[0]?.from as string;
  if (!closed.some((version) => covers(version, start))) return 'added';
  return opened.some((version) => covers(version, start)) ? 'changed' : 'deleted';
}
