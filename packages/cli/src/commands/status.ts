import { status } from '@red/automation';
import { type ExitCode, exitCodes } from '../exit-codes.js';
import { byLines } from '../output/print-listing.js';
import { countsOf, countTitles, statusListings } from '../output/status-listings.js';
import type { Session } from '../session/session.js';

const csvHeader = ['kind', 'name', 'domain', 'state', 'last_date', 'due', 'reason', ...countTitles];

export async function showStatus(session: Session, { at }: { readonly at?: string }): Promise<ExitCode> {
  const db = await session.openToChange();
  const found = await status(db, await session.warehouse(), { at });
  const worded = session.rewordStatus(found);
  if (session.flags.format === 'table') {
    if (found.tables.length === 0) session.output.say('The warehouse has no tables.');
    for (const [index, { header, rows }] of statusListings(worded).entries()) {
      if (index > 0) await session.output.write('\n');
      await session.print(byLines(header, rows));
    }
  } else {
    const { tables, groups, marts, jobs, mirrors } = worded;
    const lines = [
      ...tables.map((of) => [
        'table',
        of.table,
        of.domain,
        of.state,
        of.lastDate,
        of.dueDate,
        of.reason,
        ...countsOf(of),
      ]),
      ...groups.map((of) => ['group', of.group, null, of.state, of.completeFor, null, null]),
      ...marts.map((of) => ['mart', of.mart, null, of.state, of.refreshedAt, null, of.reason]),
      ...jobs.map((of) => ['job', of.job, null, of.state, null, of.dueAt, of.reason]),
      ...mirrors.map((of) => ['mirror', of.mirror, null, of.state, of.lastChangeAt, null, of.reason]),
    ];
    await session.printResult(
      found,
      byLines(
        csvHeader,
        lines.map((line) => csvHeader.map((_, column) => line[column] ?? null)),
      ),
    );
  }
  return found.ok ? exitCodes.done : exitCodes.attention;
}
