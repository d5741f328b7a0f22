import { assignments, list, wholeNumber } from '../flag-values.js';
import type { RedCommand } from './red-command.js';

export function declareMirror(program: RedCommand): void {
  program
    .command('mirror')
    .summary('keep the history of a live Postgres database')
    .description(
      'Keep every committed change of a Postgres database, each table under its own name, until a signal stops it. ' +
        'Write a table as orders or sales.orders, and a column as orders.total or *.total. The mirror remembers its ' +
        'flags, and a later call adds to them.',
    )
    .argument('<url>', 'the source, such as postgres://localhost/shop')
    .option('--schema <schemas>', 'only these (default: all)', list)
    .option('--once', 'end when it has caught up')
    .option('--include <names>', 'only these tables or columns', list)
    .option('--exclude <names>', 'not these tables or columns', list)
    .option('--personal <names>', 'the columns that erasure removes', list)
    .option('--visible <names>', 'the columns that readers see; the others are sensitive', list)
    .option('--as-text <names>', 'keep these columns as text', list)
    .option('--rename <name=other>', 'another name for a table or a column', assignments)
    .option('--time-zone <zone>', 'the zone of timestamps without one, in new tables (default: UTC)')
    .option('--publication <name>', 'use this publication, and make none')
    .option('--max-lag <seconds>', 'the lag at which its status is red (default: 300)', wholeNumber)
    .option('--max-wal <megabytes>', 'the same for the WAL that its slot keeps (default: 1024)', wholeNumber)
    .option('--reset', 'forget the flags of earlier calls')
    .option('--name <name>', "the mirror's name (default: the database's)")
    .exclusive('--print', 'print the definitions, and change nothing', ['once', 'status', 'remove'])
    .exclusive('--status', 'show the lag, and the WAL that the slot keeps now', ['once', 'remove'])
    .exclusive('--remove', 'drop the slot and the publication; the history stays', ['once'])
    .userOption()
    .formatOption()
    .examples(
      'red mirror postgres://localhost/shop --schema public',
      'red mirror postgres://localhost/shop --exclude users.password_hash --personal users.email --once',
      'red mirror postgres://localhost/shop --print > tables.ts',
      'red mirror postgres://localhost/shop --remove',
    )
    .runs(async () => (await import('../commands/mirror.js')).runMirror);
}
