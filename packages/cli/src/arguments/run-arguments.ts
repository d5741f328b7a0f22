import { wholeNumber } from '../flag-values.js';
import type { RedCommand } from './red-command.js';

export function declareRuns(program: RedCommand): void {
  program
    .command('runs')
    .description("list the runs, newest first, or show one run's log")
    .argument('[run]', 'the id of a run', wholeNumber)
    .option('--table <name>', 'only those of this table')
    .choice('--status <status>', 'only those', ['running', 'done', 'skipped', 'failed', 'held', 'reversed'])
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
