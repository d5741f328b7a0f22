import { throwIfCancelled } from '../cancellation.js';
import { RedError } from '../red-error.js';
import { enclosingHolders } from './pool-usage.js';

/** Admits work to a database handle, and none once it is closed. */
export class Gate {
  readonly #underWay = new Set<Promise<unknown>>();
  #closed = false;

  async pass<T>(work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    if (this.#closed)
      throw new RedError('DATABASE_CLOSED', 'This database handle is closed. Open a new one.');
    throwIfCancelled(signal);
    const result = work();
    this.#underWay.add(result);
    try {
      return await result;
    } finally {
      this.#underWay.delete(result);
    }
  }

  /** Lets the transactions under way finish. */
  async close(): Promise<void> {
    if (enclosingHolders().some(({ handle }) => handle === this)) {
      throw new RedError(
        'DATABASE_BUSY',
        'The database cannot be closed from inside one of its transactions. It is still open. Close it afterwards.',
      );
    }
    this.#closed = true;
    await Promise.allSettled(this.#underWay);
  }
}
