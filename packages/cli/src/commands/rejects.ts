import { reword } from '@red/core';
import { type Reject, storedTables } from '@red/historisation';
import { byProperties, type Format, printListing } from '../output/print-listing.js';
import { allRejects } from '../session/all-rejects.js';
import { mistake } from '../session/explain-error.js';
import { findTable } from '../session/find-table.js';
import type { Session } from '../session/session.js';
import { findRun } from './runs.js';

interface RejectsFlags {
  readonly run?: number;
  readonly replayed?: boolean;
  readonly format: Format;
}

export async function listRejects(
  session: Session,
  { run, replayed, format }: RejectsFlags,
  name?: string,
): Promise<void> {
  const db = await session.toRead();
  const tables = name === undefined ? await storedTables(db) : [await findTable(db, name)];
  const ofRun = run === undefined ? undefined : (await findRun(db, run)).table;
  if (run !== undefined && name !== undefined && ofRun !== name)
    throw mistake(`Run ${run} is not one of table "${name}".`);
  const wording = session.wordingOf('load');

  async function* all(): AsyncGenerator<Reject & { table: string }> {
    for (const table of tables.filter((each) => run === undefined || each.name === ofRun)) {
      for await (const reject of allRejects(db, table, { run, replayed, signal: session.signal })) {
        const { reason: message, remedies = [] } = reject;
        yield { table: table.name, ...reject, reason: reword({ message, remedies }, wording) };
      }
    }
  }

  const brief = format === 'table';
  const columns = [
    ...(brief && (name !== undefined || run !== undefined) ? [] : (['table'] as const)),
    ...(['run', 'line', 'column'] as const),
    ...(brief ? [] : (['code'] as const)),
    ...(['reason', 'record'] as const),
  ];
  await printListing(session, format, { ...byProperties(all(), columns), none: 'No rejects.' });
}
