import { CommanderError } from 'commander';
import { buildProgram } from './arguments/program.js';
import type { Invocation } from './arguments/red-command.js';
import { type ExitCode, exitCodes } from './exit-codes.js';
import type { Io } from './io.js';
import { Output } from './output/output.js';

/**
 * Runs one command line and returns its exit code. It neither throws nor ends the process.
 *
 * @example await main(['show', 'customer'], { stdin, stdout, stderr, env: {}, cwd: '.' });
 */
export async function main(argv: readonly string[], io: Io): Promise<ExitCode> {
  const output = new Output(io);
  let chosen: Invocation | undefined;
  try {
    const program = buildProgram(io, output, (invocation) => {
      chosen = invocation;
    });
    program.parse(argv.length > 0 ? argv : ['--help'], { from: 'user' });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    return error.exitCode === 0 ? exitCodes.done : exitCodes.usage;
  }
  // Imported only here, so that help and usage errors are answered without loading any of RED's libraries.
  const { runCommand } = await import('./run-command.js');
  return runCommand(chosen as Invocation, output);
}
