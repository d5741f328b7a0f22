import { RedError } from '@red/core';
import { advise, limits, remedy } from '@red/core/internal';
import {
  type AsyncBuffer,
  asyncBufferFromFile,
  type DecodedArray,
  type FileMetaData,
  flatten,
  parquetMetadataAsync,
  parquetRead,
  parquetSchema,
  type SchemaTree,
} from 'hyparquet';
import { fileError, unpacksTooLarge } from '../files/file-error.js';
import type { InputFile } from '../files/file-input.js';
import { isGzip } from '../files/open-content.js';
import { checksumOf, wholeContent } from '../files/whole-content.js';
import { checkRowCounts, DamagedData, withCheckedPages } from './check-pages.js';
import { checkingDecompressors } from './decompressors.js';
import { type Convert, columnConverter, isUnsupported, parsers, withRawValues } from './exact-values.js';
import { withNamedSystems } from './geometry.js';
import type { ParquetSettings } from './parquet-options.js';

interface RowGroup {
  readonly rows: number;
  readonly columns: readonly { name: string; values: DecodedArray; convert: Convert | undefined }[];
}

const maxGroupBytes = 2 ** 30;

export async function openParquet(
  input: InputFile,
  settings: ParquetSettings,
): Promise<{ header: readonly string[]; checksum: string; groups: AsyncIterable<RowGroup> }> {
  const fail = (error: unknown): never => {
    throw readFailure(error, input.name);
  };
  const withFileError =
    (convert: Convert): Convert =>
    (raw) => {
      try {
        return convert(raw);
      } catch (error) {
        return fail(error);
      }
    };
  const { file, checksum } = await randomAccess(input, settings);
  const { declared, all } = await parquetMetadataAsync(file, { geoparquet: false })
    .then((metadata) => {
      checkRowCounts(metadata);
      const topLevel = parquetSchema(metadata).children.map(({ element }) => element);
      return { ...metadata, schema: withNamedSystems(metadata, topLevel) };
    })
    .then((metadata) => ({ declared: metadata, all: parquetSchema(metadata).children }))
    .catch(fail);

  const columns = selectColumns(all, settings.columns, input.name);
  const header = columns.map(({ element }) => element.name);
  checkSize(declared, settings.maxDecompressedBytes, input.name);

  const metadata = {
    ...declared,
    schema: declared.schema.map((element) => withRawValues(element, settings.binary)),
  };
  const compressors = await checkingDecompressors();
  const selected = new Set(header);
  const readOptions = { metadata, columns: header, compressors, parsers, utf8: false };

  const converters = columns.map(columnConverter).map((convert) => convert && withFileError(convert));

  async function* groups(): AsyncGenerator<RowGroup> {
    let rowStart = 0;
    for (const group of metadata.row_groups) {
      const rows = Number(group.num_rows);
      if (rows === 0) continue;
      const chunks = new Map(header.map((name): [string, DecodedArray[]] => [name, []]));
      const stored = group.columns.flatMap(({ meta_data }) =>
        meta_data && selected.has(meta_data.path_in_schema[0] as string) ? [meta_data] : [],
      );
      await parquetRead({
        ...readOptions,
        file: withCheckedPages(file, stored),
        rowStart,
        rowEnd: rowStart + rows,
        onChunk: ({ columnName, columnData }) => chunks.get(columnName)?.push(columnData),
      }).catch(fail);
      rowStart += rows;
      const read = columns.map((column, index) => {
        const { name } = column.element;
        return { name, values: flatten(chunks.get(name)), convert: converters[index] };
      });
      if (read.some(({ values }) => values.length !== rows))
        fail(new Error('A column has another length than its row group'));
      // The library gives null for NULL, and undefined for an index past the end of a dictionary.
      if (read.some(({ values }) => Array.isArray(values) && values.includes(undefined)))
        fail(new DamagedData('A dictionary lacks an entry'));
      yield { rows, columns: read };
    }
  }
  return { header, checksum, groups: groups() };
}

/** A plain file on disk is read in place. A stream or a gzipped file has to be held in memory. */
async function randomAccess(
  input: InputFile,
  settings: ParquetSettings,
): Promise<{ file: AsyncBuffer; checksum: string }> {
  if (input.path && input.repeatable && !isGzip(input, settings)) {
    return { checksum: await checksumOf(input, settings), file: await asyncBufferFromFile(input.path) };
  }
  const { bytes, checksum } = await wholeContent(input, settings);
  const slice = (start: number, end?: number): ArrayBuffer =>
    new Uint8Array(bytes.subarray(start, end)).buffer;
  return { file: { byteLength: bytes.length, slice }, checksum };
}

function selectColumns(
  all: readonly SchemaTree[],
  wanted: readonly string[] | undefined,
  fileName: string | undefined,
): SchemaTree[] {
  const option = remedy.option('columns');
  const columns = all.filter(({ element }) => wanted?.includes(element.name) ?? true);
  const names = new Set(columns.map(({ element }) => element.name));
  const missing = wanted?.find((name) => !names.has(name));
  if (missing !== undefined)
    throw fileError('INVALID_HEADER', { fileName }, `it has no column "${missing}"`, advise`Check ${option}`);
  if (names.size < columns.length)
    throw fileError('INVALID_HEADER', { fileName }, 'two columns have the same name', 'Rename one');
  const unsupported = columns.find(isUnsupported)?.element.name;
  if (unsupported !== undefined) {
    const problem = `column "${unsupported}" is a VARIANT, BSON or INTERVAL, which cannot be read exactly`;
    throw fileError('INVALID_PARQUET', { fileName }, problem, advise`Leave it out with ${option}`);
  }
  if (columns.length > limits.columns) {
    const problem = `it has more than ${limits.columns} columns`;
    throw fileError('LIMIT_EXCEEDED', { fileName }, problem, advise`Set ${option}`);
  }
  return columns;
}

function checkSize({ row_groups }: FileMetaData, maxBytes: number, fileName: string | undefined): void {
  const sizes = row_groups.map((group) => Number(group.total_byte_size));
  if (sizes.some((size) => size > maxGroupBytes)) {
    const problem = 'a row group unpacks to more than 1 GiB';
    throw fileError('LIMIT_EXCEEDED', { fileName }, problem, 'Write it with smaller row groups');
  }
  if (sizes.reduce((sum, size) => sum + size, 0) > maxBytes) throw unpacksTooLarge(fileName, maxBytes);
}

function readFailure(error: unknown, fileName: string | undefined): RedError {
  if (error instanceof RedError) return error;
  if ((error as NodeJS.ErrnoException).code === 'ERR_ENCODING_INVALID_ENCODED_DATA') {
    const advice = advise`If it holds binary data, set ${remedy.option('binary', 'hex')} or leave it out with ${remedy.option('columns')}`;
    return fileError('INVALID_ENCODING', { fileName }, 'a column is not UTF-8 text', advice);
  }
  const problem =
    error instanceof DamagedData
      ? 'it is damaged'
      : 'it is damaged, or not a complete, unencrypted Parquet file';
  return fileError('INVALID_PARQUET', { fileName }, problem, 'Fetch or export it again', error);
}
