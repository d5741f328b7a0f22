import type { Database } from '@red/core';
import { reverse } from '@red/historisation';
import { lineage, type RunInfo } from '@red/registry';
import { describeRun } from '../output/describe-runs.js';
import { describeCounts, describeNames, several } from '../output/describe-values.js';
import { type Format, printResult } from '../output/print-listing.js';
import { progressBar } from '../output/progress-bar.js';
import { confirm } from '../session/confirm.js';
import type { Session } from '../session/session.js';
import { findRun } from './runs.js';

interface ReverseFlags {
  readonly cascade?: boolean;
  readonly purge?: boolean;
  readonly reason?: string;
  readonly yes?: boolean;
  readonly format: Format;
}

export async function reverseRun(session: Session, flags: ReverseFlags, id: string): Promise<void> {
  const { cascade, purge, reason, format } = flags;
  const db = await session.toChange();
  const run = await findRun(db, Number(id));
  const dependants = cascade ? (await lineage(db, run.group)).downstream : [];
  await confirm(session, flags, purge ? 'A purge' : 'A reversal', async () =>
    [
      describeRun(run),
      dependants.length > 0 &&
        `With it go ${several(dependants.length, 'run')}: ${describeNames(dependants.map((each) => String(each.id)))}.`,
      purge
        ? 'Its data will be removed, also from what was known in the past.'
        : 'To get its data back, you would load it again.',
    ]
      .filter(Boolean)
      .join('\n'),
  );

  await teachBatches(db, [run, ...dependants]);
  const show = progressBar(session);
  const result = await reverse(db, run.id, {
    ...{ cascade, purge, reason, user: session.user, signal: session.signal },
    onProgress: ({ reversed, total }) => show('reversing', reversed / total),
  });
  const changes = result.counts && describeCounts(result.counts);
  session.output.say(
    `Run ${result.id} ${purge ? 'purged' : 'reversed'} run ${result.reversed.join(', ')}${changes ? `: ${changes}` : ''}.`,
  );
  if (format === 'table') return;
  await printResult(session, format, result, {
    items: result.reversed.map((each) => ({ each })),
    header: ['reversed'],
    lines: ({ each }) => [[each]],
  });
}

/** A handle can undo the batches of tracked tables once it has used their package. */
async function teachBatches(db: Database, runs: readonly Pick<RunInfo, 'kind'>[]): Promise<void> {
  if (runs.some(({ kind }) => kind === 'batch')) await (await import('@red/audit')).trackedTables(db);
}
