import { wholeNumber } from '../flag-values.js';
import type { RedCommand } from './red-command.js';

export function declareWarehouse(program: RedCommand): void {
  program
    .command('init')
    .summary('write a small project to start from')
    .description('Write a red.config.ts and two sample files. It overwrites nothing.')
    .argument('[folder]', 'where (default: here)')
    .examples('red init && red run && red show sample')
    .runs(async () => (await import('../commands/init.js')).init);

  program
    .command('plan')
    .description('show what applying the configuration would change')
    .option('--sql', 'print the statements, to be read and not run')
    .exclusive('--script', 'print a script that psql runs as it is', ['sql', 'format'])
    .userOption()
    .option('--check', 'exit with 3 if there is anything to change')
    .formatOption()
    .examples('red plan', 'red plan --sql | less', 'red plan --script > change.sql')
    .runs(async () => (await import('../commands/plan.js')).showPlan);

  program
    .command('apply')
    .summary('make those changes, all or none')
    .description(
      'Bring the warehouse in line with the configuration, in one transaction. It destroys no data.',
    )
    .userOption()
    .formatOption()
    .examples('red apply', 'red apply --config warehouse/red.config.ts')
    .runs(async () => (await import('../commands/plan.js')).applyPlan);

  program
    .command('run')
    .summary('run the jobs once, or as a worker')
    .description(
      'Run the jobs of the configuration once, in order. With --watch, keep running them as they fall due: a ' +
        'signal lets the running jobs finish, and a second one cancels them.',
    )
    .argument('[jobs...]', 'only these')
    .exclusive('--watch', 'stay running, as a worker', ['date', 'retry', 'format'])
    .option('--date <date>', 'the business date of sources that bring none')
    .option('--retry', 'also try the files that were set aside')
    .option('--concurrency <count>', 'at most this many jobs at once', wholeNumber)
    .formatOption()
    .examples('red run', 'red run customers --retry', 'red run --watch')
    .runs(async () => (await import('../commands/run.js')).run);

  program
    .command('status')
    .summary('say whether each table is up to date')
    .description('Say whether each table, group, job and mirror is up to date. Exits with 3 if not.')
    .option('--at <instant>', 'judge by what is due then (default: now)')
    .formatOption()
    .examples('red status', 'red status --format json')
    .runs(async () => (await import('../commands/status.js')).showStatus);

  program
    .command('report')
    .summary('write an HTML page on the state of the warehouse')
    .description('Write one HTML page with status, runs, rejects and lineage. It holds no values of rows.')
    .option('--out <file>', 'where; - for stdout', 'red-report.html')
    .examples('red report', 'red report --out public/index.html')
    .runs(async () => (await import('../commands/report.js')).report);
}
