import { posix } from 'node:path';
import { RedError } from '@red/core';
import { advise, foldName, remedy } from '@red/core/internal';
import type { ArchiveEntry } from '../archive/open-archive.js';
import { words } from '../catalogue/names.js';
import type { Expected } from '../files/expected.js';
import { fileError } from '../files/file-error.js';
import { formatOf } from '../formats/formats.js';
import { closeRivals } from '../layout/close-rivals.js';
import { entryStem } from './entry-stem.js';
import type { ZipOptions } from './zip-options.js';

/** The headers of at most this many entries are compared with the table. */
const maxCompared = 100;
const maxNamesShown = 20;

/** Folders, and what macOS, Windows and spreadsheets leave beside a file. */
const notAFile = /\/$|(?:^|\/)(?:__MACOSX\/|\.[^./]|~\$|Thumbs\.db$|desktop\.ini$)/i;
const documentation =
  /(?:^|[\W_])(?:read[ _-]?me|lisez-?moi|liesmich)(?![a-z])|^(?:licen[cs]e|copying|copyright|notice|changelog)(?:\.txt|\.md)?$/i;

const filesOf = (entries: readonly ArchiveEntry[]): ArchiveEntry[] =>
  entries.filter(({ name }) => !notAFile.test(name));

/** The entries that may hold a table. */
export function dataEntries(entries: readonly ArchiveEntry[], { inputFormat }: ZipOptions): ArchiveEntry[] {
  const files = filesOf(entries).filter(({ name }) => !documentation.test(posix.basename(name)));
  return files.filter(({ name }) => formatOf(name, inputFormat));
}

/** Finds the entry that the options name, or else the one that has the table's name or columns. */
export async function chooseEntry(
  entries: readonly ArchiveEntry[],
  options: ZipOptions,
  expected: Expected,
  headerOf: (entry: ArchiveEntry) => Promise<readonly string[]>,
): Promise<ArchiveEntry> {
  function refusal(problem: string, choices: readonly ArchiveEntry[], cause?: unknown): RedError {
    const names = choices.slice(0, maxNamesShown).map(({ name }) => JSON.stringify(name));
    const more = choices.length > maxNamesShown ? ` and ${choices.length - maxNamesShown} more` : '';
    const advice = advise`Set ${remedy.option('entry')} to one of ${names.join(', ')}${more}`;
    return fileError('INVALID_ENTRY', { fileName: options.fileName }, problem, advice, cause);
  }
  const files = filesOf(entries);
  if (files.length === 0)
    throw fileError('INVALID_ZIP', { fileName: options.fileName }, 'it holds no file', 'Fetch it again');
  if (options.entry !== undefined) {
    const [entry, ...others] = entriesNamed(files, options.entry);
    if (!entry) throw refusal('it has no such entry', files);
    if (others.length > 0) throw refusal('more than one entry has that name', [entry, ...others]);
    return entry;
  }

  const data = dataEntries(entries, options);
  const tableName = words(expected?.tableName ?? '');
  const named = data.filter(({ name }) => words(entryStem(name)) === tableName);
  // An entry with the table's name may be the first of several parts, as `sales.csv` is beside `sales_2.csv`.
  const hasParts = data.some(({ name }) =>
    new RegExp(`^${tableName}_?(?:part_?)?\\d`).test(words(posix.basename(name))),
  );
  const candidates = tableName && named.length > 0 && !hasParts ? named : data;
  const [first, ...others] = candidates;
  if (!first && files.length === 1) return files[0] as ArchiveEntry;
  if (!first) throw refusal('no entry has the ending of a known format', files);
  if (others.length === 0) return first;

  const several = 'more than one entry could hold the table';
  if (!expected || candidates.length > maxCompared) throw refusal(several, candidates);
  const scores = new Map<ArchiveEntry, number>();
  for (const entry of candidates) {
    // An entry that cannot be read may be another part of the table.
    const header = await headerOf(entry).catch((error: unknown) => {
      if (error instanceof RedError && error.code === 'CANCELLED') throw error;
      throw refusal(
        `${several}, and ${JSON.stringify(entry.name)} cannot be read to compare them`,
        candidates,
        error,
      );
    });
    scores.set(entry, new Set(header.filter((name) => expected.isKnownName(name))).size);
  }
  const [best, ...rivals] = closeRivals(candidates, (entry) => scores.get(entry) as number);
  if (!best || rivals.length > 0) throw refusal(several, best ? [best, ...rivals] : candidates);
  return best;
}

/** An exact path counts first. Then case does not matter, and a name without a folder fits in any folder. */
function entriesNamed(files: readonly ArchiveEntry[], wanted: string): ArchiveEntry[] {
  const exact = files.filter(({ name }) => name === wanted);
  if (exact.length > 0) return exact;
  const parts = foldName(wanted).split('*');
  return files.filter(({ name }) =>
    fits(foldName(wanted.includes('/') ? name : posix.basename(name)), parts),
  );
}

/** Whether the name is these parts, with any text between them. */
function fits(name: string, [first = '', ...rest]: readonly string[]): boolean {
  const last = rest.pop();
  if (last === undefined) return name === first;
  let at = first.length;
  for (const part of rest) {
    at = name.indexOf(part, at);
    if (at < 0) return false;
    at += part.length;
  }
  return name.startsWith(first) && name.endsWith(last) && at <= name.length - last.length;
}
