import { InvalidArgumentError } from 'commander';
import { list } from '../flag-values.js';
import { asRole, attribute, knownAt, onlyMarts, where } from './reading-arguments.js';
import type { RedCommand } from './red-command.js';

const since = 'a token, an instant, or run:7';
const force = ['--force', 'go on although the past was rewritten after --since'] as const;

function seconds(text: string): number {
  if (!(Number(text) > 0 && Number(text) <= 86_400))
    throw new InvalidArgumentError('Expected more than 0 and at most 86400 seconds.');
  return Number(text);
}

export function declareExports(program: RedCommand): void {
  program
    .command('export')
    .summary("write a table's rows, history or changes to a file")
    .description(
      "Write a table's rows on a date, its history or its changes to a file that only you can read. " +
        'The file appears only once it is whole.',
    )
    .argument('<table>', 'the table or mart')
    .requiredOption('--out <file>', 'ends in .parquet, .jsonl or .csv')
    .exclusive('--on <date>', 'the rows on this business date (default: today)', ['history', 'all', 'since'])
    .exclusive('--history', 'every version, with its dates', ['since'])
    .exclusive('--all', 'the history, with the versions that are no longer believed', ['since', 'knownAt'])
    .option('--since <token>', `the changes after ${since}`)
    .option(...force)
    .option('--known-at <time>', `as it was known then: ${knownAt}`)
    .option('--domain <name>', 'only this business domain')
    .option(...where)
    .option('--columns <names>', 'only these columns', list)
    .option('--order-by <columns>', 'such as region,units:desc (default: no order)', list)
    .option(...asRole)
    .option(...attribute)
    .option(...onlyMarts)
    .formatOption()
    .examples(
      'red export customer --out customer.parquet',
      'red export customer --out history.csv --history --exact',
      'red export customer --out changes.jsonl --since run:7 --format json',
      'red export customer --out north.csv --as north',
    )
    .runs(async () => (await import('../commands/export/export.js')).exportToFile);

  program
    .command('import')
    .summary('load an exported history into an empty table')
    .description(
      'Load the file of `red export --history` into a table without rows, so that each key has the same timeline. ' +
        'The table must be configured, stored, or given with --definition.',
    )
    .argument('<file>', 'Parquet, JSON Lines or CSV')
    .requiredOption('--table <name>', 'the table')
    .option('--definition <file>', 'what `red describe --definition --format json` printed')
    .userOption()
    .formatOption()
    .examples('red import history.parquet --table customer --definition customer.json')
    .runs(async () => (await import('../commands/export/import.js')).importFromFile);

  program
    .command('changes')
    .description("print a table's changes as JSON Lines, and follow it")
    .argument('<table>', 'the table')
    .option('--since <token>', `only those after ${since}; or now`)
    .option('--follow', 'keep printing new changes, until a signal or a closed pipe')
    .option('--interval <seconds>', 'how often --follow looks', seconds, 1)
    .option(...force)
    .option(...asRole)
    .option(...attribute)
    .examples('red changes customer --since run:7', 'red changes customer --since now --follow')
    .runs(async () => (await import('../commands/export/changes.js')).printChanges);
}
