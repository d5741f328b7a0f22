import { codeWording, type Database, type Remedy, reword } from '@red/core';
import { findRuns, type LogEntry, runLog } from '@red/registry';
import type { Session } from './session.js';

const maxRuns = 100;

/** A later release, or a program that logs by itself, may have written other things there. */
export function remediesOfEntry({ details }: LogEntry): readonly Remedy[] {
  const { remedies } = details;
  return Array.isArray(remedies) ? remedies.filter((each) => Object.hasOwn(codeWording, each?.kind)) : [];
}

/** A stored reason of a table, job or landed file quotes the error of a run, whose log has the remedies. */
export async function failureWording(session: Session, db: Database): Promise<(reason: string) => string> {
  const failures: { entry: LogEntry; job: unknown }[] = [];
  for (const { id, parameters } of await findRuns(db, { status: ['failed', 'held'], limit: maxRuns })) {
    const entry = (await runLog(db, { run: id })).findLast(({ level }) => level === 'error');
    if (entry) failures.push({ entry, job: parameters.job });
  }
  return (message) => {
    const failure = failures.find(({ entry }) => message.includes(entry.message));
    if (!failure) return message;
    return reword(
      { message, remedies: remediesOfEntry(failure.entry) },
      session.wordingOf(failure.job ? 'run' : 'load'),
    );
  };
}
