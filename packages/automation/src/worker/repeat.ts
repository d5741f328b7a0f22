import { setTimeout } from 'node:timers/promises';

export interface Repetition {
  /** Ends the pause. During a step, it makes the next follow at once. */
  wake(): void;
  readonly ended: Promise<void>;
}

/** Takes steps until the signal fires. Each gives the milliseconds until the next, and must not throw. */
export function repeat(step: () => Promise<number>, signal: AbortSignal): Repetition {
  let woken = new AbortController();
  const wake = (): void => woken.abort();

  async function loop(): Promise<void> {
    signal.addEventListener('abort', wake, { once: true });
    while (!signal.aborted) {
      woken = new AbortController();
      const pause = await step();
      // In memory nothing else waits for the event loop, so steps that follow at once would starve it.
      await setTimeout(Math.ceil(pause), undefined, { signal: woken.signal }).catch(() => setTimeout(0));
    }
  }
  return { wake, ended: loop() };
}
