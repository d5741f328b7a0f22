import { CommanderError } from 'commander';
import type { Invocation } from './arguments/invocation.js';
import { buildProgram } from './arguments/program.js';
import { type ExitCode, exitCodes } from './exit-codes.js';
import type { Io } from './io.js';
import { Output } from './output/output.js';

/**
 * Runs one command and gives its exit code. It neither throws nor ends the process.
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
  // Help, and a mistake in the arguments, are answered without loading any of the libraries.
  const { runCommand } = await import('./run-command.js');
  return runCommand(chosen as Invocation, io, output);
}
