import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { onTestFinished } from 'vitest';
import { bundleChild } from '../support/bundle-child.js';
import { quickStart } from '../support/child-process.js';

/** A process that works on the shop. It ends with the test. */
export async function startActor() {
  const script = await bundleChild(new URL('./actor.child.ts', import.meta.url));
  const child = spawn(process.execPath, [quickStart, script], {
    stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
    serialization: 'advanced',
  });
  const exited = once(child, 'exit');
  async function kill() {
    child.kill('SIGKILL');
    await exited;
  }
  onTestFinished(kill);

  const died = exited.then(([status, signal]) => ({ code: signal ?? `exit ${status}` }));
  const answer = () => Promise.race([once(child, 'message').then(([message]) => message), died]);
  await answer();

  /** Gives the step's `value`, or the `code` of its error or of the process's end. */
  function attempt(step) {
    child.send(step);
    return answer();
  }
  async function perform(step) {
    const { value, code, message } = await attempt(step);
    if (code) throw new Error(`The step "${step.type}" ended with ${code}: ${message}`);
    return value;
  }
  return { attempt, perform, kill };
}
