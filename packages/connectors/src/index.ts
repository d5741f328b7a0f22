export { type CsvRow, type CsvSource, csv } from './csv/csv.js';
export type { CsvOptions } from './csv/csv-options.js';
export { type DebeziumInput, debezium } from './debezium/debezium.js';
export {
  type DebeziumBatch,
  type DebeziumBatchOptions,
  debeziumBatches,
} from './debezium/debezium-batches.js';
export type { DebeziumOptions } from './debezium/debezium-options.js';
export type { FileInput } from './files/file-input.js';
export { fixedWidth } from './fixed-width/fixed-width.js';
export type { FixedWidthOptions } from './fixed-width/fixed-width-options.js';
export { type DatedFile, type DatedFilesOptions, datedFiles } from './folder/dated-files.js';
export { type AnyFileOptions, file } from './folder/file-source.js';
export type { FileSource } from './formats/formats.js';
export { type InferOptions, inferTable } from './infer/infer-table.js';
export type { InferenceNote } from './infer/inference-note.js';
export { json } from './json/json.js';
export { jsonLines } from './json/json-lines.js';
export type { JsonLinesOptions, JsonOptions } from './json/json-options.js';
export type { JsonRow } from './json/json-record.js';
export { type ParquetRow, parquet } from './parquet/parquet.js';
export type { ParquetOptions } from './parquet/parquet-options.js';
export { type PostgresOptions, postgres } from './postgres/postgres.js';
export type { PostgresTarget } from './postgres/postgres-target.js';
export type { CursorOptions } from './remote/cursor-options.js';
export type { CursorSource, RowSource } from './remote/remote-source.js';
export { rest } from './rest/rest.js';
export type { Paging, RestCursorOptions, RestOptions } from './rest/rest-options.js';
export { type XlsxRow, xlsx } from './xlsx/xlsx.js';
export type { XlsxOptions } from './xlsx/xlsx-options.js';
export { type XmlRow, xml } from './xml/xml.js';
export type { XmlOptions } from './xml/xml-options.js';
export { type ZipEntry, type ZipSource, zip, zipEntries } from './zip/zip.js';
export type { ZipOptions } from './zip/zip-options.js';
