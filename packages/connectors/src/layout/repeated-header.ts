import { advise, type Extract, type RecordBatch, remedy } from '@red/core/internal';
import { fileError } from '../files/file-error.js';
import type { FileOptions } from '../files/file-options.js';
import { nameOf, numberRepeats } from './check-header.js';
import type { LayoutOptions } from './layout-options.js';
import { pickRecords } from './pick-records.js';

/**
 * The batches without the rows that repeat the header, as in files that were concatenated. The same names in
 * another order fail the read, because the rows below them would land in the wrong columns.
 */
export async function* withoutRepeatedHeaders(
  { header, batches, fields }: Pick<Extract, 'header' | 'batches' | 'fields'>,
  { header: givenHeader, fileName, repeatedNames }: LayoutOptions & FileOptions,
): AsyncGenerator<RecordBatch> {
  // In a file with one column, a value can be equal to the column's name.
  if (givenHeader || header.length < 2) return yield* batches;
  const sorted = JSON.stringify(header.toSorted());
  // The part of each name that quoting cannot change, longest first. To search for these is much faster than to split rows.
  const needles = header
    .filter((name, column) => name !== nameOf('', column))
    .map((name) => (repeatedNames ? name.replace(/ \d+$/, '') : name))
    .map((name) => Buffer.from(/^[^"\\\p{Cc}]*/u.exec(name)?.[0] ?? ''))
    .sort((left, right) => right.length - left.length);

  function isHeader(record: Buffer, line: number | undefined): boolean {
    if (!needles.every((needle) => record.includes(needle))) return false;
    const values = fields(record.toString().replace(/^\uFEFF/, ''));
    const given = values.map((value, column) => nameOf(String(value ?? ''), column));
    const names = repeatedNames ? numberRepeats(given) : given;
    if (JSON.stringify(names.toSorted()) !== sorted) return false;
    if (names.every((name, column) => name === header[column])) return true;
    const problem = 'the header comes again with its columns in another order';
    const advice = advise`Split the file there. If that row is a record, name the columns with ${remedy.option('header')} and set ${remedy.option('skipLines')}`;
    throw fileError('INVALID_HEADER', { fileName, line }, problem, advice);
  }

  for await (const batch of batches) {
    const { bytes, starts, ends, lines } = batch;
    const repeats = new Set<number>();
    if (needles.every((needle) => bytes.includes(needle))) {
      for (let index = 0, found = -1; index < starts.length; index++) {
        const [start, end] = [starts[index] as number, ends[index] as number];
        if (found < start) found = bytes.indexOf(needles[0] ?? '', start);
        if (found < 0) break;
        if (found < end && isHeader(bytes.subarray(start, end), lines[index])) repeats.add(index);
      }
    }
    if (repeats.size === 0) yield batch;
    else if (repeats.size < starts.length) yield pickRecords(batch, (index) => !repeats.has(index));
  }
}
