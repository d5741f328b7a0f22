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
export { type DatedFile, type DatedFilesOptions, datedFiles } from './folder/dated-files.js';
export { type AnyFileOptions, type FileSource, file } from './folder/file-source.js';
export { type InferOptions, inferTable } from './infer/infer-table.js';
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
