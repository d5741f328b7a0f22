import { Semaphore } from '../pool/semaphore.js';

/** Queues this process's writers by their locks, so that only the first in each queue holds a connection. */
export class LockQueues {
  readonly #queues = new Map<string, Semaphore>();

  /** Waits in the queue of each name, in the order of the locks, and then runs `work`. */
  async inTurn<T>(
    [name, ...others]: readonly string[],
    signal: AbortSignal | undefined,
    work: () => Promise<T>,
  ): Promise<T> {
    if (name === undefined) return work();
    const queue = this.#queues.get(name) ?? new Semaphore(1);
    this.#queues.set(name, queue);
    let release = (): void => {};
    try {
      release = await queue.acquire(signal);
      return await this.inTurn(others, signal, work);
    } finally {
      release();
      if (queue.isUnused && this.#queues.get(name) === queue) this.#queues.delete(name);
    }
  }
}
