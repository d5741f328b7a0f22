import { wholeNumber } from '../flag-values.js';
import type { RedCommand } from './red-command.js';

export function declareRuns(program: RedCommand): void {
  program
    .command('runs')
    .description("list the runs, newest first, or show one run's log")
    .argument('[run]', 'the id of a run', wholeNumber)
    .option('--table <name>', 'only those of this table')
    .choice('--status <status>', 'only those (default: all but skipped)', [
      'running',
      'done',
      'skipped',
      'failed',
      'held',
      'reversed',
    ])
    .option('--limit <count>', 'at most this many', wholeNumber, 20)
    .option('--before <run>', 'only those before this one', wholeNumber)
    .formatOption()
    .examples('red runs --table customer --status held', 'red runs 7')
    .runs(async () => (await import('../commands/runs.js')).listRuns);

  program
    .command('rejects')
    .description('list the records that were not loaded, and why')
    .argument('[table]', 'only those of this table')
    .option('--run <run>', 'only those of this run', wholeNumber)
    .option('--replayed', 'also those that were replayed or discarded')
    .formatOption()
    .examples('red rejects customer', 'red rejects --run 7 --format csv > rejects.csv')
    .runs(async () => (await import('../commands/rejects.js')).listRejects);

  program
    .command('held')
    .summary('list the held deliveries, or show what one would do')
    .description('List the held deliveries, or show why one is held and which keys it would end or change.')
    .argument('[run]', 'the id of a held run', wholeNumber)
    .formatOption()
    .examples('red held', 'red held 7', 'red held 7 --format csv > keys.csv')
    .runs(async () => (await import('../commands/held.js')).showHeld);

  program
    .command('release')
    .summary('load a held delivery as it is')
    .description(
      'Load a held delivery, with the date and the flags of its run. It is read again, and refused if it has changed.',
    )
    .argument('<run>', 'its id, from `red held`', wholeNumber)
    .argument('[file]', 'where its file is now, if it has moved; - for stdin')
    .option('--allow-changes', 'load a source that is no file as it is now, unless that is much worse')
    .userOption()
    .formatOption()
    .examples('red release 7', 'cat customers.csv | red release 7 -')
    .runs(async () => (await import('../commands/release.js')).release);

  program
    .command('reverse')
    .summary('undo a run')
    .description('Undo a run, however old. The timeline becomes what it would be without it.')
    .argument('<run>', 'its id, from `red runs`', wholeNumber)
    .option('--cascade', 'also reverse the runs that build on it')
    .option('--purge', 'also remove its data from what was known in the past')
    .option('--reason <text>', 'for the log')
    .userOption()
    .yesOption()
    .formatOption()
    .examples('red reverse 7 --reason "wrong file"', 'red reverse 7 --purge --yes')
    .runs(async () => (await import('../commands/reverse.js')).reverseRun);

  program
    .command('verify')
    .summary('check that all history is consistent')
    .description('Check that all history is consistent. Exits with 3 if it is not.')
    .option('--security', 'also check who can reach the technical layers, and that all grants work')
    .formatOption()
    .examples('red verify', 'red verify --security --format json')
    .runs(async () => (await import('../commands/verify.js')).verifyWarehouse);
}
