import { status } from '@red/automation';
import { type ExitCode, exitCodes } from '../exit-codes.js';
import { type Format, printListing, printResult } from '../output/print-listing.js';
import { statusListings } from '../output/status-listings.js';
import { failureWording } from '../session/reword-failures.js';
import type { Session } from '../session/session.js';

export async function showStatus(
  session: Session,
  { at, format }: { readonly at?: string; readonly format: Format },
): Promise<ExitCode> {
  const db = await session.toChange();
  const found = await status(db, await session.warehouse(), { at });
  const reword = await failureWording(session, db);
  if (format === 'table') {
    if (found.tables.length === 0) session.output.say('The warehouse has no tables.');
    for (const [index, { header, rows }] of statusListings(found, reword).entries()) {
      if (index > 0) await session.output.write('\n');
      await printListing(session, format, { header, items: rows, lines: (row) => [row] });
    }
  } else {
    await printResult(session, format, found, {
      header: ['kind', 'name', 'domain', 'state', 'last_date', 'due', 'reason'],
      items: [
        ...found.tables.map((each) => [
          'table',
          each.table,
          each.domain,
          each.state,
          each.lastDate,
          each.dueDate,
          each.reason && reword(each.reason),
        ]),
        ...found.groups.map((each) => ['group', each.group, null, each.state, each.completeFor, null, null]),
        ...found.jobs.map((each) => [
          'job',
          each.job,
          null,
          each.state,
          null,
          each.dueAt,
          each.reason && reword(each.reason),
        ]),
      ],
      lines: (row) => [row],
    });
  }
  return found.ok ? exitCodes.done : exitCodes.attention;
}
