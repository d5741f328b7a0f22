import { assignment, assignments, list, repeated, share, wholeNumber } from '../flag-values.js';
import type { RedCommand } from './red-command.js';

/** The flags that define a table, for `red load` and `red infer`. Each stands for a setting of `defineTable`. */
export function definesTable(command: RedCommand): RedCommand {
  command
    .optionsGroup('The columns of a new table:')
    .option('--key <columns>', 'the columns that identify a row, such as id or order,line', list)
    .option('--type <column=type>', 'such as zip=text or amount=numeric', assignments)
    .option('--required <columns>', 'reject a record that is empty there', list)
    .option('--nullable <columns>', 'parts of the key that may be empty', list)
    .option('--key-ignores-case', 'keys that differ only in case are one person for an erasure')
    .option('--key-is-public', 'readers may learn which keys exist')
    .option('--untracked <columns>', 'a change there alone makes no new version', list)
    .option('--codes <column=category>', 'translate its values with these common codes', assignments)
    .option(
      '--computed <name:type=sql>',
      'a column of the views, such as "net:numeric=price-tax"',
      assignments,
    )
    .option('--expose-as <column=name>', 'its name in the views', assignments)

    .optionsGroup('The time of a new table:')
    .choice('--business-time <unit>', 'what its history counts in (default: date)', ['date', 'timestamp'])
    .option('--table-time-zone <zone>', 'decides what today is, and reads times without an offset')
    .option('--events', 'a row belongs to its date alone')
    .option('--validity <from,to>', "the two fields with each row's own period", list)
    .choice('--validity-end <kind>', 'whether the end is in that period', ['inclusive', 'exclusive'])

    .optionsGroup('The storage of a new table:')
    .option('--dataset <name>', 'the data set of its runs')
    .choice('--stage <records>', 'the records that staging keeps (default: changes)', ['changes', 'all'])
    .option('--staging-days <count>', 'for how long (default: 10)', wholeNumber)
    .option('--distributed', 'spread it over a Citus cluster');
  protectsTable(command.optionsGroup('The protection of a new table:'));
  return adjustsTable(command.optionsGroup('A new table, or a stored one from now on:'));
}

/** The flags for what readers see. A stored table takes them from `red alter`. */
export function protectsTable(command: RedCommand): RedCommand {
  return command
    .option('--personal <columns>', 'columns with personal data', list)
    .option('--sensitive <columns>', 'other columns that readers see only when granted', list)
    .option('--hidden <columns>', 'columns that the views leave out', list)
    .option('--rows-by <columns>', 'columns on which grants may filter', list);
}

/** The flags that a stored table takes from `red alter` and from a load. */
export function adjustsTable(command: RedCommand): RedCommand {
  return command
    .option(
      '--from <column=name>',
      "the column's name in files, or a path such as city=address.city",
      assignments,
    )
    .option('--optional <columns>', 'columns that files may lack', list)
    .option('--null-if-invalid <columns>', 'store NULL for a bad value there, and keep the row', list)
    .option('--references <columns=table>', "columns that hold that table's key", assignments)
    .option('--unique <columns>', 'no two rows may agree in all of these; repeatable', repeated)
    .option(
      '--require-parent <columns>',
      'reject a row whose --references leads nowhere; repeatable',
      repeated,
    )
    .option('--index <columns>', 'such as name,units:desc; write region= for a filter; repeatable', repeated)
    .option('--search-index <columns>', 'an index for searches in text; repeatable', repeated)
    .option('--description <text>', 'what the table holds')
    .option('--column-description <column=text>', 'the same for a column', assignments)
    .option('--max-ended <share>', 'hold a delivery that ends more of the keys, such as 0.4 or 40%', share)
    .option('--max-rejected <share>', 'hold one with more rejected records', share)
    .option('--allow-empty', 'do not hold an empty delivery')
    .option('--no-learn', 'do not hold one only because it ends far more keys than usual');
}

/** The fields of a change feed. They also tell apart the records of one key when a key is looked for. */
export function readsDelta(command: RedCommand): RedCommand {
  return command
    .optionsGroup('A delta:')
    .option('--deleted <column=value>', 'what marks a record as a deletion', assignment)
    .option('--date-column <name>', 'the field that gives each record its own date')
    .option('--sequence-column <name>', "the field that orders a key's records within a date");
}
