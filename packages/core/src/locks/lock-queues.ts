import { Semaphore } from '../pool/semaphore.js';

/** Lines up this process's writers by the locks that they need, so that only the first of each line has a connection. */
export class LockQueues {
  readonly #queues = new Map<string, Semaphore>();

  /** The names are taken one after the other, like the locks themselves. */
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
