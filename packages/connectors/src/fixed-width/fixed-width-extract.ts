import { isAscii } from 'node:buffer';
import { advise, type Extract, type RecordBatch, remedy, type SplitFields } from '@red/core/internal';
import { fileError } from '../files/file-error.js';
import { valueFormatOf } from '../files/file-options.js';
import { type ContentFile, openContent } from '../files/open-content.js';
import { recordBatches } from '../files/record-batches.js';
import type { ExpectedColumns } from '../layout/choose-header.js';
import { declaredMarks, detectDecimalMark, sampleRecords } from '../layout/decimal-mark.js';
import { withoutFooter } from '../layout/footer.js';
import { alignedFinder } from './aligned-finder.js';
import { cutLine, wordsOf } from './cut-line.js';
import type { FixedWidthOptions } from './fixed-width-options.js';
import { gridOf, isPlain, widthUnits } from './grid.js';
import { isProse } from './line-kinds.js';
import { readLayout } from './read-layout.js';
import { RecordLines } from './record-lines.js';
import type { Layout } from './table-under.js';

type FixedWidthFile = FixedWidthOptions & ContentFile;

export async function fixedWidthExtract(
  file: FixedWidthFile,
  signal: AbortSignal | undefined,
  expected: ExpectedColumns | undefined,
): Promise<Extract> {
  const { fileName, decimalMark, nullMarker } = file;
  const content = openContent(file, signal);
  try {
    const { chunk, layout } = await readLayout(content, file, expected);
    const { header, columns, body } = layout;

    const fields: SplitFields = (record) => {
      const values: (string | null)[] | undefined = cutLine(record, columns);
      if (!values) return misfit(record, header.length);
      for (let column = 0; column < values.length; column++)
        if (values[column] === '' || values[column] === nullMarker) values[column] = null;
      return values;
    };
    fields.finder = () => alignedFinder(columns, nullMarker);

    // Cut into columns, a note would not look like one.
    const isUnlikeRecords = columns.kind === 'spans' ? proseTest(layout) : undefined;
    const cellsOf = (record: string): unknown[] =>
      isProse(record) && (isUnlikeRecords?.(record) || !cutLine(record, columns))
        ? header.map((_, column) => (column === 0 ? record : null))
        : fields(record);

    const lines = new RecordLines(layout, fileName);
    const first = { ...chunk, bytes: chunk.bytes.subarray(body?.start ?? chunk.bytes.length) };
    const records = recordBatches(content, fileName, lines.findRecords.bind(lines), first, body?.line);
    const detectsMark = expected !== undefined && !decimalMark;
    const top = detectsMark ? layout.rows.slice(0, sampleRecords) : [];
    const sample = top.map(({ text }) => ({ cells: cutLine(text, columns) ?? [] }));
    const detected = detectDecimalMark(
      sample,
      { header, fields },
      ' ',
      fileName,
      declaredMarks(header, file, expected),
    );
    return {
      ...content,
      header,
      valueFormat: { ...valueFormatOf(file), decimalMark: decimalMark ?? detected.decimalMark },
      dialect: `fixed width ${JSON.stringify({ columns, nullMarker })}`,
      batches: inDeclaredUnit(withoutFooter(records, cellsOf, { ...file, header }), layout, file),
      fields: detectsMark && expected.readsNumbers !== false ? detected.fields : fields,
    };
  } catch (error) {
    await content.close();
    throw error;
  }
}

/** Declared positions cut any line. So a line of words is a note only if the records are not such lines too. */
function proseTest({ rows }: Layout): (line: string) => boolean {
  const texts = rows.map(({ text }) => text);
  const lengths = new Set(texts.filter((text) => !isProse(text)).map(({ length }) => length));
  const aboveFooter = texts.slice(0, texts.findLastIndex((text) => !isProse(text)) + 1);
  const isUsual = isProse(texts[0] ?? '') || aboveFooter.filter(isProse).length > 1;
  return (line) =>
    /^\W{0,2}\p{L}+: /u.test(line) || !(isUsual || (lengths.size === 1 && lengths.has(line.length)));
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
