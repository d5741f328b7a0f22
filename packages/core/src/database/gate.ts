import { AsyncLocalStorage } from 'node:async_hooks';
import pLimit, { type LimitFunction } from 'p-limit';
import { throwIfCancelled, unlessCancelled } from '../cancellation.js';
import { RedError } from '../red-error.js';

export type Guard = <T>(code: () => T) => T;

interface Turn {
  readonly gate: Gate;
  over: boolean;
}

const guardedTurn = new AsyncLocalStorage<Turn>();

/** Admits work to a database: one piece at a time where it has one connection, and none once it is closed. */
export class Gate {
  readonly #queue: LimitFunction | undefined;
  readonly #underWay = new Set<Promise<unknown>>();
  #closed = false;

  constructor(oneAtATime: boolean) {
    this.#queue = oneAtATime ? pLimit(1) : undefined;
  }

  async pass<T>(work: (guard: Guard) => Promise<T>, signal?: AbortSignal): Promise<T> {
    if (this.#closed)
      throw new RedError('DATABASE_CLOSED', 'This database handle is closed. Open a new one.');
    throwIfCancelled(signal);
    const result = this.#queue ? this.#inTurn(this.#queue, work, signal) : work((code) => code());
    this.#underWay.add(result);
    try {
      return await result;
    } finally {
      this.#underWay.delete(result);
    }
  }

  async #inTurn<T>(
    queue: LimitFunction,
    work: (guard: Guard) => Promise<T>,
    signal?: AbortSignal,
  ): Promise<T> {
    this.#refuseFromInside();
    const turn: Turn = { gate: this, over: false };
    let leave = (): void => {};
    const left = new Promise<void>((resolve) => {
      leave = resolve;
    });
    const admitted = new Promise<void>((admit) => {
      queue(() => {
        admit();
        return left;
      });
    });
    try {
      await unlessCancelled(admitted, signal);
      return await work((code) => guardedTurn.run(turn, code));
    } finally {
      turn.over = true;
      leave();
    }
  }

  #refuseFromInside(): void {
    const turn = guardedTurn.getStore();
    if (turn?.gate !== this || turn.over) return;
    throw new RedError(
      'DATABASE_BUSY',
      'This database has one connection, and the transaction that called this code holds it. ' +
        'Use the transaction that was passed in, or make this call before or after it.',
    );
  }

  /** Lets the transactions under way finish. */
  async close(): Promise<void> {
    this.#refuseFromInside();
    this.#closed = true;
    await Promise.allSettled(this.#underWay);
  }
}
