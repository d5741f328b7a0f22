import { throwIfCancelled } from '../cancellation.js';
import { RedError } from '../red-error.js';
import { enclosingHolders } from './pool-usage.js';

/** Tracks the work on a database handle, so that `close` can wait for it and later calls are refused. */
export class CloseGuard {
  readonly #running = new Set<Promise<unknown>>();
  #closed = false;

  async run<T>(work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    if (this.#closed)
      throw new RedError('DATABASE_CLOSED', 'This database handle is closed. Open a new one.');
    throwIfCancelled(signal);
    const result = work();
    this.#running.add(result);
    return result.finally(() => this.#running.delete(result));
  }

  /** Waits for the transactions that have begun. */
  async close(): Promise<void> {
    if (enclosingHolders().some(({ handle }) => handle === this)) {
      throw new RedError(
        'DATABASE_BUSY',
        'The database cannot be closed from inside one of its transactions. It is still open. Close it afterwards.',
      );
    }
    this.#closed = true;
    await Promise.allSettled(this.#running);
  }
}
