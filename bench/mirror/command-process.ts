import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { resolve } from 'node:path';

const bin = resolve('packages/cli/bin/red.js');
const printMemory =
  "data:text/javascript,process.on('exit', () => console.log(process.resourceUsage().maxRSS))";

export interface MirrorProcess {
  /** Resolves when it says that it follows the tables. */
  readonly following: Promise<void>;
  /** Gives its peak memory in megabytes. */
  readonly ended: Promise<number>;
  stop(): Promise<number>;
}

/** Runs `red mirror` as a user does. */
export function startCommand(source: string, warehouse: string, ...flags: string[]): MirrorProcess {
  const child = spawn(process.execPath, [
    '--import',
    printMemory,
    bin,
    'mirror',
    source,
    '--db',
    warehouse,
    '--no-config',
    ...flags,
  ]);
  let [printed, messages] = ['', ''];
  child.stdout.on('data', (text) => {
    printed += text;
  });
  const following = new Promise<void>((follow) =>
    child.stderr.on('data', (text) => {
      messages += text;
      if (messages.includes('Following')) follow();
    }),
  );
  const ended = once(child, 'close').then(([code]) => {
    if (code !== 0) throw new Error(`red mirror failed: ${messages}`);
    return Math.round(Number(printed) / 1024);
  });
  return {
    following,
    ended,
    stop() {
      child.kill('SIGINT');
      return ended;
    },
  };
}
