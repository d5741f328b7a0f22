import { assignments, list, wholeNumber } from '../flag-values.js';
import type { RedCommand } from './red-command.js';

const inputFormats = ['csv', 'json', 'jsonl', 'parquet', 'xlsx', 'debezium'];

/** The file that `red load` and `red infer` read, and the flags that say how. */
export function readsFile(command: RedCommand): RedCommand {
  return command
    .argument('<file>', 'CSV, JSON, JSON Lines, Parquet or xlsx; - for stdin; or a folder of dated files')
    .optionsGroup('Reading the file:')
    .choice('--input-format <format>', 'in place of the ending; stdin is CSV', inputFormats)
    .option('--file-name <name>', 'the name under which it is logged, and enters only once')
    .option('--encoding <label>', 'such as windows-1252 (default: UTF-8)')
    .option('--delimiter <character>', 'the separator; \\t for a tab', (text) => text.replace(/^\\t$/, '\t'))
    .option('--skip-lines <count>', 'the number of lines above the header', wholeNumber)
    .option('--header <names>', 'the column names of a file without a header', list)
    .option('--footer-rows <count>', 'the number of rows at the end that are no records', wholeNumber)
    .option('--null-marker <text>', 'text that means NULL, such as NA')
    .choice('--decimal-mark <mark>', 'for columns of numbers', ['.', ','])
    .option('--date-format <format>', 'for columns of dates, such as DD/MM/YYYY')
    .option('--time-zone <zone>', 'the zone of times without an offset')
    .option('--sheet <name>', 'the sheet of a workbook')
    .option('--path <path>', 'where the array is in a JSON document, such as result.items')
    .option('--columns <names>', 'the columns to read of a Parquet file', list)
    .choice('--binary <as>', 'how to read bytes in a Parquet file', ['hex'])
    .option('--gzip', 'the content is compressed, whatever its name')
    .option('--no-gzip', 'it is not')
    .option('--max-decompressed-bytes <count>', 'the most that it may unpack to', Number)

    .optionsGroup("Debezium's events, with --input-format debezium:")
    .option('--source-table <names>', 'the table to take, if the events are of several', list)
    .option(
      '--encodings <column=encoding>',
      'for events without a schema, such as paid=Timestamp',
      assignments,
    )
    .option('--placeholder <text>', "the connector's placeholder for unavailable values")
    .option('--cut-nanoseconds', 'cut times to the microseconds that a timestamp column takes');
}
