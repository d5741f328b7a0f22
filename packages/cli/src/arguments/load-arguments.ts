import { assignment, assignments, list, wholeNumber } from '../flag-values.js';
import { readsFile } from './file-arguments.js';
import type { RedCommand } from './red-command.js';

export function declareLoad(program: RedCommand): void {
  const command = program
    .command('load')
    .summary("load a file into a table's history")
    .description(
      "Load a file into a table's history, in one transaction. A table that is neither stored nor configured is " +
        'made from the file, with its columns as text.',
    )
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
    .option('--sequence-column <name>', "the field that orders a key's records within a date");

  readsFile(command)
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
