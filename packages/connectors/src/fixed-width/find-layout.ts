import type { RedError } from '@red/core';
import { advise, foldName, isError, remedy } from '@red/core/internal';
import { fileError } from '../files/file-error.js';
import { checkNames, headerNames } from '../layout/check-header.js';
import { maxTopRows } from '../layout/choose-header.js';
import { bar, cutLine } from './cut-line.js';
import { declaredColumns } from './find-columns.js';
import { isComment, isRuled, knownNames, phrasesOf, startOfTable } from './line-kinds.js';
import { isRuler } from './rulers.js';
import { type FileTop, type Layout, tableUnder } from './table-under.js';
import type { TopLine } from './top-lines.js';

/** At most this many lines are tried as the header. */
const maxCandidates = 20;

const isName = (cell: string): boolean => cell === '' || /\p{L}/u.test(cell);

interface Candidate {
  readonly index: number;
  readonly line: TopLine;
  /** True if the options, a ruler or the table's names point to it. */
  readonly isSure: boolean;
}

/** Finds the header and the columns. */
export function findLayout(top: FileTop): Layout {
  const { lines, options, expected } = top;
  const names = options.positions ? Object.keys(options.positions) : options.header;
  if (names) return layoutWithNames(top, names);
  if (lines.length === 0) return { header: [], columns: { kind: 'words', count: 0 }, rows: [] };

  let failure: RedError | undefined;
  const candidates = headerCandidates(top);
  for (const { index, line, isSure } of candidates) {
    const found = tableUnder(top, index);
    if (isError(found)) failure ??= found;
    if (!found || isError(found)) continue;

    const above = lines.slice(0, index).filter((each) => !isRuler(each.text) && !isComment(each));
    const mayBeData = above.some((each) => couldBeRecord(each, found));
    // A row of values such as `--` looks like a ruler under the record above it.
    if (mayBeData && !found.header.every(isName) && candidates.length > 1) continue;
    if (!isSure && index > 0) {
      // Such a line may as well be a record of a table whose own header could not be read.
      const isUnderTable =
        mayBeData || above.filter(({ text }) => phrasesOf(text).length > 1).length > found.rows.length;
      if (
        failure ||
        !found.header.every(isName) ||
        found.rows.length === 0 ||
        (isUnderTable && !line.afterBlank)
      )
        continue;
    }
    const isApart = above.length === 0 || line.afterBlank || above.at(-1) !== lines[index - 1];
    const row = {
      start: line.line,
      cells: found.header,
      width: found.header.length,
      afterBlank: line.afterBlank,
    };
    const doubt = mayBeData || (!isSure && !isApart) ? ({ ambiguity: 'rows above' } as const) : {};
    const location = { fileName: options.fileName, line: line.line };
    return {
      ...found,
      header: headerNames({ rows: [row], header: row, score: 0, ...doubt }, location, expected, {
        ...options,
        headerRows: 1,
      }),
    };
  }
  throw failure ?? noColumns(top, candidates[0]?.line);
}

/** With `positions`, a first line that has just these names is a header. */
function layoutWithNames(top: FileTop, names: readonly string[]): Layout {
  const { lines, options, expected } = top;
  checkNames(names, { fileName: options.fileName }, expected);
  const columns = options.positions && declaredColumns(options);
  const first = columns && lines[0] && cutLine(lines[0].text, columns);
  const hasHeader = first?.every((name, column) => foldName(name) === foldName(names[column] as string));
  const found = tableUnder(top, hasHeader ? 0 : undefined, names);
  if (!found || isError(found)) throw found ?? noColumns(top, lines[0]);
  return found;
}

function couldBeRecord({ text }: TopLine, { columns, header }: Layout): boolean {
  const phrases = phrasesOf(text).length;
  if (phrases >= Math.max(2, header.length)) return true;
  const values = columns.kind === 'words' || phrases > 1 ? cutLine(text, columns) : undefined;
  return (values?.filter(Boolean).length ?? 0) > Math.max(1, header.length / 2);
}

/** The lines that may be the header, the likeliest first. */
function headerCandidates({ lines, options, expected }: FileTop): Candidate[] {
  const start = options.skipLines === undefined ? startOfTable(lines) : 0;
  const all = lines
    .slice(start, start + maxTopRows)
    .map((line, offset) => ({ line, index: start + offset, score: knownNames(line.text, expected) }))
    .filter(({ line }) => !isRuler(line.text));
  if (options.skipLines !== undefined) return all.slice(0, 1).map((each) => ({ ...each, isSure: true }));

  function rank({ line, index }: Omit<Candidate, 'isSure'>): number {
    if (isRuled(lines, index)) return 0;
    if (isComment(line)) return 3;
    const before = lines[index - 1];
    if (before && !line.afterBlank && !isComment(before) && !isRuler(before.text)) return 4;
    // A title has a blank line under it more often than a header has.
    return lines[index + 1]?.afterBlank ? 2 : 1;
  }
  const best = Math.max(...all.map(({ score }) => score));
  return all
    .filter(({ score, line, index }) => score === best && (!bar.test(line.text) || isRuled(lines, index)))
    .sort((left, right) => rank(left) - rank(right))
    .slice(0, maxCandidates)
    .map((each) => ({ ...each, isSure: best > 0 || isRuled(lines, each.index) }));
}

function noColumns({ options: { fileName } }: FileTop, at: TopLine | undefined): RedError {
  const advice = advise`Declare them with ${remedy.option('widths')} or ${remedy.option('positions')}, or set ${remedy.option('spaceSeparated', true)}. If that line is a title, set ${remedy.option('skipLines')}`;
  const problem = 'the lines do not show where the columns are';
  return fileError('INVALID_FIXED_WIDTH', { fileName, line: at?.line }, problem, advice);
}
