import { RedError } from '@red/core';
import { advise, limits, remedy } from '@red/core/internal';
import { fileError } from '../files/file-error.js';
import { recordTooLong } from '../files/lines.js';
import type { Chunk, Content } from '../files/open-content.js';
import type { ExpectedColumns } from '../layout/choose-header.js';
import { findLayout } from './find-layout.js';
import type { FixedWidthOptions } from './fixed-width-options.js';
import type { Layout } from './table-under.js';
import { type TopLine, topLines } from './top-lines.js';

/** The columns are looked for in this many lines at the top. */
const sampleLines = 2000;
/** If those leave them open, as many more are taken evenly from this much of the file. */
const wideSampleBytes = 4 * 2 ** 20;
const maxWideLines = 100_000;
/** Longer lines are not searched for columns, which takes memory for each position. */
const maxLineLength = 2 ** 16;

/** Reads the top of a file, and finds its layout. `chunk` has all that was read. */
export async function readLayout(
  content: Content,
  options: FixedWidthOptions,
  expected: ExpectedColumns | undefined,
): Promise<{ chunk: Chunk; layout: Layout }> {
  const { fileName, skipLines } = options;
  const layoutOf = (lines: readonly TopLine[], isWhole: boolean): Layout =>
    findLayout({ lines: checkLengths(lines, options), isWhole, options, expected });

  let chunk = await content.readMore();
  while (!chunk.last && topLines(chunk, fileName, 3, skipLines).length < 3) {
    if (chunk.bytes.length > limits.recordBytes) throw recordTooLong({ fileName, line: 1 });
    chunk = await content.readMore(chunk.bytes);
  }
  const top = topLines(chunk, fileName, sampleLines, skipLines);
  const isWhole = chunk.last && top.length < sampleLines;
  try {
    return { chunk, layout: layoutOf(top, isWhole) };
  } catch (error) {
    if (isWhole || !(error instanceof RedError) || error.code !== 'INVALID_FIXED_WIDTH') throw error;
  }

  while (!chunk.last && chunk.bytes.length < wideSampleBytes) chunk = await content.readMore(chunk.bytes);
  // The last lines may be a footer.
  const below = topLines(chunk, fileName, maxWideLines, skipLines).slice(
    top.length,
    -10 - (options.footerRows ?? 0),
  );
  const step = Math.ceil(below.length / sampleLines);
  return { chunk, layout: layoutOf([...top, ...below.filter((_, index) => index % step === 0)], false) };
}

function checkLengths(
  lines: readonly TopLine[],
  { widths, positions, spaceSeparated, fileName }: FixedWidthOptions,
): readonly TopLine[] {
  const long =
    widths || positions || spaceSeparated ? undefined : lines.find(({ text }) => text.length > maxLineLength);
  if (!long) return lines;
  const problem = `columns are looked for only in lines of up to ${maxLineLength} characters`;
  throw fileError(
    'LIMIT_EXCEEDED',
    { fileName, line: long.line },
    problem,
    advise`Set ${remedy.option('widths')}`,
  );
}
