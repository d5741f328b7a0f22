import { type Database, type RemedyWording, reword, type Table } from '@red/core';
import type { DryRunResult, LoadResult, Reject } from '@red/historisation';
import { runLog } from '@red/registry';
import { countOf, describeCounts } from '../../output/describe-values.js';
import { differenceListing } from '../../output/difference-listing.js';
import type { Session } from '../../session/session.js';

export function sayLoaded(
  session: Session,
  table: Pick<Table, 'name'>,
  fileName: string | undefined,
  { id, status, businessDate, counts, children = {} }: LoadResult,
): void {
  const { output } = session;
  const what = fileName ?? 'the delivery';
  if (status === 'skipped') {
    output.say(`Skipped ${what}, which is loaded already.`);
    return;
  }
  const records = describeCounts(counts) || 'no records';
  output.say(`Run ${id} loaded ${what} into ${table.name} for ${businessDate}: ${records}.`);
  const listed = (['rejected', 'flagged'] as const).filter((kind) => counts[kind]);
  if (listed.length > 0)
    output.say(`\`red rejects --run ${id}\` lists what was ${listed.join(' or ')}, and why.`);
  for (const [name, child] of Object.entries(children)) sayLoaded(session, { name }, 'its lists', child);
}

/** What the counts do not show. For example, records that found no row to change count as unchanged. */
const shownWarnings = ['NO_ROW_TO_CHANGE', 'CHECK_WARNING', 'VALUES_FLAGGED'];

export async function sayWarnings(
  { output }: Session,
  db: Database,
  results: readonly LoadResult[],
): Promise<void> {
  for (const { id } of results.filter(({ status }) => status === 'done')) {
    for (const { code, message } of await runLog(db, { run: id }))
      if (shownWarnings.includes(code)) output.say(`Run ${id}: ${message}`);
  }
}

export function describeReject(
  { line, column, code, reason, remedies = [] }: Omit<Reject, 'run'>,
  wording: RemedyWording,
): string {
  const place = `line ${line}${column === undefined ? '' : `, column "${column}"`}`;
  return `${code === 'FLAGGED' ? 'Flagged' : 'Rejected'}: ${place} ${reword({ message: reason, remedies }, wording)}.`;
}

export async function printDryRun(session: Session, table: Table, result: DryRunResult): Promise<void> {
  const { output } = session;
  const { counts, held, changes, rejects, warnings = [] } = result;
  await session.printResult(result, differenceListing(table, changes, session.flags.format));
  for (const reject of rejects) output.say(describeReject(reject, session.wording));
  const isSample =
    changes.length < counts.added + counts.changed + counts.deleted ||
    rejects.length < counts.rejected + (counts.flagged ?? 0);
  output.say(
    `Dry run of ${countOf(counts.read, 'record')}: ${describeCounts(counts) || 'no changes'}. ` +
      `${isSample ? 'Only the first are shown. ' : ''}Nothing was changed.`,
  );
  for (const warning of warnings) output.say(`Warning: ${warning}`);
  if (held.length > 0) output.say(`Without --force it would be held: ${held.join(', and ')}.`);
  for (const [name, child] of Object.entries(result.children ?? {})) {
    const ifHeld =
      child.held.length > 0 ? ` Without --force it would be held: ${child.held.join(', and ')}.` : '';
    output.say(`In the child table ${name}: ${describeCounts(child.counts) || 'no changes'}.${ifHeld}`);
  }
}
