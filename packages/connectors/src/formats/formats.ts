import type { ObjectSource, TextSource } from '@red/core';
import { csv } from '../csv/csv.js';
import { type CsvOptions, csvOptionsSchema } from '../csv/csv-options.js';
import type { FileInput } from '../files/file-input.js';
import { fixedWidth } from '../fixed-width/fixed-width.js';
import { type FixedWidthOptions, fixedWidthOptionsSchema } from '../fixed-width/fixed-width-options.js';
import { json } from '../json/json.js';
import { jsonLines } from '../json/json-lines.js';
import { type JsonOptions, jsonLinesOptionsSchema, jsonOptionsSchema } from '../json/json-options.js';
import { parquet } from '../parquet/parquet.js';
import { type ParquetOptions, parquetOptionsSchema } from '../parquet/parquet-options.js';
import { xlsx } from '../xlsx/xlsx.js';
import { type XlsxOptions, xlsxOptionsSchema } from '../xlsx/xlsx-options.js';
import { xml } from '../xml/xml.js';
import { type XmlOptions, xmlOptionsSchema } from '../xml/xml-options.js';
import { textSource } from './text-source.js';

/** What `file` gives. Pass it to a load, or iterate it to get an object for each record. */
export type FileSource = (TextSource | ObjectSource) & AsyncIterable<Record<string, unknown>>;

export type FormatOptions = CsvOptions &
  FixedWidthOptions &
  JsonOptions &
  ParquetOptions &
  XlsxOptions &
  XmlOptions;

export type FormatName =
  'csv' | 'fixed-width' | 'text' | 'json' | 'jsonl' | 'parquet' | 'xlsx' | 'xml' | 'geojson' | 'rss' | 'atom';

export interface Format {
  readonly name: FormatName;
  readonly endings: readonly string[];
  readonly read: (input: FileInput, options?: FormatOptions) => FileSource;
  /** The schemas of its options. */
  readonly schemas: readonly { readonly shape: object }[];
  /** Set if it has one record a line. A file of any other format fails to load if it is cut off. */
  readonly hasLines?: true;
}

/** For a format whose standard says where its records are. */
function atPath(read: Format['read'], path: string): Format['read'] {
  return (input, options) => read(input, { ...options, path: options?.path ?? path });
}

/** The formats that hold records. A zip archive can hold any of them. */
export const formats: readonly Format[] = [
  {
    name: 'csv',
    endings: ['csv', 'tsv', 'tab', 'psv', 'rdb'],
    read: csv,
    schemas: [csvOptionsSchema],
    hasLines: true,
  },
  {
    name: 'fixed-width',
    endings: ['fwf', 'prn'],
    read: fixedWidth,
    schemas: [fixedWidthOptionsSchema],
    hasLines: true,
  },
  {
    name: 'text',
    endings: ['txt', 'dat'],
    read: textSource,
    schemas: [csvOptionsSchema, fixedWidthOptionsSchema],
    hasLines: true,
  },
  { name: 'json', endings: ['json'], read: json, schemas: [jsonOptionsSchema] },
  {
    name: 'jsonl',
    endings: ['jsonl', 'ndjson'],
    read: jsonLines,
    schemas: [jsonLinesOptionsSchema],
    hasLines: true,
  },
  { name: 'parquet', endings: ['parquet'], read: parquet, schemas: [parquetOptionsSchema] },
  { name: 'xlsx', endings: ['xlsx', 'xlsm'], read: xlsx, schemas: [xlsxOptionsSchema] },
  { name: 'xml', endings: ['xml'], read: xml, schemas: [xmlOptionsSchema] },
  { name: 'geojson', endings: ['geojson'], read: atPath(json, 'features'), schemas: [jsonOptionsSchema] },
  { name: 'rss', endings: ['rss'], read: atPath(xml, 'item'), schemas: [xmlOptionsSchema] },
  { name: 'atom', endings: ['atom'], read: atPath(xml, 'feed/entry'), schemas: [xmlOptionsSchema] },
];

/** In lower case, and without a `.gz` after it. */
export function endingOf(fileName: string): string {
  return /\.([^./]+)$/.exec(fileName.toLowerCase().replace(/\.gz$/, ''))?.[1] ?? '';
}

/** The format that is named, or else the one that the ending says. */
export function formatOf(fileName: string, named?: string): Format | undefined {
  return formats.find(({ name, endings }) => (named ? name === named : endings.includes(endingOf(fileName))));
}

export const optionNamesOf = ({ schemas }: Format): string[] =>
  schemas.flatMap(({ shape }) => Object.keys(shape));
