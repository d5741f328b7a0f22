import { advise, foldName, limits, remedy } from '@red/core/internal';
import { type Place, sourceError } from '../files/source-error.js';
import type { Choice, Expected, Sample } from './choose-header.js';

export const nameOf = (cell: string, column: number): string => cell.trim() || `column ${column + 1}`;

/** The names in the chosen row, unless the choice is a guess. */
export function headerNames(
  { doubt, header }: Choice<Sample>,
  place: Place & { readonly line: number },
  expected: Expected | undefined,
): string[] {
  if (header.width > limits.columns) {
    const problem = `the header has more than ${limits.columns} columns`;
    throw sourceError('LIMIT_EXCEEDED', place, problem, 'Export fewer columns');
  }
  if (doubt === 'delimiter') {
    throw sourceError(
      'INVALID_HEADER',
      place,
      'more than one separator fits',
      advise`Set ${remedy.option('delimiter')}`,
    );
  }
  if (doubt === 'rows above') {
    const problem = 'this looks like the header, but a row above it could be data';
    throw sourceError(
      'INVALID_HEADER',
      place,
      problem,
      advise`If it is not, set ${remedy.option('skipLines', place.line - 1)}`,
    );
  }
  const names = header.cells.slice(0, header.width).map(nameOf);
  checkNames(names, place, expected);
  return names;
}

/** The message gives positions and not the name: in a file without a header, that would be a value. */
export function checkNames(header: readonly string[], place: Place, expected?: Expected): void {
  const columns = new Map<string, number>();
  header.forEach((name, index) => {
    const earlier = columns.get(foldName(name));
    // A table may ignore columns that it does not know, so those can repeat.
    if (earlier && (expected?.isKnownName(name) ?? true)) {
      throw sourceError(
        'INVALID_HEADER',
        { ...place, column: index + 1 },
        `the header repeats the name of column ${earlier}`,
        advise`Rename one, or name all columns with ${remedy.option('header')} and pass over this line with ${remedy.option('skipLines')}`,
      );
    }
    columns.set(foldName(name), index + 1);
  });
}
