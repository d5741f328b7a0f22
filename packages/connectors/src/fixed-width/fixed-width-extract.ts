import { isAscii } from 'node:buffer';
import { advise, type Extract, limits, type RecordBatch, remedy } from '@red/core/internal';
import { fileError } from '../files/file-error.js';
import { recordTooLong } from '../files/lines.js';
import { type Chunk, type Content, type ContentFile, openContent } from '../files/open-content.js';
import { recordBatches } from '../files/record-batches.js';
import type { ExpectedColumns } from '../layout/choose-header.js';
import { detectDecimalMark, sampleRecords } from '../layout/decimal-mark.js';
import { withoutFooter } from '../layout/footer.js';
import { cutLine, wordsOf } from './cut-line.js';
import { findLayout, type Layout } from './find-layout.js';
import type { FixedWidthOptions } from './fixed-width-options.js';
import { gridOf, isPlain, widthUnits } from './grid.js';
import { RecordLines } from './record-lines.js';
import { type TopLine, topLines } from './top-lines.js';

type FixedWidthFile = FixedWidthOptions & ContentFile;

/** The columns are found in this many lines, as far as the first few hundred KiB reach. */
const sampleLines = 2000;
/** Longer lines are not searched for columns, which takes memory for each position. */
const maxSampleLineLength = 2 ** 16;

export async function fixedWidthExtract(
  file: FixedWidthFile,
  signal: AbortSignal | undefined,
  expected: ExpectedColumns | undefined,
): Promise<Extract> {
  const { fileName, decimalMark, dateFormat, timeZone, nullMarker } = file;
  const content = openContent(file, signal);
  try {
    const { chunk, lines } = await readTop(content, file);
    const layout = findLayout(lines, chunk.last && lines.length < sampleLines, file, expected);
    const { header, columns, body } = layout;

    function fields(record: string): unknown[] {
      const values: (string | null)[] | undefined = cutLine(record, columns);
      if (!values) return misfit(record, header.length);
      for (let column = 0; column < values.length; column++)
        if (values[column] === '' || values[column] === nullMarker) values[column] = null;
      return values;
    }

    const finder = new RecordLines(layout, fileName);
    const first = { ...chunk, bytes: chunk.bytes.subarray(body?.start ?? chunk.bytes.length) };
    const records = recordBatches(content, fileName, finder.findRecords.bind(finder), first, body?.line);
    const detectsMark = expected !== undefined && !decimalMark;
    const top = detectsMark ? layout.rows.slice(0, sampleRecords) : [];
    const sample = top.map(({ text }) => ({ cells: cutLine(text, columns) ?? [] }));
    const detected = detectDecimalMark(sample, { header, fields }, ' ', fileName);
    return {
      ...content,
      header,
      valueFormat: { decimalMark: decimalMark ?? detected.decimalMark, dateFormat, timeZone },
      dialect: `fixed width ${JSON.stringify({ columns, nullMarker })}`,
      batches: inDeclaredUnit(withoutFooter(records, fields, file), layout, file),
      fields: detectsMark && expected.readsNumbers !== false ? detected.fields : fields,
    };
  } catch (error) {
    await content.close();
    throw error;
  }
}

async function readTop(content: Content, file: FixedWidthFile): Promise<{ chunk: Chunk; lines: TopLine[] }> {
  const { fileName, skipLines, widths, positions } = file;
  for (let chunk = await content.readMore(); ; chunk = await content.readMore(chunk.bytes)) {
    const lines = topLines(chunk, fileName, sampleLines, skipLines);
    const long =
      widths || positions ? undefined : lines.find(({ text }) => text.length > maxSampleLineLength);
    if (long) {
      const problem = `columns are looked for only in lines of up to ${maxSampleLineLength} characters`;
      throw fileError(
        'LIMIT_EXCEEDED',
        { fileName, line: long.line },
        problem,
        advise`Set ${remedy.option('widths')}`,
      );
    }
    if (chunk.last || lines.length > 2) return { chunk, lines };
    if (chunk.bytes.length > limits.recordBytes) throw recordTooLong({ fileName, line: 1 });
  }
}

/** A line that does not fit gives its words, and never as many as the header has. So a load rejects it. */
function misfit(line: string, width: number): unknown[] {
  const words = wordsOf(line);
  return words.length === width ? [...words, null] : words;
}

/**
 * Declared positions count characters unless the options say otherwise. Where all plain lines have one length, a
 * line that has it only in another unit shows that this is wrong, and would shift its values.
 */
async function* inDeclaredUnit(
  batches: AsyncIterable<RecordBatch>,
  { columns, rows }: Layout,
  { widthUnit, fileName }: FixedWidthFile,
): AsyncGenerator<RecordBatch> {
  if (columns.kind !== 'spans' || widthUnit) return yield* batches;
  const lengths = new Set(rows.filter(({ text }) => isPlain(text)).map(({ text }) => text.length));
  const [length = Math.max(...columns.spans.map(([, to]) => to))] = lengths;
  if (lengths.size > 1) return yield* batches;
  for await (const batch of batches) {
    const { bytes, starts, ends, lines } = batch;
    const count = isAscii(bytes) ? 0 : starts.length;
    for (let index = 0; index < count; index++) {
      const text = bytes.toString('utf8', starts[index], ends[index]);
      const unit = isPlain(text)
        ? undefined
        : widthUnits.find((each) => gridOf(text, each).marks.length === length);
      if (unit === undefined || unit === 'characters') continue;
      const advice = advise`Set ${remedy.option('widthUnit', unit)}, or ${remedy.option('widthUnit', 'characters')}`;
      throw fileError(
        'INVALID_FIXED_WIDTH',
        { fileName, line: lines[index] },
        'its positions do not seem to count characters',
        advice,
      );
    }
    yield batch;
  }
}
