import { AsyncLocalStorage } from 'node:async_hooks';
import pLimit, { type LimitFunction } from 'p-limit';
import { unlessCancelled } from '../cancellation.js';
import type { TransactionOptions } from '../database/database.js';
import { RedError } from '../red-error.js';

/** How long RED waits for a connection, or for the lock that DDL needs, if the wait might never end. */
export const maxWaitSeconds = 30;

export type Release = () => void;

const currentHolder = new AsyncLocalStorage<Holder>();

/** A transaction or a query that holds one of a pool's connections. */
export class Holder {
  /** The holder whose application code made this call. */
  readonly parent: Holder | undefined = currentHolder.getStore();
  /** The advisory locks that it has asked for. */
  readonly locks: Set<bigint> = new Set();
  /** When its last statement ended. Unset while one runs. */
  idleSince: number | undefined;
  ended = false;

  constructor(
    readonly pool: PoolUsage,
    readonly handle: object,
    readonly options: TransactionOptions,
  ) {}

  /** True after a long time without a statement. Its code may be waiting for a call that RED cannot link to it. */
  get seemsStuck(): boolean {
    const { idleSince = Number.POSITIVE_INFINITY, options } = this;
    return !options.runsCallback && Date.now() - idleSince >= maxWaitSeconds * 1000;
  }

  readonly guard = <T>(code: () => T): T => currentHolder.run(this, code);
}

/** The open transactions whose application code is making the present call. */
export function enclosingHolders(): Holder[] {
  const holders: Holder[] = [];
  for (let holder = currentHolder.getStore(); holder; holder = holder.parent)
    if (!holder.ended) holders.push(holder);
  return holders;
}

interface Request<Connection> {
  readonly handle: object;
  readonly options: TransactionOptions;
  acquire(): Promise<Connection>;
}

/**
 * Hands out a pool's connections so that a call from inside a transaction gets either a connection or an error.
 * Otherwise ten transactions that each make such a call would fill a pool of ten and wait for ever.
 */
export class PoolUsage {
  readonly #onlyConnection: LimitFunction | undefined;
  /** Transactions that run an application's code leave one connection for the calls that it makes. */
  readonly #callbacks: LimitFunction | undefined;
  readonly #holders = new Set<Holder>();
  /** For each call that waits for a connection, the holders that wait for the call. */
  readonly #waiting = new Set<readonly Holder[]>();
  #longWaits = 0;

  /** `isFull` is true if all connections are in use, and false if the pool is still opening one. */
  constructor(
    private readonly size: number,
    private readonly isFull: () => boolean = () => false,
  ) {
    if (size === 1) this.#onlyConnection = pLimit(1);
    else this.#callbacks = pLimit(size - 1);
  }

  /** Only a third of the connections may wait long in Postgres for a lock. Undefined if that many do already. */
  permitLongWait(): Release | undefined {
    if (this.#longWaits >= Math.floor(this.size / 3)) return undefined;
    this.#longWaits++;
    return () => this.#longWaits--;
  }

  async use<Connection extends { release(): void }, T>(
    { handle, options, acquire }: Request<Connection>,
    work: (connection: Connection, holder: Holder) => Promise<T>,
  ): Promise<T> {
    const { signal, runsCallback } = options;
    const callers = enclosingHolders().filter(({ pool }) => pool === this);
    const holder = new Holder(this, handle, options);
    const releases: Release[] = [];
    const releaseAll = (): void => {
      for (const release of releases.splice(0).reverse()) release();
    };
    /** Waits for a place within the limit, and keeps it until `releaseAll`. */
    const enter = (limit: LimitFunction): Promise<void> => {
      const released = new Promise<void>((release) => releases.push(release));
      const entered = new Promise<void>((admit) => {
        limit(() => {
          admit();
          return released;
        });
      });
      return unlessCancelled(entered, signal);
    };
    const connect = async (): Promise<Connection> => {
      if (this.#onlyConnection) await enter(this.#onlyConnection);
      const connection = await acquire();
      releases.push(() => connection.release());
      // The call may have given up meanwhile.
      if (holder.ended) releaseAll();
      return connection;
    };

    try {
      if (this.#callbacks && runsCallback && callers.length === 0) await enter(this.#callbacks);
      const connection = await this.#unlessDeadlocked(callers, connect, releaseAll);
      this.#holders.add(holder);
      return await work(connection, holder);
    } finally {
      holder.ended = true;
      this.#holders.delete(holder);
      releaseAll();
    }
  }

  async #unlessDeadlocked<Connection>(
    callers: readonly Holder[],
    connect: () => Promise<Connection>,
    afterFailure: () => void,
  ): Promise<Connection> {
    if (callers.length > 0) {
      const blocked = new Set([callers, ...this.#waiting].flat().filter(({ ended }) => !ended));
      if (blocked.size >= this.size) throw heldByCallers(this.size);
    }
    let timer: NodeJS.Timeout | undefined;
    this.#waiting.add(callers);
    try {
      return await new Promise<Connection>((resolve, reject) => {
        timer = setInterval(() => {
          if (this.#mayNeverFree(callers.length > 0)) reject(noConnection());
        }, maxWaitSeconds * 1000).unref();
        connect().then(resolve, (error: unknown) => {
          afterFailure();
          reject(error);
        });
      });
    } finally {
      clearInterval(timer);
      this.#waiting.delete(callers);
    }
  }

  /**
   * RED cannot see every wait: the application may hold a connection itself, or call RED from a transaction without
   * `guard`. So a call gives up when every holder might be waiting for it.
   */
  #mayNeverFree(isNested: boolean): boolean {
    if (this.#holders.size < this.size && !this.isFull()) return false;
    return [...this.#holders].every(
      (holder) => holder.seemsStuck || (isNested && holder.options.runsCallback),
    );
  }

  /** True if an application's transaction holds one of these locks and has been idle for a long time. */
  hasStuckHolderOf(keys: readonly bigint[]): boolean {
    return [...this.#holders].some(
      ({ seemsStuck, options, locks }) =>
        seemsStuck && !options.restartable && keys.some((key) => locks.has(key)),
    );
  }
}

function heldByCallers(size: number): RedError {
  const cause =
    size === 1
      ? 'This database has one connection, and the transaction that called this code holds it.'
      : `All ${size} connections are held by transactions that wait for a call like this one.`;
  return new RedError(
    'DATABASE_BUSY',
    `${cause} Use the transaction that was passed in, or make this call before or after it.`,
  );
}

function noConnection(): RedError {
  return new RedError(
    'DATABASE_BUSY',
    `No connection came free in ${maxWaitSeconds} seconds, and those who hold them may be waiting for this call. ` +
      'Nothing was changed. Make the call outside their transactions, or give the pool more connections.',
  );
}
