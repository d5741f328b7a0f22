import { assignments, wholeNumber } from '../flag-values.js';
import { readsFile } from './file-arguments.js';
import type { RedCommand } from './red-command.js';
import { definesTable, readsDelta } from './table-arguments.js';

export function declareLoad(program: RedCommand): void {
  const command = program
    .command('load')
    .summary("load a file into a table's history")
    .description(
      "Load a file into a table's history, in one transaction. A table that is neither stored nor configured is " +
        'made from the file: with --infer it gets types and a key, and otherwise its columns are text.',
    )
    .requiredOption('--table <name>', 'the table')
    .option('--infer', 'give a new table the types and the key that `red infer` proposes')
    .option('--date <date>', "the business date (default: the one in the file's name, else today)")
    .choice('--mode <mode>', 'a full delivery (default) ends the keys that it lacks', ['full', 'delta'])
    .option('--domain <name>', 'the business domain')
    .option('--dry-run', 'show what would change, and change nothing')
    .option('--force', 'load a delivery that would be held')
    .choice('--if-loaded <action>', 'for a file that is loaded already', ['fail', 'skip', 'reverse'])
    .option('--cascade', 'with --if-loaded reverse, also reverse the runs that build on it')
    .option(
      '--child <list=table[:column]>',
      'feed a table from a list in each record; the column gets the positions',
      assignments,
    )
    .option('--expected-rows <count>', 'hold the delivery unless it has this many records', wholeNumber)
    .userOption()
    .yesOption()
    .formatOption();

  readsDelta(command).option('--partial', 'its records leave the columns that they lack as they are');

  definesTable(command)
    .choice('--unknown-columns <action>', 'for columns that are new in this file', [
      'refuse',
      'ignore',
      'add',
    ])
    .option('--add-domain', 'let --domain name one that the table does not have yet');

  readsFile(command)
    .examples(
      'red load customers.csv --table customer --infer',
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
