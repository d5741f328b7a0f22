import { reword, type Table } from '@red/core';
import type { DryRunResult, LoadResult } from '@red/historisation';
import { differenceListing } from '../commands/diff.js';
import { describeCounts, several } from '../output/describe-values.js';
import { type Format, printResult } from '../output/print-listing.js';
import type { Session } from './session.js';

export function sayLoaded(
  { output }: Session,
  table: Table,
  fileName: string | undefined,
  { id, status, businessDate, counts }: LoadResult,
): void {
  const what = fileName ?? 'the delivery';
  if (status === 'skipped') {
    output.say(`Skipped ${what}, which is loaded already.`);
    return;
  }
  output.say(
    `Run ${id} loaded ${what} into ${table.name} for ${businessDate}: ${describeCounts(counts) || 'no records'}.`,
  );
  if (counts.rejected > 0) output.say(`\`red rejects --run ${id}\` lists what was rejected, and why.`);
}

/** A person has been told already. */
export async function printLoads(
  session: Session,
  format: Format,
  result: LoadResult | LoadResult[],
): Promise<void> {
  if (format === 'table') return;
  const items = [result].flat();
  await printResult(session, format, result, {
    items,
    header: ['run', 'status', 'business_date', 'known_at', ...Object.keys(items[0]?.counts ?? {})],
    lines: ({ id, status, businessDate, knownAt, counts }) => [
      [id, status, businessDate, knownAt, ...Object.values(counts)],
    ],
  });
}

export async function printDryRun(
  session: Session,
  format: Format,
  table: Table,
  result: DryRunResult,
): Promise<void> {
  const { output } = session;
  const { counts, held, changes, rejects } = result;
  await printResult(session, format, result, differenceListing(table, changes, format));
  for (const { line, column, reason, remedies = [] } of rejects) {
    output.say(
      `Rejected: line ${line}${column === undefined ? '' : `, column "${column}"`} ${reword({ message: reason, remedies }, session.wording)}.`,
    );
  }
  const isSample =
    changes.length < counts.added + counts.changed + counts.deleted || rejects.length < counts.rejected;
  output.say(
    `Dry run of ${several(counts.read, 'record')}: ${describeCounts(counts) || 'no changes'}. ` +
      `${isSample ? 'Only the first are shown. ' : ''}Nothing was changed.`,
  );
  if (held.length > 0) output.say(`Without --force it would be held: ${held.join(', and ')}.`);
}
