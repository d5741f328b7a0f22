import type { RedError } from '@red/core';
import { advise, type Extract, limits, type RecordBatch, remedy, type SplitFields } from '@red/core/internal';
import type { Expected } from '../files/expected.js';
import { fileError } from '../files/file-error.js';
import { valueFormatOf } from '../files/file-options.js';
import { type Chunk, type Content, type ContentFile, openContent } from '../files/open-content.js';
import { textBatch } from '../files/text-batch.js';
import { suggestsDecimalComma } from '../layout/decimal-mark.js';
import { declaredEncoding } from './declared-encoding.js';
import { matchesPath } from './element-path.js';
import { allElements, findRecords, knownFields } from './find-records.js';
import type { Outline } from './outline.js';
import { RecordCollector } from './record-collector.js';
import { type RecordColumn, recordColumns } from './record-columns.js';
import { recordFields, recordFinder, recordText } from './record-text.js';
import type { XmlOptions } from './xml-options.js';
import { XmlParser } from './xml-parser.js';
import { XmlProblem } from './xml-problem.js';

type XmlFile = XmlOptions & ContentFile;

/** Without a path, the records must begin within this many bytes. */
const maxSampleBytes = 16 * 2 ** 20;
const maxPathsShown = 8;

const pathOf = ({ path }: Outline): string => `/${path.join('/')}`;

/**
 * Opens a document for a load. The header, and with it the shape of what
 * `fields` gives, is complete only after the last batch.
 */
export async function xmlExtract(
  file: XmlFile,
  signal: AbortSignal | undefined,
  expected: Expected,
): Promise<Extract> {
  const content = openContent({ ...file, declaredEncoding }, signal);
  const { first, found } = await readSample(content, file, expected).catch(async (error: unknown) => {
    await content.close();
    throw error;
  });
  const collector = new RecordCollector(file, (outline) =>
    file.path ? matchesPath(outline.path, file.path) : pathOf(outline) === found,
  );
  const header: string[] = [];
  let isFlat = true;
  let columns: readonly RecordColumn[] = [];
  const valueFormat = { ...valueFormatOf(file) };
  // A partial record leaves out what it does not state. In any other, what is left out is empty.
  const missing = expected?.isPartial ? undefined : null;

  function textOf(values: unknown[]): string {
    const text = recordText(values, missing === undefined);
    if (!valueFormat.decimalMark && text.includes(',') && suggestsDecimalComma(values))
      valueFormat.decimalMark = 'unknown';
    return text;
  }

  async function* batches(): AsyncGenerator<RecordBatch> {
    try {
      const parser = new XmlParser(collector);
      for (let chunk = first, count = 0; ; ) {
        const rest = parse(parser, chunk, file);
        const texts = collector.records.splice(0).map(textOf);
        columns = recordColumns(collector.record);
        if (columns.length > limits.columns) throw tooManyColumns(file);
        isFlat = columns.every(({ read }) => !read);
        header.splice(0, header.length, ...columns.map(({ name }) => name));
        if (chunk.last) checkChoice(collector, file, expected);
        if (texts.length > 0) yield textBatch(texts, count + 1);
        count += texts.length;
        if (chunk.last) return;
        chunk = await content.readMore(rest);
      }
    } finally {
      await content.close();
    }
  }

  const fields: SplitFields = (text) => {
    const values = recordFields(text, collector.record?.children.length ?? 0, missing);
    if (isFlat) return values;
    return columns.map(({ place, read }) =>
      read && values[place] !== undefined ? read(values[place]) : values[place],
    );
  };
  fields.finder = () => (isFlat && missing === null ? recordFinder(header.length) : undefined);

  return {
    header,
    valueFormat,
    get dialect(): string {
      const outlines = collector.record ? allElements(collector.record) : [];
      const shapes = outlines.map(({ key, repeats, hasText, names }) => [key, repeats, hasText, names]);
      return `xml ${JSON.stringify([missing === null, shapes])}`;
    },
    omitsEmpty: true,
    detectsCutRecords: true,
    batches: batches(),
    fields,
    checksum: content.checksum,
    close: content.close,
  };
}

function parse(parser: XmlParser, chunk: Chunk, { fileName }: XmlFile): Buffer {
  try {
    return parser.write(chunk);
  } catch (error) {
    if (!(error instanceof XmlProblem)) throw error;
    const line = error.code === 'INVALID_ENCODING' ? undefined : parser.line;
    throw fileError(error.code, { fileName, line }, error.message, error.advice);
  }
}

/** Without a path, reads on until the element of a record shows. `first` has all that was read. */
async function readSample(
  content: Content,
  file: XmlFile,
  expected: Expected,
): Promise<{ first: Chunk; found?: string | undefined }> {
  for (let first = await content.readMore(); ; first = await content.readMore(first.bytes)) {
    if (file.path) return { first };
    const collector = new RecordCollector(file, () => false);
    parse(new XmlParser(collector), first, file);
    const found = findRecords(collector.document, expected);
    const [record] = found;
    const isClear = found.length === 1 && record?.repeats && (!expected || knownFields(record, expected) > 0);
    if (!isClear && !first.last && first.bytes.length < maxSampleBytes) continue;
    if (found.length > 1) throw needsPath(file, 'more than one element could be the record', found);
    return { first, found: record && pathOf(record) };
  }
}

/** The whole document must bear out the choice of its records. Otherwise a full delivery would end the keys that it overlooks. */
function checkChoice({ document }: RecordCollector, file: XmlFile, expected: Expected): void {
  const all = allElements(document);
  const read = all.filter(({ isRecord }) => isRecord);
  const { path } = file;
  if (!path) {
    const found = new Set([...read, ...findRecords(document, expected)]);
    if (found.size > Math.min(read.length, 1))
      throw needsPath(file, 'an element far down could be the record', [...found]);
  } else if (new Set(read.map(pathOf)).size > 1 && !path.includes('*')) {
    throw needsPath(file, 'the path fits elements in several places', read);
  } else if (read.length === 0) {
    const isEmptyList = (outline: Outline): boolean =>
      !outline.hasText &&
      allElements(outline).length === 0 &&
      (all.length === 1 ||
        (/[^/][/.]/.test(path) && matchesPath([...outline.path, path.split(/[/.:]/).at(-1) ?? ''], path)));
    if (all.some(isEmptyList)) return;
    const found = findRecords(document, expected);
    throw needsPath(file, 'no element has that path', found.length > 0 ? found : all);
  }
}

function tooManyColumns({ fileName }: XmlFile): RedError {
  return fileError(
    'LIMIT_EXCEEDED',
    { fileName },
    `the records have over ${limits.columns} fields`,
    'Export fewer',
  );
}

function needsPath({ fileName }: XmlFile, problem: string, choices: readonly Outline[]): RedError {
  const paths = choices.slice(0, maxPathsShown).map(pathOf).join(' or ');
  const advice = advise`Set ${remedy.option('path')} to the element of one record, such as ${paths}`;
  return fileError('INVALID_XML', { fileName }, problem, advice);
}
