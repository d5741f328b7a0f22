import { type Database, RedError, reword } from '@red/core';
import { findRuns, getRun, type LogEntry, type RunInfo, type RunStatus, runLog } from '@red/registry';
import { describeRun, runCounts, runWork } from '../output/describe-runs.js';
import { describeInstant } from '../output/describe-values.js';
import { type Format, printListing, printResult } from '../output/print-listing.js';
import { findTable } from '../session/find-table.js';
import { remediesOfEntry } from '../session/reword-failures.js';
import type { Session } from '../session/session.js';

interface RunsFlags {
  readonly table?: string;
  readonly status?: RunStatus;
  readonly limit: number;
  readonly before?: number;
  readonly format: Format;
}

export async function findRun(db: Database, id: number): Promise<RunInfo> {
  const run = id > 0 ? await getRun(db, id) : undefined;
  if (!run) throw new RedError('RUN_NOT_FOUND', `There is no run ${id}. \`red runs\` lists them.`);
  return run;
}

export async function listRuns(session: Session, flags: RunsFlags, id?: string): Promise<void> {
  const { table, status, limit, before, format } = flags;
  const db = await session.toRead();
  if (id !== undefined) return showLog(session, format, db, await findRun(db, Number(id)));

  const found = await findRuns(db, { table, status, before, limit: limit + 1 });
  // Runs outlast their table, and may be of one that RED does not historise.
  if (table !== undefined && (await findRuns(db, { table, limit: 1 })).length === 0)
    await findTable(db, table);
  const items = found.slice(0, limit);
  await printListing<RunInfo>(session, format, {
    items,
    none: 'No runs.',
    ...(format === 'table'
      ? {
          header: ['run', 'status', 'table', 'date', 'work', 'records'],
          lines: (run) => [[run.id, run.status, run.table, run.businessDate, runWork(run), runCounts(run)]],
        }
      : {
          header: [
            'run',
            'group',
            'kind',
            'status',
            'table',
            'business_date',
            'file',
            'user',
            'started_at',
            'ended_at',
            'records',
          ],
          lines: (run) => [
            [
              run.id,
              run.group,
              run.kind,
              run.status,
              run.table,
              run.businessDate,
              run.file?.name,
              run.user,
              run.startedAt,
              run.endedAt,
              runCounts(run) || undefined,
            ],
          ],
        }),
  });
  if (found.length > limit && limit > 0)
    session.output.say(`There are more: add --before ${items.at(-1)?.id}, or raise --limit.`);
}

async function showLog(session: Session, format: Format, db: Database, run: RunInfo): Promise<void> {
  const log = await runLog(db, { run: run.id });
  const wording = session.wordingOf(run.parameters.job ? 'run' : 'load');
  const worded = (entry: LogEntry): string =>
    reword({ message: entry.message, remedies: remediesOfEntry(entry) }, wording);
  if (format === 'table') {
    // A message is a few sentences, which a column would cut.
    const lines = log.map((entry) => `${describeInstant(entry.at)}  ${entry.code}  ${worded(entry)}`);
    await session.output.writeLines([describeRun(run), ...lines]);
    return;
  }
  await printResult(
    session,
    format,
    { ...run, log },
    {
      items: log,
      header: ['run', 'at', 'level', 'code', 'message'],
      lines: (entry) => [[entry.run, entry.at, entry.level, entry.code, worded(entry)]],
    },
  );
}
