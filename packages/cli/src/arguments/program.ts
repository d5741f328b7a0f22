import { version } from '../../package.json';
import { exitCodeMeanings } from '../exit-codes.js';
import type { Io } from '../io.js';
import type { Output } from '../output/output.js';
import { declareAccess } from './access-arguments.js';
import { declareCatalogue } from './catalogue-arguments.js';
import { declareExports } from './export-arguments.js';
import { declareInfer } from './infer-arguments.js';
import { declareLoad } from './load-arguments.js';
import { declareMirror } from './mirror-arguments.js';
import { declareReading } from './reading-arguments.js';
import { type Invocation, RedCommand } from './red-command.js';
import { declareRepairs } from './repair-arguments.js';
import { declareRuns } from './run-arguments.js';
import { declareWarehouse } from './warehouse-arguments.js';

const exitCodeHelp = `
Exit codes:
${Object.entries(exitCodeMeanings)
  .map(([code, meaning]) => `  ${code.padEnd(4)} ${meaning}`)
  .join('\n')}`;

/** Declares all commands. Nothing in this folder may import a library of RED, so that `--help` stays quick. */
export function buildProgram(io: Io, output: Output, onParsed: (invocation: Invocation) => void): RedCommand {
  const program = new RedCommand('red', onParsed)
    .description('A complete, auditable history of source data in Postgres.')
    .option('--db <url or folder>', 'the database (default: $DATABASE_URL, else .red)')
    .option('--prefix <name>', "the prefix of the warehouse's schemas")
    .option('--config <file>', 'the configuration (default: red.config.ts, if it is here)')
    .option('--no-config', 'read no configuration')
    .version(version)
    .exitOverride()
    .configureHelp({ showGlobalOptions: true, subcommandTerm: (command) => command.name() })
    .configureOutput({
      writeOut: (text) => io.stdout.write(text),
      writeErr: (text) => output.say(text, ''),
      getOutHelpWidth: () => io.stdout.columns || 100,
    })
    .showHelpAfterError('Add --help to see how it is used.')
    .examples(
      'red load customers.csv --table customer --infer --date 2026-03-01',
      'red show customer --on 2026-03-01',
      'red init && red run',
      'red load --help',
    )
    .addHelpText('after', exitCodeHelp);

  declareLoad(program.commandsGroup('Load and repair:'));
  declareInfer(program);
  declareMirror(program);
  declareRuns(program);
  declareRepairs(program);
  declareReading(program.commandsGroup('Read:'));
  declareExports(program.commandsGroup('Export:'));
  declareCatalogue(program.commandsGroup('Tables:'));
  declareWarehouse(program.commandsGroup('Run a warehouse:'));
  declareAccess(program.commandsGroup('Readers and people:'));
  return program.commandsGroup('Other:').helpCommand('help [command]', 'explain a command');
}
