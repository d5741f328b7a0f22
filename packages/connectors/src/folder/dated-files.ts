import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { RedError, type Source } from '@red/core';
import {
  type Advice,
  advise,
  callbackOption,
  checkInput,
  compareText,
  joinAdvice,
  readValue,
} from '@red/core/internal';
import { z } from 'zod';
import { fileError } from '../files/file-error.js';
import { fileOptionsShape } from '../files/file-options.js';
import { dateInName } from './date-in-name.js';
import { file, hasKnownEnding } from './file-source.js';

/** The options of `datedFiles`. */
export interface DatedFilesOptions {
  /** The names to take. Unset, all with the ending of a known format. */
  readonly match?: RegExp | undefined;
  /** The order of day, month and year in the names, such as `DD-MM-YYYY`. */
  readonly dateFormat?: string | undefined;
  /** `'timestamp'` for a table with that business time: a time after the date then counts. */
  readonly businessTime?: 'date' | 'timestamp' | undefined;
  /** Gives the ISO date or timestamp of a name, instead of the search for one. */
  readonly dateOf?: ((name: string) => string) | undefined;
  /** Makes the source of a path. Unset, `file`. */
  readonly open?: ((path: string) => Source) | undefined;
}

/** A file and the date in its name, as `backfill` takes it. */
export interface DatedFile {
  readonly source: Source;
  readonly businessDate: string;
}

const optionsSchema = z.strictObject({
  match: z.instanceof(RegExp).optional(),
  dateFormat: fileOptionsShape.dateFormat,
  businessTime: z.enum(['date', 'timestamp']).default('date'),
  dateOf: callbackOption,
  open: callbackOption,
});
const maxProblemsShown = 5;

/**
 * Lists a folder's files in the order of the dates in their names. It opens none of them.
 *
 * @example await backfill(db, customer, await datedFiles('extracts'));
 */
export async function datedFiles(folder: string, options: DatedFilesOptions = {}): Promise<DatedFile[]> {
  const given = checkInput(optionsSchema, options, 'The options of datedFiles()');
  const { dateOf, open = file } = options;
  const byTime = new Map<string, { name: string; businessDate: string }>();
  const problems: Advice[] = [];

  for (const name of await namesIn(folder, given.match)) {
    const businessDate = dateOf ? String(dateOf(name)) : dateInName(name, given);
    if (typeof businessDate !== 'string') {
      problems.push(advise`${name}: ${businessDate.problem}`);
      continue;
    }
    const time = readValue('timestamp', businessDate, {});
    const other = typeof time === 'string' && byTime.get(time);
    if (typeof time !== 'string') problems.push(advise`${name}: ${businessDate} is not a valid date or time`);
    else if (other) problems.push(sameDate(name, other.name, businessDate, given));
    else byTime.set(time, { name, businessDate });
  }
  if (problems.length > 0) {
    const more = problems.length > maxProblemsShown ? `\nand ${problems.length - maxProblemsShown} more` : '';
    throw new RedError(
      'INVALID_FILE_DATE',
      advise`Not every file in ${folder} has a date of its own. Nothing was loaded.\n${joinAdvice(problems.slice(0, maxProblemsShown), '\n')}${more}`,
      { details: { problems: problems.map(({ message }) => message) } },
    );
  }
  return [...byTime]
    .sort(([left], [right]) => compareText(left, right))
    .map(([, { name, businessDate }]) => ({ source: open(join(folder, name)), businessDate }));
}

function sameDate(name: string, other: string, date: string, options: DatedFilesOptions): Advice {
  const timeIn = (each: string): unknown => dateInName(each, { ...options, businessTime: 'timestamp' });
  const problem = advise`${name}: ${other} is for ${date} too; ${{ kind: 'excludeFile' }}`;
  if (options.dateOf || timeIn(name) === timeIn(other)) return problem;
  return advise`${problem}, or ${{ kind: 'timeInNames' }}`;
}

/** Whether a name in a folder is to be loaded. Hidden files, and the lock files of spreadsheets, never are. */
export function isDelivery(name: string, match?: RegExp): boolean {
  return !/^(?:\.|~\$)/.test(name) && (match ? name.search(match) >= 0 : hasKnownEnding(name));
}

async function namesIn(folder: string, match: RegExp | undefined): Promise<string[]> {
  const location = { fileName: folder };
  const entries = await readdir(folder, { withFileTypes: true }).catch((error: Error) => {
    const problem = `it cannot be listed (${error.message})`;
    throw fileError('SOURCE_FAILED', location, problem, 'Check the path', error);
  });
  const names = entries
    .filter((entry) => !entry.isDirectory() && isDelivery(entry.name, match))
    .map(({ name }) => name);
  if (names.length > 0) return names.sort();
  const advice = match
    ? 'Check the path and the match option'
    : 'Check the path, and the endings of its files';
  throw fileError('SOURCE_FAILED', location, 'it has no files to load', advice);
}
