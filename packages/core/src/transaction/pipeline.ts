import { allowLateAwait } from '../allow-late-await.js';
import { throwIfCancelled } from '../cancellation.js';
import type { TextRow } from '../database/database.js';
import { databaseError } from '../database/database-error.js';
import type { Connection } from '../driver/driver.js';
import type { Holder } from '../pool/pool-usage.js';
import { RedError } from '../red-error.js';
import type { Fragment } from '../sql/fragment.js';

interface Batch {
  readonly statements: Fragment[];
  readonly results: Promise<TextRow[][]>;
}

/** Called from a promise's callback, it resolves once no other such callback is left to run. */
const atRest = (): Promise<void> => new Promise((resolve) => process.nextTick(resolve));

export function transactionEnded(): RedError {
  return new RedError('TRANSACTION_ENDED', 'This transaction has ended. Await all work inside it.');
}

/**
 * Sends a transaction's operations in order, each without waiting for the answer to the one before. Only the first
 * is awaited: if its BEGIN failed, the others would run outside a transaction. A failure that nobody awaits is thrown
 * by the next operation, or by the commit.
 */
export class Pipeline {
  /** Statements that were called together, until they are sent. */
  #unsent: Batch | undefined;
  #first: Promise<unknown> | undefined;
  #last: Promise<unknown> = Promise.resolve();
  #open = true;
  #isSealed = false;

  constructor(
    private readonly connection: Connection,
    private readonly holder: Holder,
    private readonly signal: AbortSignal | undefined,
    /**
     * In somebody else's transaction nothing is sent behind an operation that may still fail. And a batch waits until
     * the running code has come to rest, so that the release of the savepoint can join it.
     */
    private readonly isJoined: boolean = false,
  ) {}

  /** True if the next query joins a batch that has not been sent. */
  get hasUnsent(): boolean {
    return this.#unsent !== undefined;
  }

  query(statement: Fragment): Promise<TextRow[]> {
    const batch = this.#unsent ?? this.#startBatch();
    const position = batch.statements.push(statement) - 1;
    return allowLateAwait(batch.results.then((results) => results[position] as TextRow[]));
  }

  #startBatch(): Batch {
    const statements: Fragment[] = [];
    const results = this.run(() => {
      if (this.#unsent?.statements === statements) this.#unsent = undefined;
      return this.connection.query(statements);
    }, statements);
    this.#unsent = { statements, results };
    return this.#unsent;
  }

  /** Runs an operation that has the connection to itself. */
  alone<Result>(operation: () => Promise<Result>): Promise<Result> {
    this.#first = undefined;
    return this.run(operation);
  }

  /** `statements` are what the operation sends, for its error. */
  run<Result>(operation: () => Promise<Result>, statements?: readonly Fragment[]): Promise<Result> {
    if (this.#isSealed) return allowLateAwait(Promise.reject(transactionEnded()));
    this.#unsent = undefined;
    this.holder.idleSince = undefined;
    const before = this.#last;
    // What takes the place of COPY can need several queries, between which no other operation may get.
    const mayOverlap = this.connection.pipelines && this.connection.copy !== undefined;
    const turn = this.isJoined ? before.then(atRest) : (mayOverlap && this.#first) || before;
    const outcome = turn.then(() => {
      if (!this.#open) throw transactionEnded();
      throwIfCancelled(this.signal);
      return operation();
    });
    const result: Promise<Result> = Promise.allSettled([before, outcome]).then(([earlier, own]) => {
      if (this.#last === result) this.holder.idleSince = Date.now();
      // After a failure Postgres only says that the transaction is aborted, so later operations get the first error.
      if (earlier.status === 'rejected') throw earlier.reason;
      if (own.status === 'fulfilled') return own.value;
      this.#open = false;
      throw databaseError(own.reason, this.signal, this.isJoined, statements);
    });
    this.#first ??= result;
    this.#last = result;
    return allowLateAwait(result);
  }

  /** Refuses further operations, and waits for those that were called. It fails if any of them did. */
  async finish(): Promise<void> {
    this.#isSealed = true;
    this.#unsent = undefined;
    await this.#last;
  }

  /** Refuses whatever has not been sent, and waits for the rest. It fails if any operation did. */
  async close(): Promise<void> {
    this.#open = false;
    this.#unsent = undefined;
    await this.#last;
  }
}
