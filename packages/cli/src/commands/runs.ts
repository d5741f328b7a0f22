import { type Database, RedError, reword } from '@red/core';
import { loggedRemedies } from '@red/core/internal';
import { findRuns, getRun, type RunInfo, type RunStatus, runLog } from '@red/registry';
import { describeRun, runCounts, runWork } from '../output/describe-runs.js';
import { describeInstant } from '../output/describe-values.js';
import { byColumns, byProperties } from '../output/print-listing.js';
import { findTable } from '../session/find-table.js';
import type { Session } from '../session/session.js';

interface RunsFlags {
  readonly table?: string;
  readonly status?: RunStatus;
  readonly limit: number;
  readonly before?: number;
}

/** Each load of a folder adds a skipped run for every old file. Listed, they would hide the runs that did something. */
const statusesByDefault: RunStatus[] = ['running', 'done', 'failed', 'held', 'reversed'];

type Columns = Record<string, (run: RunInfo) => unknown>;

const briefColumns: Columns = {
  run: (run) => run.id,
  status: (run) => run.status,
  table: (run) => run.table,
  date: (run) => run.businessDate,
  work: runWork,
  records: runCounts,
};

const allColumns: Columns = {
  run: (run) => run.id,
  group: (run) => run.group,
  kind: (run) => run.kind,
  status: (run) => run.status,
  table: (run) => run.table,
  business_date: (run) => run.businessDate,
  file: (run) => run.file?.name,
  user: (run) => run.user,
  started_at: (run) => run.startedAt,
  ended_at: (run) => run.endedAt,
  records: (run) => runCounts(run) || undefined,
};

export async function findRun(db: Database, id: number): Promise<RunInfo> {
  const run = id > 0 ? await getRun(db, id) : undefined;
  if (!run) throw new RedError('RUN_NOT_FOUND', `There is no run ${id}. \`red runs\` lists them.`);
  return run;
}

export async function listRuns(session: Session, flags: RunsFlags, id?: string): Promise<void> {
  const { table, status = statusesByDefault, limit, before } = flags;
  const db = await session.openToRead();
  if (id !== undefined) return showLog(session, db, await findRun(db, Number(id)));

  const found = await findRuns(db, { table, status, before, limit: limit + 1 });
  // A table that has runs is not looked up: it may have been dropped since, or be one that RED only tracks.
  if (table !== undefined && (await findRuns(db, { table, limit: 1 })).length === 0)
    await findTable(db, table);
  const items = found.slice(0, limit);
  const listing = byColumns(items, session.flags.format === 'table' ? briefColumns : allColumns);
  await session.print({ ...listing, none: 'No runs.' });
  if (found.length > limit && limit > 0)
    session.output.say(`There are more: add --before ${items.at(-1)?.id}, or raise --limit.`);
}

async function showLog(session: Session, db: Database, run: RunInfo): Promise<void> {
  const log = await runLog(db, { run: run.id });
  const wording = session.wordingOf(run.parameters.job ? 'run' : 'load');
  const worded = log.map((entry) => ({
    ...entry,
    message: reword({ message: entry.message, remedies: loggedRemedies(entry.details) }, wording),
  }));
  if (session.flags.format !== 'table')
    return session.printResult(
      { ...run, log },
      byProperties(worded, ['run', 'at', 'level', 'code', 'message']),
    );
  // A message is a few sentences long, so a column of a table would cut it.
  const lines = worded.map(({ at, code, message }) => `${describeInstant(at)}  ${code}  ${message}`);
  await session.output.writeLines([describeRun(run), ...lines]);
}
