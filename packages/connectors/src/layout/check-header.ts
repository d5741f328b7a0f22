import { advise, foldName, limits, remedy } from '@red/core/internal';
import { type FileLocation, fileError } from '../files/file-error.js';
import type { ExpectedColumns, HeaderChoice, Sample } from './choose-header.js';
import { spansRows } from './header-rows.js';
import type { LayoutOptions } from './layout-options.js';
import { looksLikeRecord } from './missing-header.js';

/** A column without a name is called `column 3`, by its position. */
export const nameOf = (cell: string, column: number): string => cell.trim() || `column ${column + 1}`;

/** The names in the chosen row. Fails if the choice is ambiguous. */
export function headerNames(
  { ambiguity, header, rows }: HeaderChoice<Sample>,
  location: FileLocation & { readonly line: number },
  expected: ExpectedColumns | undefined,
  { headerRows, repeatedNames }: LayoutOptions = {},
): string[] {
  if (header.width > limits.columns) {
    const problem = `the header has more than ${limits.columns} columns`;
    throw fileError('LIMIT_EXCEEDED', location, problem, 'Export fewer columns');
  }
  if (ambiguity === 'delimiter') {
    const advice = advise`Set ${remedy.option('delimiter')}`;
    throw fileError('INVALID_HEADER', location, 'more than one separator fits', advice);
  }
  if (headerRows === undefined && spansRows(rows, header, expected)) {
    const advice = advise`Set ${remedy.option('headerRows', 2)}, or as many as it has. If it has only one, set ${remedy.option('headerRows', 1)}`;
    throw fileError('INVALID_HEADER', location, 'the header seems to have several rows', advice);
  }
  if (headerRows === undefined && expected?.knowsNoNames && looksLikeRecord(rows, header)) {
    const advice = advise`If the file has no header, name its columns with ${remedy.option('header')}. If this is the header, set ${remedy.option('headerRows', 1)}`;
    throw fileError('INVALID_HEADER', location, 'the first row looks like a record, not a header', advice);
  }
  if (ambiguity === 'rows above') {
    const problem = 'this looks like the header, but a row above it could be data';
    const advice = advise`If it is not, set ${remedy.option('skipLines', location.line - 1)}`;
    throw fileError('INVALID_HEADER', location, problem, advice);
  }
  const names = header.cells.slice(0, header.width).map(nameOf);
  if (repeatedNames) return numberRepeats(names);
  checkNames(names, location, expected);
  return names;
}

/** Calls the second `name` `name 2`, or takes the next number that no column has. */
export function numberRepeats(names: readonly string[]): string[] {
  const taken = new Set(names.map(foldName));
  const counts = new Map<string, number>();
  return names.map((name) => {
    let count = (counts.get(foldName(name)) ?? 0) + 1;
    while (count > 1 && taken.has(foldName(`${name} ${count}`))) count++;
    counts.set(foldName(name), count);
    return count === 1 ? name : `${name} ${count}`;
  });
}

/** Refuses a repeated name. The message does not quote it, because in a file without a header it would be a value. */
export function checkNames(
  header: readonly string[],
  location: FileLocation,
  expected?: ExpectedColumns,
): void {
  const columns = new Map<string, number>();
  header.forEach((name, index) => {
    const earlier = columns.get(foldName(name));
    // A table may ignore columns that it does not know, so those can repeat.
    if (earlier && (expected?.isKnownName(name) ?? true)) {
      const problem = `the header repeats the name of column ${earlier}`;
      const advice = advise`Set ${remedy.option('repeatedNames', 'number')} to number the repeats, or name all columns with ${remedy.option('header')} and pass over this line with ${remedy.option('skipLines')}`;
      throw fileError('INVALID_HEADER', { ...location, column: index + 1 }, problem, advice);
    }
    columns.set(foldName(name), index + 1);
  });
}
