import type { RedError } from '@red/core';
import { advise, isError, remedy } from '@red/core/internal';
import { fileError } from '../files/file-error.js';
import type { ExpectedColumns } from '../layout/choose-header.js';
import { type Columns, cutLine } from './cut-line.js';
import { declaredColumns, findColumns } from './find-columns.js';
import type { FixedWidthOptions } from './fixed-width-options.js';
import { isComment, phrasesOf, withoutCommentSign } from './line-kinds.js';
import { isCompletionTime, isRuler, statedRows } from './rulers.js';
import type { TopLine } from './top-lines.js';

/** The top of a file, and what is known about it. */
export interface FileTop {
  readonly lines: readonly TopLine[];
  /** True if the file ends with these lines. */
  readonly isWhole: boolean;
  readonly options: FixedWidthOptions;
  readonly expected: ExpectedColumns | undefined;
}

export interface Layout {
  readonly header: readonly string[];
  readonly columns: Columns;
  /** Set if the file has a header. */
  readonly headerLine?: TopLine | undefined;
  /** The first line under the header. */
  readonly body?: TopLine | undefined;
  /** The first records. */
  readonly rows: readonly TopLine[];
  readonly hasTopBorder?: boolean;
}

/** Up to this many lines at the end may be notes. */
const maxNotes = 10;

/**
 * The table whose header is the line at `index`, or that has no header line and these `names`. An error says that
 * only its last lines are in the way, and undefined that there is no such table.
 */
export function tableUnder(
  top: FileTop,
  index: number | undefined,
  names?: readonly string[],
): Layout | RedError | undefined {
  const { lines, isWhole, options, expected } = top;
  const headerLine = index === undefined ? undefined : lines[index];
  let first = (index ?? -1) + 1;
  // Such as a line of units under a header that is a comment itself. Comments may also come before rows with no header.
  const skipsComments = headerLine ? isComment(headerLine) : !declaredColumns(options);
  while (skipsComments && isComment(lines[first])) first++;
  const ruler = isRuler(lines[first]?.text ?? '') ? lines[first]?.text : undefined;
  const end = ruler ? lines.findIndex(({ text }, at) => at > first && statedRows(text) !== undefined) : -1;
  const isRecord = ({ text }: TopLine): boolean =>
    !isRuler(text) && text.trimEnd() !== headerLine?.text.trimEnd() && !(ruler && isCompletionTime(text));
  const records = lines.slice(first, end < 0 ? undefined : end).filter(isRecord);
  const rows = isWhole && options.footerRows ? records.slice(0, -options.footerRows) : records;

  const headerText = headerLine && withoutCommentSign(headerLine.text);
  // A database's answer may have a single column.
  const isOneColumn = end >= 0 && /^\s*-+\s*$/.test(ruler ?? '') && phrasesOf(headerText ?? '').length === 1;
  const columns = isOneColumn
    ? ({ kind: 'gaps', gaps: [], units: ['characters'] } as const)
    : withoutNotes(rows, top, (sample) =>
        findColumns(
          { header: headerText, ruler, rows: sample.map(({ text }) => text), isWhole },
          options,
          expected,
        ),
      );
  if (!columns || isError(columns)) return columns;

  const header = names ?? cutLine(headerText ?? '', columns);
  if (!header || header.length !== countOf(columns)) return undefined;
  const hasTopBorder = columns.kind === 'bars' && columns.isBoxed && isRuler(lines[first - 2]?.text ?? '');
  return { header, columns, headerLine, body: lines[first], rows, hasTopBorder };
}

function countOf(columns: Columns): number {
  if (columns.kind === 'bars') return columns.bars.length + (columns.isBoxed ? -1 : 1);
  if (columns.kind === 'gaps') return columns.gaps.length + 1;
  return columns.kind === 'spans' ? columns.spans.length : columns.count;
}

/** Notes under a table would blur its columns. So these are also looked for without the last lines. */
function withoutNotes(
  rows: readonly TopLine[],
  { isWhole, options }: FileTop,
  columnsOf: (sample: readonly TopLine[]) => Columns | undefined,
): Columns | RedError | undefined {
  if (!isWhole || options.footerRows !== undefined || declaredColumns(options) || options.spaceSeparated)
    return columnsOf(rows);
  function notesFrom(first: number): RedError {
    const advice = advise`Set ${remedy.option('footerRows', rows.length - first)} to leave them out, or declare the columns with ${remedy.option('widths')}`;
    const location = { fileName: options.fileName, line: rows[first]?.line };
    return fileError('INVALID_FOOTER', location, 'the lines from here on do not fit the columns', advice);
  }

  const earliest = Math.max(2, rows.length - maxNotes);
  const apart = rows.findIndex(({ afterBlank }, at) => afterBlank && at >= earliest);
  const above = apart < 0 ? undefined : columnsOf(rows.slice(0, apart));
  if (above && !rows.every(({ text }) => cutLine(text, above))) return notesFrom(apart);
  const columns = columnsOf(rows) ?? above;
  if (columns) return columns;
  for (
    let count = rows.length - 1;
    count >= earliest && phrasesOf(rows[count]?.text ?? '').length === 1;
    count--
  )
    if (columnsOf(rows.slice(0, count))?.kind === 'gaps') return notesFrom(count);
  return undefined;
}
