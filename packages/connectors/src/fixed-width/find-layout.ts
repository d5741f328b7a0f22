import type { RedError } from '@red/core';
import { advise, foldName, remedy } from '@red/core/internal';
import { fileError } from '../files/file-error.js';
import { checkNames, headerNames } from '../layout/check-header.js';
import { type ExpectedColumns, maxTopRows } from '../layout/choose-header.js';
import { bar, type Columns, cutLine, wordsOf } from './cut-line.js';
import { declaredColumns, findColumns } from './find-columns.js';
import type { FixedWidthOptions } from './fixed-width-options.js';
import { isCompletionTime, isRuler, ruledColumns, statedRows } from './rulers.js';
import type { TopLine } from './top-lines.js';

export interface Layout {
  readonly header: readonly string[];
  readonly columns: Columns;
  /** Set if the file has a header. */
  readonly headerLine: TopLine | undefined;
  /** The first line under the header. */
  readonly body: TopLine | undefined;
  /** The first records. */
  readonly rows: readonly TopLine[];
  readonly hasTopBorder: boolean;
}

/** Up to this many lines at the end may be notes. */
const maxNotes = 10;

const isComment = ({ text }: TopLine): boolean => text.startsWith('#');
/** The parts of a line between bars or wide spaces. */
export const phrasesOf = (text: string): string[] =>
  text
    .trim()
    .split(/\s{2,}|\t|[|│┃║]/)
    .map((part) => part.trim())
    .filter(Boolean);
