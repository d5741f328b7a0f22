import { type HeldDelivery, type HeldSummary, heldDeliveries, heldDelivery } from '@red/historisation';
import { countOf, describeCounts } from '../output/describe-values.js';
import { byColumns, byLines } from '../output/print-listing.js';
import type { Session } from '../session/session.js';
import { describeReject } from './load/report-load.js';
import { findRun } from './runs.js';

/** A person gets the first few keys of each kind. JSON and CSV have all that the run noted. */
const shownKeys = 20;

const listColumns: Record<string, (held: HeldSummary) => unknown> = {
  run: ({ run }) => run,
  table: ({ table }) => table,
  date: ({ businessDate }) => businessDate,
  source: ({ file, job }) => file ?? job,
  reasons: ({ reasons }) => reasons.join(', and '),
};

export async function showHeld(session: Session, _flags: unknown, id?: string): Promise<void> {
  const db = await session.openToRead();
  if (id === undefined)
    return session.print({
      ...byColumns(await heldDeliveries(db), listColumns),
      none: 'No delivery is held.',
    });

  const held = await heldDelivery(db, (await findRun(db, Number(id))).id);
  if (session.flags.format !== 'table') return session.printResult(held, keyListing(held));
  const { run, counts, ends, changes, rejects, replacedBy } = held;
  await session.output.writeLines(describeHeld(session, held));
  const shown = keyListing({ ends: ends.slice(0, shownKeys), changes: changes.slice(0, shownKeys) });
  if (ends.length + changes.length > 0) await session.print(shown);
  if (Math.max(ends.length, changes.length) > shownKeys)
    session.output.say(`These are the first ${shownKeys} keys of each kind. --format csv lists up to 1,000.`);
  if (rejects.length > 0 && rejects.length < counts.rejected)
    session.output.say(`\`red rejects --run ${run}\` lists more rejects.`);
  session.output.say(
    replacedBy === undefined
      ? `\`red release ${run}\` loads it as it is.`
      : `Run ${replacedBy} has taken its place.`,
  );
}

function describeHeld(session: Session, held: HeldDelivery): string[] {
  const { run, file, job, table, domain, businessDate, reasons, checks, counts, rejects } = held;
  const wording = session.wordingOf(job === undefined ? 'load' : 'run');
  const what = `${file ?? 'a delivery'}${job === undefined ? '' : ` of job ${job}`}`;
  return [
    `Run ${run} held ${what} for ${table}${domain === 'default' ? '' : `, domain ${domain}`}, dated ${businessDate}.`,
    ...reasons.map((reason) => `Reason: ${reason}.`),
    ...(checks.length > 0 ? [`Failed checks: ${checks.join(', ')}.`] : []),
    `It has ${countOf(counts.read, 'record')}. Loaded, it would give: ${describeCounts(counts) || 'no changes'}.`,
    ...rejects.map((reject) => describeReject(reject, wording)),
  ];
}

function keyListing({ ends, changes }: Pick<HeldDelivery, 'ends' | 'changes'>): ReturnType<typeof byLines> {
  const linesOf = (effect: string, keys: HeldDelivery['ends']): unknown[][] =>
    keys.map((key) => [effect, ...Object.values(key)]);
  return byLines(
    ['would', ...Object.keys(ends[0] ?? changes[0] ?? {})],
    [...linesOf('end', ends), ...linesOf('change', changes)],
  );
}
