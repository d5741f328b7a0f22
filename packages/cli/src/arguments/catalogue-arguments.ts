import { ColumnFormatOption } from './column-format-option.js';
import type { RedCommand } from './red-command.js';
import { adjustsTable, protectsTable } from './table-arguments.js';

export function declareCatalogue(program: RedCommand): void {
  program
    .command('tables')
    .description('list the tables and marts')
    .formatOption()
    .examples('red tables', 'red tables --format json')
    .runs(async () => (await import('../commands/tables/tables.js')).listTables);

  program
    .command('describe')
    .description('print the columns and settings of a table or a mart')
    .argument('<name>', 'the table or mart')
    .option('--mart', 'the mart, if a table has the same name')
    .exclusive('--definition', "print a table's definition, to paste into red.config.ts", ['mart'])
    .formatOption()
    .examples('red describe customer', 'red describe customer --definition')
    .runs(async () => (await import('../commands/tables/describe.js')).describe);

  const alter = program
    .command('alter')
    .summary('protect columns of a table, or add other settings')
    .description(
      'Add settings to a stored table, without a load. A column that you mark is protected in all of its history. ' +
        'Only red.config.ts can take a protection away.',
    )
    .argument('<table>', 'the table');
  protectsTable(alter.optionsGroup('Protection:'));
  adjustsTable(alter.optionsGroup('Other settings:'))
    .examples(
      'red alter customer --personal name,email --sensitive balance',
      'red alter sale --references buyer=customer --rows-by region',
    )
    .runs(async () => (await import('../commands/tables/alter.js')).alter);

  program
    .command('retype')
    .summary("change the types of a table's columns")
    .description(
      "Change the types of a table's columns, in all of its history. Every stored value must fit. Otherwise nothing " +
        'changes, and the error counts what does not fit.',
    )
    .argument('<table>', 'the table')
    .argument('<column=type...>', 'the new types, such as integer, numeric, date, timestamp or boolean')
    .addOption(new ColumnFormatOption())
    .option('--drop-leading-zeros', 'read 007 as 7')
    .option('--dry-run', 'check that all values fit, and change nothing')
    .formatOption()
    .examples(
      'red retype customer id=integer balance=numeric since=date',
      'red retype customer born=date --column-format born.dateFormat=DD/MM/YYYY --dry-run',
    )
    .runs(async () => (await import('../commands/tables/retype.js')).retype);

  program
    .command('drop')
    .summary('destroy a table, a column or a mart')
    .description(
      'Destroy a table with all its history, one of its columns, or a mart. It says what would be lost, and asks. ' +
        'It cannot be undone.',
    )
    .argument('<name>', 'the table or mart')
    .option('--column <name>', 'only this column of the table')
    .exclusive('--mart', 'the mart, if a table has the same name', ['column'])
    .exclusive('--cascade', 'also drop the marts that read it, and reverse the runs that build on it', [
      'column',
    ])
    .option('--dry-run', 'say what would be lost, and change nothing')
    .yesOption()
    .formatOption()
    .examples('red drop customer', 'red drop customer --column fax', 'red drop customer --cascade --yes')
    .runs(async () => (await import('../commands/tables/drop.js')).drop);
}
