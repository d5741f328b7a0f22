import { assignments, list, repeated, wholeNumber } from '../flag-values.js';
import type { RedCommand } from './red-command.js';

export const knownAt = 'an instant, or run:7 for just after that run';

export const asRole = ['--as <role>', 'only what this role is granted'] as const;
export const attribute = [
  '--attribute <name=values>',
  'an attribute of that reader; repeatable',
  assignments,
] as const;

export const where = [
  '--where <condition>',
  'such as region=North, "units<5" or "email is null"; repeatable',
  repeated,
] as const;
export const onlyMarts = ['--mart', 'the mart, if a table has the same name'] as const;

export function declareReading(program: RedCommand): void {
  program
    .command('show')
    .description("print a table's rows on a date, or a mart's")
    .argument('<table>', 'the table or mart')
    .option('--on <date>', 'the business date (default: today)')
    .option('--known-at <time>', `as it was known then: ${knownAt}`)
    .option('--domain <name>', 'only this business domain')
    .option(...where)
    .option('--columns <names>', 'only these columns', list)
    .option('--order-by <columns>', 'such as region,units:desc (default: the key)', list)
    .option('--limit <count>', 'at most this many rows', wholeNumber)
    .option('--fused', 'one row for keys that are fused')
    .exclusive(...asRole, ['fused'])
    .option(...attribute)
    .option(...onlyMarts)
    .formatOption()
    .examples(
      'red show customer --on 2026-03-01',
      'red show customer --on 2026-03-01 --known-at run:1 --format json',
      'red show customer --where region=North --columns id,name --format csv > north.csv',
    )
    .runs(async () => (await import('../commands/show/show.js')).show);

  program
    .command('history')
    .description("print or draw one key's versions")
    .argument('<table>', 'the table')
    .argument('<key...>', 'one value for each part of its key')
    .option('--known-at <time>', `as it was known then: ${knownAt}`)
    .exclusive('--all', 'also the versions that are no longer believed', ['knownAt'])
    .exclusive('--svg [file]', 'draw all versions on both time axes', ['knownAt', 'format'])
    .option('--domain <name>', 'only this business domain')
    .option('--fused', 'also the keys that are fused with it')
    .exclusive(...asRole, ['fused'])
    .option(...attribute)
    .option('--null-marker <text>', 'the text that stands for NULL in a part of the key')
    .formatOption()
    .examples(
      'red history customer C7',
      'red history line 1001 2 --all',
      'red history customer C7 --svg c7.svg',
    )
    .runs(async () => (await import('../commands/history.js')).history);

  program
    .command('diff')
    .description('print what differs between two dates, or two states of knowledge')
    .argument('<table>', 'the table')
    .option('--from <date>', 'the first business date (default: the second)')
    .option('--to <date>', 'the second (default: today)')
    .option('--from-known-at <time>', `the first as it was known then: ${knownAt}`)
    .option('--to-known-at <time>', 'the same for the second')
    .option('--domain <name>', 'only this business domain')
    .option(...asRole)
    .option(...attribute)
    .formatOption()
    .examples(
      'red diff customer --from 2026-03-01 --to 2026-03-02',
      'red diff customer --to 2026-03-02 --from-known-at run:1',
    )
    .runs(async () => (await import('../commands/diff.js')).showDifferences);
}
