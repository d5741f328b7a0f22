import pLimit, { type LimitFunction } from 'p-limit';
import { unlessCancelled } from '../cancellation.js';

export type Release = () => void;

/** A number of permits, granted first come, first served. */
export class Semaphore {
  readonly #queue: LimitFunction;
  #users = 0;

  constructor(private readonly permits: number) {
    this.#queue = pLimit(Math.max(permits, 1));
  }

  get isUnused(): boolean {
    return this.#users === 0;
  }

  async acquire(signal: AbortSignal | undefined): Promise<Release> {
    const { granted, release } = this.#ask();
    try {
      await unlessCancelled(granted, signal);
      return release;
    } catch (error) {
      release();
      throw error;
    }
  }

  tryAcquire(): Release | undefined {
    return this.#users < this.permits ? this.#ask().release : undefined;
  }

  #ask(): { granted: Promise<void>; release: Release } {
    let leave = (): void => {};
    const left = new Promise<void>((resolve) => {
      leave = resolve;
    });
    const granted = new Promise<void>((grant) => {
      this.#queue(() => {
        grant();
        return left;
      });
    });
    this.#users++;
    const release = (): void => {
      this.#users--;
      leave();
    };
    return { granted, release };
  }
}