const withoutCommentSign = (text: string): string => text.replace(/^#(?=.)/, ' ');

/** How many of the table's columns a line names. */
export function knownNames(text: string, expected: ExpectedColumns | undefined): number {
  const plain = withoutCommentSign(text);
  return new Set([...phrasesOf(plain), ...wordsOf(plain)].filter((name) => expected?.isKnownName(name))).size;
}

/** Whether a ruler that shows several columns is directly under the line. */
export function isRuled(lines: readonly TopLine[], index: number): boolean {
  const [header, ruler] = [lines[index], lines[index + 1]];
  if (!header || !ruler || ruler.afterBlank || isRuler(header.text) || !isRuler(ruler.text)) return false;
  return ruledColumns(ruler.text, header.text, []) !== undefined;
}

/** Finds the header and the columns. `isWhole` says that the file ends with these lines. */
export function findLayout(
  lines: readonly TopLine[],
  isWhole: boolean,
  options: FixedWidthOptions,
  expected: ExpectedColumns | undefined,
): Layout {
  const { fileName, positions, footerRows } = options;
  const given = positions ? Object.keys(positions) : options.header;

  /** The layout under the header at `index`, or an error that says what stands in its way. */
  function attempt(index: number, header: TopLine | undefined): Layout | RedError | undefined {
    let first = header ? index + 1 : index;
    // Such as a line of units under a header that is a comment itself.
    while (header && isComment(header) && lines[first] && isComment(lines[first] as TopLine)) first++;
    const ruler = isRuler(lines[first]?.text ?? '') ? lines[first]?.text : undefined;
    const body = lines.slice(first);
    const end = ruler ? body.findIndex(({ text }) => statedRows(text) !== undefined) : -1;
    const records = body
      .slice(0, end < 0 ? undefined : end)
      .filter(
        ({ text }) =>
          !isRuler(text) && text.trimEnd() !== header?.text.trimEnd() && !(ruler && isCompletionTime(text)),
      );
    const rows = isWhole && footerRows ? records.slice(0, -footerRows) : records;
    const headerText = header && withoutCommentSign(header.text);
    const columnsOf = (sample: readonly TopLine[]): Columns | undefined =>
      findColumns({ header: headerText, ruler, rows: sample.map(({ text }) => text) }, options, expected) ??
      // A database's answer may have a single column.
      (end >= 0 && ruler && /^\s*-+\s*$/.test(ruler) && phrasesOf(headerText ?? '').length === 1
        ? { kind: 'gaps', gaps: [], units: ['characters'] }
        : undefined);

    // Notes under the table would blur its columns. So lines that stand apart at the end do not count at first.
    const mayHaveNotes =
      isWhole && footerRows === undefined && !declaredColumns(options) && !options.spaceSeparated;
    const tail = mayHaveNotes ? Math.max(1, rows.length - maxNotes) : rows.length;
    const apart = rows.findIndex(({ afterBlank }, at) => afterBlank && at >= Math.max(tail, 2));
    const fitsAll = (columns: Columns): boolean => rows.every(({ text }) => cutLine(text, columns));
    const without = apart < 0 ? undefined : columnsOf(rows.slice(0, apart));
    if (without && !fitsAll(without)) return notes(rows, apart, fileName);
    const columns = columnsOf(rows) ?? without;
    if (!columns) {
      for (let count = rows.length - 1; count >= Math.max(tail, 2); count--) {
        const shorter = columnsOf(rows.slice(0, count));
        const isNote = ({ text }: TopLine): boolean => phrasesOf(text).length === 1;
        if (shorter?.kind === 'gaps' && rows.slice(count).every(isNote)) return notes(rows, count, fileName);
      }
      return undefined;
    }
    const names = given ?? cutLine(headerText ?? '', columns);
    if (
      !names ||
      (rows[0] && given && columns.kind === 'bars' && cutLine(rows[0].text, columns)?.length !== given.length)
    )
      return undefined;
    if (given && columns.kind === 'gaps' && columns.gaps.length !== given.length - 1) return undefined;
    const hasTopBorder = columns.kind === 'bars' && columns.isBoxed && isRuler(lines[index - 1]?.text ?? '');
    return { header: names, columns, headerLine: header, body: lines[first], rows, hasTopBorder };
  }

  if (given) {
    checkNames(given, { fileName }, expected);
    const declared = declaredColumns(options);
    const top = declared && lines[0] && cutLine(lines[0].text, declared);
    const hasHeader =
      positions && top?.every((name, column) => foldName(name) === foldName(given[column] as string));
    const found = attempt(0, hasHeader ? lines[0] : undefined);
    if (!found || found instanceof Error) throw found ?? noColumns(fileName, lines[0]);
    return found;
  }
  if (lines.length === 0)
    return {
      header: [],
      columns: { kind: 'words', count: 0 },
      headerLine: undefined,
      body: undefined,
      rows: [],
      hasTopBorder: false,
    };

  let failure: RedError | undefined;
  const candidates = headerCandidates(lines, options, expected);
  for (const { index, isSure } of candidates) {
    const header = lines[index] as TopLine;
    const found = attempt(index, header);
    if (found instanceof Error) failure ??= found;
    if (!found || found instanceof Error) continue;
    const above = lines.slice(0, index).filter((each) => !isRuler(each.text) && !isComment(each));
    const isNamed = isSure || isRuled(lines, index);
    if (!isNamed && index > 0 && !found.header.every((name) => name === '' || /\p{L}/u.test(name))) continue;
    const couldBeRecord = ({ text }: TopLine): boolean =>
      phrasesOf(text).length >= Math.max(2, found.header.length) ||
      ((found.columns.kind === 'words' || phrasesOf(text).length > 1) &&
        (cutLine(text, found.columns)?.filter(Boolean).length ?? 0) > Math.max(1, found.header.length / 2));
    const isApart = above.length === 0 || header.afterBlank || above.at(-1) !== lines[index - 1];
    const ambiguity =
      above.some(couldBeRecord) || (!isNamed && !isApart) ? ('rows above' as const) : undefined;
    const row = {
      start: header.line,
      cells: found.header,
      width: found.header.length,
      afterBlank: header.afterBlank,
    };
    const choice = { rows: [row], header: row, score: 0, ...(ambiguity && { ambiguity }) };
    // Without a known name, a line under an unreadable table is more likely a record than a header.
    if (ambiguity && !isNamed && (failure || above.some(couldBeRecord)) && !header.afterBlank) continue;
    return { ...found, header: headerNames(choice, { fileName, line: header.line }, expected) };
  }
  throw failure ?? noColumns(fileName, lines[candidates[0]?.index ?? 0]);
}

/** The lines that may be the header, the likeliest first. One is sure if it names columns of the table. */
function headerCandidates(
  lines: readonly TopLine[],
  { skipLines }: FixedWidthOptions,
  expected: ExpectedColumns | undefined,
): { index: number; isSure: boolean }[] {
  const first = lines.findIndex((line) => !isComment(line));
  // A long comment may come first. Its last two lines may be the header and the units.
  const start = skipLines === undefined ? Math.max(0, (first < 0 ? lines.length : first) - 2) : 0;
  const all = lines
    .slice(start, start + maxTopRows)
    .map((line, offset) => ({ line, index: start + offset, score: knownNames(line.text, expected) }))
    .filter(({ line }) => !isRuler(line.text));
  if (skipLines !== undefined) return all.slice(0, 1).map(({ index }) => ({ index, isSure: true }));

  const best = Math.max(...all.map(({ score }) => score));
  const rank = ({ line, index }: (typeof all)[number]): number => {
    if (isRuled(lines, index)) return 0;
    if (index < first) return 3;
    const startsBlock = index === first || line.afterBlank || isRuler(lines[index - 1]?.text ?? '');
    return !startsBlock ? 4 : lines[index + 1]?.afterBlank ? 2 : 1;
  };
  return all
    .filter(
      ({ score, line }, at) =>
        score === best &&
        !(at > 0 && bar.test(line.text) && !isRuled(lines, (all[at] as (typeof all)[number]).index)),
    )
    .sort((left, right) => rank(left) - rank(right))
    .slice(0, maxNotes)
    .map(({ index }) => ({ index, isSure: best > 0 }));
}

function notes(rows: readonly TopLine[], first: number, fileName: string | undefined): RedError {
  const advice = advise`Set ${remedy.option('footerRows', rows.length - first)} to leave out the rest, or declare the columns with ${remedy.option('widths')}`;
  return fileError(
    'INVALID_FOOTER',
    { fileName, line: rows[first]?.line },
    'the last lines do not fit the columns',
    advice,
  );
}

function noColumns(fileName: string | undefined, top: TopLine | undefined): RedError {
  const advice = advise`Declare them with ${remedy.option('widths')} or ${remedy.option('positions')}, or set ${remedy.option('spaceSeparated', true)}. If that line is a title, set ${remedy.option('skipLines')}`;
  return fileError(
    'INVALID_FIXED_WIDTH',
    { fileName, line: top?.line },
    'the lines do not show where the columns are',
    advice,
  );
}
