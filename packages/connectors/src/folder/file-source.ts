import type { ObjectSource, TextSource } from '@red/core';
import { advise } from '@red/core/internal';
import { csv } from '../csv/csv.js';
import type { CsvOptions } from '../csv/csv-options.js';
import { fileError } from '../files/file-error.js';
import { type FileInput, inputFile } from '../files/file-input.js';
import { json } from '../json/json.js';
import { jsonLines } from '../json/json-lines.js';
import type { JsonOptions } from '../json/json-options.js';
import { parquet } from '../parquet/parquet.js';
import type { ParquetOptions } from '../parquet/parquet-options.js';
import { xlsx } from '../xlsx/xlsx.js';
import type { XlsxOptions } from '../xlsx/xlsx-options.js';

/** What `file` gives. Pass it to a load, or iterate it to get an object for each record. */
export type FileSource = (TextSource | ObjectSource) & AsyncIterable<Record<string, unknown>>;

/** The options of `file`: those of all formats. An option that the file's format lacks is refused. */
export type AnyFileOptions = CsvOptions & JsonOptions & ParquetOptions & XlsxOptions;

type Reader = (input: FileInput, options?: AnyFileOptions) => FileSource;

const readers: readonly [RegExp, Reader][] = [
  [/\.(?:csv|tsv|tab|psv|txt)$/i, csv],
  [/\.json$/i, json],
  [/\.(?:jsonl|ndjson)$/i, jsonLines],
  [/\.parquet$/i, parquet],
  [/\.xls[xm]$/i, xlsx],
];

export function readerOf(name: string): Reader | undefined {
  return readers.find(([ending]) => ending.test(name.replace(/\.gz$/i, '')))?.[1];
}

/**
 * Reads a file in the format that the ending of its name says.
 *
 * @example await historise(db, customer, file(process.argv[2]));
 */
export function file(input: FileInput, options: AnyFileOptions = {}): FileSource {
  const { fileName } = inputFile(input, options?.fileName);
  const reader = readerOf(String(fileName));
  if (reader) return reader(input, options);
  const problem = 'its name does not end in .csv, .tsv, .txt, .json, .jsonl, .ndjson, .parquet or .xlsx';
  const advice = advise`Save it in one of these formats, or ${{ kind: 'reader' }}`;
  throw fileError('UNKNOWN_FORMAT', { fileName }, problem, advice);
}
