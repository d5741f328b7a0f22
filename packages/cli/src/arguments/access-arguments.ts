import { assignments, list, wholeNumber } from '../flag-values.js';
import type { RedCommand } from './red-command.js';

function onTarget(command: RedCommand): RedCommand {
  return command
    .option('--table <name>', 'on this table')
    .option('--mart <name>', 'or on this mart')
    .option('--group <name>', 'or on this group of tables')
    .formatOption();
}

function onSubject(command: RedCommand): RedCommand {
  return command
    .argument('<table>', 'the table of people; a tracked one with its schema, as in public.users')
    .argument('<key...>', "one value for each part of the person's key")
    .option('--null-marker <text>', 'the text that stands for NULL in a part of the key');
}

export function declareAccess(program: RedCommand): void {
  onTarget(program.command('grant'))
    .description('let a role see rows and columns')
    .argument('<role>', 'a database role')
    .option('--rows <column=values>', 'only rows with one of these values; repeatable', assignments)
    .option('--attribute <column=name>', "or with a value of the reader's attribute; repeatable", assignments)
    .option('--reveal <columns>', 'personal and sensitive columns to show', list)
    .option('--mask <column=mask>', 'one to show as partial, hash or year; repeatable', assignments)
    .option('--reason <text>', 'for the history of grants')
    .userOption()
    .examples(
      'red grant north --table customer --rows region=North,West --reveal balance',
      'red show customer --as north',
      'red grant member --table customer --attribute region=home',
    )
    .runs(async () => (await import('../commands/grants.js')).grantAccess);

  onTarget(program.command('revoke'))
    .description("end a role's grants")
    .argument('<role>', 'a database role')
    .option('--id <grant>', 'only this one, from `red grants`', wholeNumber)
    .option('--reason <text>', 'for the history of grants')
    .userOption()
    .examples('red revoke north --table customer')
    .runs(async () => (await import('../commands/grants.js')).revokeAccess);

  onTarget(program.command('grants'))
    .description('list the grants')
    .argument('[role]', 'only those of this role')
    .option('--history', 'also those that have ended')
    .examples('red grants', 'red grants north --history')
    .runs(async () => (await import('../commands/grants.js')).showGrants);

  onSubject(program.command('export-subject'))
    .description('export all that is held on a person')
    .choice('--format <format>', 'how to write it', ['json', 'csv'], 'json')
    .exactOption()
    .option('--out <file>', 'write a file that only you can read, in place of stdout')
    .examples('red export-subject customer C7 --format csv --out c7.csv')
    .runs(async () => (await import('../commands/export-subject.js')).exportPerson);

  program
    .command('propose-links')
    .description('show how foreign keys lead to a table of people')
    .argument('<table>', "the application's table of people")
    .option('--code', 'print the calls that make the missing links')
    .formatOption()
    .examples('red propose-links public.users', 'red propose-links public.users --code')
    .runs(async () => (await import('../commands/propose-links.js')).showProposedLinks);

  onSubject(program.command('erase'))
    .summary('forget a person for good')
    .description('Erase a person from all history, and keep them out of later loads. It cannot be undone.')
    .option('--dry-run', 'show what would be erased, and change nothing')
    .option('--rewrite', 'then rewrite the tables without their dead tuples, which locks each in turn')
    .option('--request <ticket>', 'for the log; it must not name the person')
    .userOption()
    .yesOption()
    .formatOption()
    .examples('red erase customer C7 --dry-run', 'red erase customer C7 --yes --format json > receipt.json')
    .runs(async () => (await import('../commands/erase.js')).erasePerson);
}
