import { InvalidArgumentError } from 'commander';
import type { SourceFlags } from '../commands/load/load-source.js';
import { assignment, assignments, list, splitList, wholeNumber } from '../flag-values.js';
import { ColumnFormatOption } from './column-format-option.js';
import type { RedCommand } from './red-command.js';

/** Written out, so that help loads no reader. The type keeps the list complete. */
const inputFormats = Object.keys({
  ...{ csv: 0, 'fixed-width': 0, text: 0, json: 0, jsonl: 0, parquet: 0, xlsx: 0, xml: 0 },
  ...{ geojson: 0, rss: 0, atom: 0, zip: 0, debezium: 0 },
} satisfies Record<NonNullable<SourceFlags['inputFormat']>, 0>);

/** Reads `id=1-11,flag=12`. */
function positions(text: string, earlier: Readonly<Record<string, number[]>> = {}): Record<string, number[]> {
  const columns = splitList(text).map((item) => {
    const [name, range] = assignment(item);
    const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(range) ?? [];
    if (!first) throw new InvalidArgumentError('Expected column=first-last, such as id=1-11.');
    return [name, [Number(first), Number(last)]];
  });
  return { ...earlier, ...Object.fromEntries(columns) };
}

/** The file that `red load` and `red infer` read, and the flags that say how. */
export function readsFile(command: RedCommand): RedCommand {
  return command
    .argument(
      '<file>',
      'CSV, aligned text, JSON, JSON Lines, Parquet, xlsx, XML or zip; - for stdin; or a folder of dated files',
    )
    .optionsGroup('Reading the file:')
    .choice('--input-format <format>', 'in place of the ending; stdin is CSV or aligned text', inputFormats)
    .option('--file-name <name>', 'the name under which it is logged, and enters only once')
    .option('--encoding <label>', 'such as windows-1252 (default: UTF-8)')
    .option('--delimiter <character>', 'the separator; \\t for a tab', (text) => text.replace(/^\\t$/, '\t'))
    .option('--quote <character>', 'the character around quoted fields (default: ")')
    .option('--no-quote', 'quotes are ordinary text')
    .option('--escape <character>', 'the character that protects a quote or a separator, such as a backslash')
    .option('--comment <text>', 'leave out lines that begin with this, such as #')
    .option('--no-comment', 'lines that begin with # are records')
    .option('--skip-lines <count>', 'the number of lines above the header', wholeNumber)
    .option('--header <names>', 'the column names of a file without a header', list)
    .option('--header-rows <count>', 'the number of rows that the header has', wholeNumber)
    .choice('--repeated-names <action>', 'call a second "name" column "name 2"', ['number'])
    .choice('--short-rows <action>', 'take the fields that a line lacks at its end as NULL', ['pad'])
    .choice('--notes-and-totals <action>', 'for rows that look like notes or totals', ['skip', 'keep'])
    .option('--footer-rows <count>', 'the number of rows at the end that are no records', wholeNumber)
    .option('--null-marker <text>', 'text that means NULL, such as NA')
    .choice('--decimal-mark <mark>', 'for columns of numbers', ['.', ','])
    .option('--date-format <format>', 'for columns of dates, such as DD/MM/YYYY')
    .option('--time-zone <zone>', 'the zone of times without an offset')
    .addOption(new ColumnFormatOption())
    .option('--sheet <name>', 'the sheet of a workbook')
    .option('--entry <name>', 'the entry of a zip archive; * stands for any text')
    .option(
      '--path <path>',
      'where the records are in JSON or XML, such as result.items, byId.* or orders/order',
    )
    .option('--lists <paths>', 'XML elements that are always arrays, such as lines/line', list)
    .option('--widths <counts>', 'the widths of fixed-width columns, such as 5,20,8', (text) =>
      splitList(text).map(wholeNumber),
    )
    .option(
      '--positions <column=first-last>',
      'their names and positions, such as id=1-5,name=6-25',
      positions,
    )
    .option('--space-separated', 'any run of spaces separates two values')
    .choice('--width-unit <unit>', 'what a position counts', ['characters', 'bytes', 'display'])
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
    .option('--placeholder <text>', "the connector's placeholder for unavailable values");
}
