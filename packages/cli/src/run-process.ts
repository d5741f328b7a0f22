import { exitCodes } from './exit-codes.js';
import { main } from './main.js';

/** Under npm, one Ctrl-C arrives twice, from the terminal and from npm. Signals this close together count as one. */
const duplicateSignalWindow = 300;
const forcedExitDelay = 3000;

/** Runs the command that this process was started with, and ends the process. */
export async function runProcess(): Promise<never> {
  const [first, second] = [new AbortController(), new AbortController()];
  let firstAt = 0;
  function interrupt(): void {
    if (!first.signal.aborted) {
      firstAt = Date.now();
      first.abort();
    } else if (Date.now() - firstAt > duplicateSignalWindow) {
      second.abort();
      setTimeout(() => process.exit(exitCodes.cancelled), forcedExitDelay);
    }
  }
  process.on('SIGINT', interrupt).on('SIGTERM', interrupt);

  const { stdout, stderr, env } = process;
  const code = await main(process.argv.slice(2), {
    // A getter, because opening stdin takes time and few commands read it.
    get stdin() {
      return process.stdin;
    },
    stdout,
    stderr,
    env,
    cwd: process.cwd(),
    signal: first.signal,
    secondSignal: second.signal,
  });
  await Promise.all([stdout, stderr].map((stream) => new Promise((resolve) => stream.write('', resolve))));
  // A configuration may have opened connections of its own, which would keep the process alive.
  process.exit(code);
}
