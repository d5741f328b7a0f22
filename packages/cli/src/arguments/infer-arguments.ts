import { readsFile } from './file-arguments.js';
import type { RedCommand } from './red-command.js';
import { definesTable, readsDelta } from './table-arguments.js';

export function declareInfer(program: RedCommand): void {
  const command = program
    .command('infer')
    .summary('propose a typed table for a file')
    .description(
      'Read a whole file, and print a definition for red.config.ts, with types and a key. Notes say what to check. ' +
        'It needs no database. `red load --infer` makes the same table.',
    )
    .option('--table <name>', "the table (default: from the file's name)")
    .choice('--format <format>', 'how to print it', ['ts', 'json'], 'ts');

  readsFile(readsDelta(definesTable(command)))
    .examples(
      'red infer customers.csv --table customer',
      'red infer customers.csv --table customer --key id --type zip=text --personal name,email',
      'red infer extracts/ --table customer --format json',
    )
    .runs(async () => (await import('../commands/infer.js')).infer);
}
