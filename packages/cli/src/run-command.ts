import type { Invocation } from './arguments/red-command.js';
import { type ExitCode, exitCodes } from './exit-codes.js';
import type { Output } from './output/output.js';
import { explainError } from './session/explain-error.js';
import { Session } from './session/session.js';

export async function runCommand({ command, importHandler }: Invocation, output: Output): Promise<ExitCode> {
  const session = new Session(command, output);
  try {
    try {
      const run = await importHandler();
      return (await run(session, command.opts() as never, ...command.args)) ?? exitCodes.done;
    } finally {
      output.clearStatus();
      await session.close();
    }
  } catch (error) {
    const [message, exitCode] = explainError(error, session.wording);
    output.say(message);
    return exitCode;
  }
}
