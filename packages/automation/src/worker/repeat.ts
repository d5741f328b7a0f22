import { setTimeout } from 'node:timers/promises';

export interface Loop {
  /** Ends the pause. If a step is running, the next one follows without a pause. */
  wake(): void;
  readonly ended: Promise<void>;
}

/** Calls `step` until the signal fires. It returns the milliseconds until the next call, and must not throw. */
export function repeat(step: () => Promise<number>, signal: AbortSignal): Loop {
  let woken = new AbortController();
  const wake = (): void => woken.abort();

  async function loop(): Promise<void> {
    signal.addEventListener('abort', wake, { once: true });
    while (!signal.aborted) {
      woken = new AbortController();
      const pause = await step();
      // Even a loop that was woken yields once. With `inMemory()` a step does no I/O, and would starve the event loop.
      await setTimeout(Math.ceil(pause), undefined, { signal: woken.signal }).catch(() => setTimeout(0));
    }
  }
  return { wake, ended: loop() };
}
