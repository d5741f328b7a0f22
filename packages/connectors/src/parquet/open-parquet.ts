import { RedError } from '@red/core';
import { advise, type ColumnBatch, limits, remedy } from '@red/core/internal';
import {
  type AsyncBuffer,
  asyncBufferFromFile,
  type FileMetaData,
  parquetMetadataAsync,
  parquetSchema,
  type SchemaTree,
} from 'hyparquet';
import { DamagedData, fileError, unpacksTooLarge } from '../files/file-error.js';
import { checksumOf, isGzip, wholeContent } from '../files/open-content.js';
import { checkRowCounts } from './check-pages.js';
import { checkingDecompressors } from './decompressors.js';
import { columnConverter, isUnsupported, withRawValues } from './exact-values.js';
import { withNamedSystems } from './geometry.js';
import type { ParquetFile } from './parquet-options.js';
import { readGroup } from './read-group.js';

const maxGroupBytes = 2 ** 30;

/** Pass an error from reading the `batches` to `parquetFailure`. */
export async function openParquet(
  input: ParquetFile,
): Promise<{ header: readonly string[]; checksum: string; batches: AsyncIterable<ColumnBatch> }> {
  const { file, checksum } = await randomAccess(input);
  const { declared, all } = await parquetMetadataAsync(file, { geoparquet: false })
    .then((metadata) => {
      checkRowCounts(metadata);
      const declared = { ...metadata, schema: withNamedSystems(metadata) };
      return { declared, all: parquetSchema(declared).children };
    })
    .catch((error: unknown) => Promise.reject(parquetFailure(error, input)));

  const columns = selectColumns(all, input);
  const header = columns.map(({ element }) => element.name);
  checkSize(declared, input);

  const schema = declared.schema.map((element) => withRawValues(element, input.binary));
  const compressors = await checkingDecompressors();
  const metadata = { ...declared, schema };
  const readers = columns.map((column) => ({ name: column.element.name, convert: columnConverter(column) }));

  async function* batches(): AsyncGenerator<ColumnBatch> {
    let rowStart = 0;
    for (const group of declared.row_groups) {
      if (group.num_rows !== 0n)
        yield* readGroup({ file, metadata, compressors, columns: readers }, group, rowStart);
      rowStart += Number(group.num_rows);
    }
  }
  return { header, checksum, batches: batches() };
}

/** A plain file on disk is read in place. A stream or a gzipped file has to be held in memory. */
async function randomAccess(input: ParquetFile): Promise<{ file: AsyncBuffer; checksum: string }> {
  if (input.diskPath && input.repeatable && !isGzip(input))
    return { checksum: await checksumOf(input), file: await asyncBufferFromFile(input.diskPath) };
  const { bytes, checksum } = await wholeContent(input);
  const slice = (start: number, end?: number): ArrayBuffer =>
    new Uint8Array(bytes.subarray(start, end)).buffer;
  return { file: { byteLength: bytes.length, slice }, checksum };
}

function selectColumns(all: readonly SchemaTree[], { columns: wanted, fileName }: ParquetFile): SchemaTree[] {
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

function checkSize({ row_groups }: FileMetaData, input: ParquetFile): void {
  const { fileName, maxDecompressedBytes } = input;
  const sizes = row_groups.map((group) => Number(group.total_byte_size));
  if (sizes.some((size) => size > maxGroupBytes)) {
    const problem = 'a row group unpacks to more than 1 GiB';
    throw fileError('LIMIT_EXCEEDED', { fileName }, problem, 'Write it with smaller row groups');
  }
  if (sizes.reduce((sum, size) => sum + size, 0) > maxDecompressedBytes) throw unpacksTooLarge(input);
}

export function parquetFailure(error: unknown, { fileName }: ParquetFile): RedError {
  if (error instanceof RedError) return error;
  if ((error as NodeJS.ErrnoException).code === 'ERR_ENCODING_INVALID_ENCODED_DATA') {
    const advice = advise`If it holds binary data, set ${remedy.option('binary', 'hex')} or leave it out with ${remedy.option('columns')}`;
    return fileError('INVALID_ENCODING', { fileName }, 'a column is not UTF-8 text', advice);
  }
  const orElse = error instanceof DamagedData ? '' : ', or not a complete, unencrypted Parquet file';
  const problem = `it is damaged${orElse}`;
  return fileError('INVALID_PARQUET', { fileName }, problem, 'Fetch or export it again', error);
}
