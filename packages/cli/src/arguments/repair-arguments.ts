import { assignments, list, wholeNumber } from '../flag-values.js';
import { ColumnFormatOption } from './column-format-option.js';
import type { RedCommand } from './red-command.js';

export function declareRepairs(program: RedCommand): void {
  program
    .command('replay')
    .summary("load a run's rejects, fixed or as they are")
    .description("Load a run's open rejects under their own business date, fixed or as they are.")
    .argument('<run>', 'its id, from `red rejects`', wholeNumber)
    .option('--line <line>', 'only the reject of this line', wholeNumber)
    .option('--set <field=value>', 'with --line, give a field this value; repeat it for more', assignments)
    .option('--unset <fields>', 'with --line, leave out surplus fields, such as #5', list)
    .option('--null-marker <text>', 'the text that stands for NULL in --set')
    .addOption(new ColumnFormatOption())
    .exclusive('--discard', 'give them up, and load nothing', ['set', 'unset'])
    .userOption()
    .formatOption()
    .examples('red replay 7', 'red replay 7 --line 3 --set balance=75.50', 'red replay 7 --line 4 --discard')
    .runs(async () => (await import('../commands/replay.js')).replay);

  program
    .command('correct')
    .summary("change one key's row for a time")
    .description("Change one key's row for a time. It is a run of its own, which `red reverse` undoes.")
    .argument('<table>', 'the table')
    .argument('<key...>', 'one value for each part of its key')
    .option('--set <column=value>', 'give a column this value; repeat it for more', assignments)
    .exclusive('--remove', 'the key has no row in that time', ['set'])
    .requiredOption('--from <date>', 'the first business date')
    .option('--to <date>', 'the date after the last (default: until a later delivery says otherwise)')
    .requiredOption('--reason <text>', 'kept with the correction')
    .option('--domain <name>', 'the business domain')
    .option('--null-marker <text>', 'the text that stands for NULL in the key and in --set')
    .userOption()
    .formatOption()
    .examples(
      'red correct customer C1 --set balance=99 --from 2026-03-02 --to 2026-03-04 --reason "invoice 17"',
      'red correct customer C2 --remove --from 2026-03-02 --reason "a test account"',
    )
    .runs(async () => (await import('../commands/correct.js')).correctRow);
}
