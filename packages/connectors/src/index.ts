export { type CsvRow, type CsvSource, csv } from './csv/csv.js';
export type { CsvOptions } from './csv/csv-options.js';
export type { FileInput } from './files/file-input.js';
