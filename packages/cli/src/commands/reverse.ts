import { reverse } from '@red/historisation';
import { lineage } from '@red/registry';
import { describeRun } from '../output/describe-runs.js';
import { countOf, describeCounts, describeNames } from '../output/describe-values.js';
import { byColumns } from '../output/print-listing.js';
import { progressBar } from '../output/progress-bar.js';
import { confirm } from '../session/confirm.js';
import type { Session } from '../session/session.js';
import { findRun } from './runs.js';

interface ReverseFlags {
  readonly cascade?: boolean;
  readonly purge?: boolean;
  readonly reason?: string;
}

export async function reverseRun(session: Session, flags: ReverseFlags, id: string): Promise<void> {
  const { cascade, purge, reason } = flags;
  const db = await session.openToChange();
  const run = await findRun(db, Number(id));
  const dependants = cascade ? (await lineage(db, run.group)).downstream : [];
  await confirm(session, purge ? 'A purge' : 'A reversal', async () =>
    [
      describeRun(run),
      dependants.length > 0 &&
        `With it go ${countOf(dependants.length, 'run')}: ${describeNames(dependants.map((each) => String(each.id)))}.`,
      purge
        ? 'Its data will be removed, also from what was known in the past.'
        : 'To get its data back, you would load it again.',
    ]
      .filter(Boolean)
      .join('\n'),
  );

  // A handle can reverse a batch of changes to tracked tables only after it has used the audit package.
  if ([run, ...dependants].some(({ kind }) => kind === 'batch'))
    await (await import('@red/audit')).trackedTables(db);
  const show = await progressBar(session.output);
  const result = await reverse(db, run.id, {
    ...{ cascade, purge, reason, user: session.user, signal: session.signal },
    onProgress: ({ reversed, total }) => show('reversing', reversed / total),
  });
  const changes = result.counts && describeCounts(result.counts);
  session.output.say(
    `Run ${result.id} ${purge ? 'purged' : 'reversed'} run ${result.reversed.join(', ')}${changes ? `: ${changes}` : ''}.`,
  );
  const reversed = result.reversed.map((id) => ({ id }));
  await session.printForPrograms(result, byColumns(reversed, { reversed: ({ id }) => id }));
}
