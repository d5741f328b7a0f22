import { crc32 } from 'node:zlib';
import type { AsyncBuffer, ColumnMetaData, FileMetaData } from 'hyparquet';
import { parquetHeader } from 'hyparquet/src/column.js';
import { DamagedData } from '../files/file-error.js';

// The library does not check a page's checksum, so RED does. That needs this private module, so the version is pinned.

const bytesOfType: Readonly<Record<string, number>> = { INT32: 4, FLOAT: 4, INT64: 8, DOUBLE: 8, INT96: 12 };

/** The footer has no checksum, so its row counts are compared with each other. Some writers leave the total at 0. */
export function checkRowCounts({ num_rows, row_groups }: FileMetaData): void {
  let total = 0n;
  for (const group of row_groups) {
    total += group.num_rows;
    if (group.num_rows <= 0n && group.columns.some(({ meta_data }) => meta_data?.num_values))
      throw new DamagedData('A row group without rows has values');
  }
  if (total < num_rows) throw new DamagedData('The row groups hold fewer rows than the file');
}

export function rangeOf(chunk: ColumnMetaData): [from: number, to: number] {
  const from = Number(chunk.dictionary_page_offset || chunk.data_page_offset);
  return [from, from + Number(chunk.total_compressed_size)];
}

/** Wraps the file to check each column chunk when the library reads it. The library reads a chunk in one call. */
export function withCheckedPages(file: AsyncBuffer, chunks: readonly ColumnMetaData[]): AsyncBuffer {
  const ranges = chunks.map((chunk) => [...rangeOf(chunk), chunk] as const);
  return {
    byteLength: file.byteLength,
    async slice(start, end = file.byteLength) {
      const buffer = await file.slice(start, end);
      for (const [from, to, chunk] of ranges) {
        if (from >= start && to <= end) checkPages(new DataView(buffer, from - start, to - from), chunk);
      }
      return buffer;
    },
  };
}

/** A checksum does not cover the page's header, so its counts are checked against the column's. */
function checkPages(view: DataView, chunk: ColumnMetaData): void {
  const values = Number(chunk.num_values);
  const valueBytes = bytesOfType[chunk.type];
  const reader = { view, offset: 0 };
  let found = 0;
  let hasDictionary = false;
  while (found < values) {
    const header = parquetHeader(reader);
    const page = new Uint8Array(view.buffer, view.byteOffset + reader.offset, header.compressed_page_size);
    if (header.crc !== undefined && header.crc >>> 0 !== crc32(page))
      throw new DamagedData('A page does not match its checksum');
    const entries = header.dictionary_page_header?.num_values;
    if (valueBytes && entries !== undefined && entries * valueBytes !== header.uncompressed_page_size)
      throw new DamagedData('A dictionary has another size than its entries');
    hasDictionary ||= entries !== undefined;
    const data = header.data_page_header ?? header.data_page_header_v2;
    if (header.crc !== undefined && data?.encoding.endsWith('DICTIONARY') && !hasDictionary)
      throw new DamagedData('A page refers to a dictionary that is not there');
    reader.offset += page.length;
    found += data?.num_values ?? 0;
  }
  if (found !== values) throw new DamagedData('The pages hold more values than their column');
}
