import { assignment, assignments, list, wholeNumber } from '../flag-values.js';
import type { RedCommand } from './red-command.js';

const inputFormats = ['csv', 'json', 'jsonl', 'parquet', 'xlsx', 'debezium'];

export function declareLoad(program: RedCommand): void {
  program
    .command('load')
    .summary("load a file into a table's history")
    .description(
      "Load a file into a table's history, in one transaction. A table that is neither stored nor configured is " +
        'made from the file, with its columns as text.',
    )
    .argument('<file>', 'CSV, JSON, JSON Lines, Parquet or xlsx; - for stdin; or a folder of dated files')
    .requiredOption('--table <name>', 'the table')
    .option('--date <date>', "the business date (default: the one in the file's name, else today)")
    .choice('--mode <mode>', 'a full delivery (default) ends the keys that it lacks', ['full', 'delta'])
    .option('--domain <name>', 'the business domain')
    .option('--dry-run', 'show what would change, and change nothing')
    .option('--force', 'load a delivery that would be held')
    .choice('--if-loaded <action>', 'for a file that is loaded already', ['fail', 'skip', 'reverse'])
    .option('--cascade', 'with --if-loaded reverse, also reverse the runs that build on it')
    .option('--expected-rows <count>', 'hold the delivery unless it has this many records', wholeNumber)
    .userOption()
    .yesOption()
    .formatOption()

    .optionsGroup('A new table:')
    .option('--key <columns>', 'the columns that identify a row, such as id or order,line', list)
    .option('--personal <columns>', 'columns with personal data', list)
    .option('--sensitive <columns>', 'other columns that readers see only when granted', list)
    .option('--rows-by <columns>', 'columns on which grants may filter', list)
    .option(
      '--references <columns=table>',
      "columns that hold that table's key; a stored table takes it too",
      assignments,
    )

    .optionsGroup('A table that changes:')
    .choice('--unknown-columns <action>', 'for columns that are new', ['refuse', 'ignore', 'add'])
    .option('--optional <columns>', 'columns that files may lack from now on', list)
    .option('--add-domain', 'let --domain name one that the table does not have yet')

    .optionsGroup('A delta:')
    .option('--partial', 'its records leave the columns that they lack as they are')
    .option('--deleted <column=value>', 'what marks a record as a deletion', assignment)
    .option('--date-column <name>', 'the field that gives each record its own date')
    .option('--sequence-column <name>', "the field that orders a key's records within a date")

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
    .option('--cut-nanoseconds', 'cut times to the microseconds that a timestamp column takes')
    .examples(
      'red load customers.csv --table customer --key id --date 2026-03-01',
      'red load changes.csv --table customer --mode delta --deleted op=D',
      'red load lines.xlsx --table line --key order,position --dry-run',
      'red load sales.csv --table sale --key id --personal address --references buyer=customer',
      'red load extracts/ --table customer',
      'red load events.jsonl --table orders --input-format debezium',
      'cat customers.json | red load - --table customer --input-format json',
    )
    .runs(async () => (await import('../commands/load/load.js')).load);
}
