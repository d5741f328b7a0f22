import type { ColumnBatch } from '@red/core/internal';
import {
  type AsyncBuffer,
  type ColumnMetaData,
  type Compressors,
  type DecodedArray,
  type FileMetaData,
  parquetRead,
  parquetSchema,
  type RowGroup,
  type SchemaTree,
} from 'hyparquet';
import { parquetHeader, readPage } from 'hyparquet/src/column.js';
import { convert, DEFAULT_PARSERS } from 'hyparquet/src/convert.js';
import { isFlatColumn } from 'hyparquet/src/schema.js';
import { DamagedData } from '../files/file-error.js';
import { rangeOf, withCheckedPages } from './check-pages.js';
import { type Convert, parsers } from './exact-values.js';

export interface GroupReading {
  readonly file: AsyncBuffer;
  /** With the schema that makes the library give raw values. */
  readonly metadata: FileMetaData;
  readonly compressors: Compressors;
  readonly columns: readonly { readonly name: string; readonly convert: Convert | undefined }[];
}

/** Converted values are garbage soon, which costs least while they are few. */
const valuesInBatch = 8192;

/** The rows of a group, which begins at row `rowStart` of the file. */
export async function* readGroup(
  reading: GroupReading,
  group: RowGroup,
  rowStart: number,
): AsyncGenerator<ColumnBatch> {
  const rows = Number(group.num_rows);
  const pages = await pagesOf(reading, group, rowStart);
  const columns = reading.columns.map(
    ({ name, convert }) => new Column(name, pages.get(name) ?? [], convert),
  );
  const step = Math.ceil(valuesInBatch / (columns.length || 1));
  for (let done = 0; done !== rows; ) {
    const length = Math.min(step, rows - done, ...columns.map((column) => column.ready()));
    if (length <= 0) throw new Error('A column is shorter than its row group');
    yield {
      length,
      columns: Object.fromEntries(columns.map((column) => [column.name, column.take(length)])),
    };
    done += length;
  }
  if (columns.some((column) => column.ready() > 0)) throw new Error('A column is longer than its row group');
}

/** The library decodes a column of a group at once, which can be a million values. So it gets only the nested ones. */
async function pagesOf(
  reading: GroupReading,
  group: RowGroup,
  rowStart: number,
): Promise<Map<string, Iterable<DecodedArray>>> {
  const { metadata, compressors } = reading;
  const names = new Set(reading.columns.map(({ name }) => name));
  const chunks = group.columns.flatMap(({ meta_data, file_path }) => {
    if (!meta_data || file_path) throw new Error('A column is encrypted, or in another file');
    return names.has(meta_data.path_in_schema[0] as string) ? [meta_data] : [];
  });
  const file = withCheckedPages(reading.file, chunks);
  const root = parquetSchema(metadata);
  const flat = new Map<string, Iterable<DecodedArray>>();
  const nested = new Map<string, DecodedArray[]>();
  await Promise.all(
    chunks.map(async (chunk) => {
      const name = chunk.path_in_schema[0] as string;
      const schemaPath = [root, root.children.find(({ element }) => element.name === name) as SchemaTree];
      if (!isFlatColumn(schemaPath)) nested.set(name, []);
      else flat.set(name, flatPages(await file.slice(...rangeOf(chunk)), chunk, schemaPath, compressors));
    }),
  );
  if (nested.size > 0) {
    await parquetRead({
      file,
      metadata,
      compressors,
      parsers,
      utf8: false,
      columns: [...nested.keys()],
      rowStart,
      rowEnd: rowStart + Number(group.num_rows),
      onChunk: ({ columnName, columnData }) => nested.get(columnName)?.push(columnData),
    });
  }
  return new Map([...flat, ...nested]);
}

function* flatPages(
  bytes: ArrayBuffer,
  chunk: ColumnMetaData,
  schemaPath: SchemaTree[],
  compressors: Compressors,
): Generator<DecodedArray> {
  const reader = { view: new DataView(bytes), offset: 0 };
  const decoder = {
    ...chunk,
    pathInSchema: chunk.path_in_schema,
    element: (schemaPath[1] as SchemaTree).element,
    schemaPath,
    compressors,
    parsers: { ...DEFAULT_PARSERS, ...parsers },
    utf8: false,
  };
  let dictionary: DecodedArray | undefined;
  for (let count = 0; count < chunk.num_values; ) {
    const header = parquetHeader(reader);
    const { data = [] } = readPage(reader, header, decoder, dictionary, 0);
    if (header.type === 'DICTIONARY_PAGE') dictionary = convert(data, decoder);
    else {
      count += data.length;
      yield data;
    }
  }
}

/** Gives out a column's values, and decodes a page only when it comes to it. */
class Column {
  readonly name: string;
  readonly #pages: Iterator<DecodedArray>;
  readonly #convert: Convert | undefined;
  #page: DecodedArray = [];
  #taken = 0;

  constructor(name: string, pages: Iterable<DecodedArray>, convert: Convert | undefined) {
    this.name = name;
    this.#pages = pages[Symbol.iterator]();
    this.#convert = convert;
  }

  /** How many values can be taken now. It is 0 only at the column's end. */
  ready(): number {
    while (this.#taken === this.#page.length) {
      const next = this.#pages.next();
      if (next.done) return 0;
      [this.#page, this.#taken] = [next.value, 0];
    }
    return this.#page.length - this.#taken;
  }

  take(count: number): unknown[] {
    const [page, start, convert] = [this.#page, this.#taken, this.#convert];
    const values = new Array<unknown>(count);
    for (let index = 0; index < count; index++) {
      const value = page[start + index];
      // The library gives null for NULL, and undefined for an index past the end of a dictionary.
      if (value === undefined) throw new DamagedData('A dictionary lacks an entry');
      values[index] = value === null || !convert ? value : convert(value);
    }
    this.#taken += count;
    return values;
  }
}
