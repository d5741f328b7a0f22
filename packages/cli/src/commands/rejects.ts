import { type Reject, storedTables } from '@red/historisation';
import { byProperties } from '../output/print-listing.js';
import { allRejects } from '../session/all-rejects.js';
import { usageError } from '../session/explain-error.js';
import { findTable } from '../session/find-table.js';
import type { Session } from '../session/session.js';
import { findRun } from './runs.js';

interface RejectsFlags {
  readonly run?: number;
  readonly replayed?: boolean;
}

export async function listRejects(session: Session, flags: RejectsFlags, name?: string): Promise<void> {
  const { run, replayed } = flags;
  const db = await session.openToRead();
  const tables = name === undefined ? await storedTables(db) : [await findTable(db, name)];
  const ofRun = run === undefined ? undefined : (await findRun(db, run)).table;
  if (run !== undefined && name !== undefined && ofRun !== name)
    throw usageError(`Run ${run} is not one of table "${name}".`);
  const wording = session.wordingOf('load');

  async function* all(): AsyncGenerator<Reject & { table: string }> {
    for (const table of tables.filter((each) => run === undefined || each.name === ofRun)) {
      for await (const reject of allRejects(db, table, { run, replayed, signal: session.signal }, wording))
        yield { table: table.name, ...reject };
    }
  }

  const brief = session.flags.format === 'table';
  const columns = [
    ...(brief && (name !== undefined || run !== undefined) ? [] : (['table'] as const)),
    ...(['run', 'line', 'column'] as const),
    ...(brief ? [] : (['code'] as const)),
    ...(['reason', 'record'] as const),
  ];
  await session.print({ ...byProperties(all(), columns), none: 'No rejects.' });
}
