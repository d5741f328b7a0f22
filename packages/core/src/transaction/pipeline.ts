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

  constructor(
    private readonly connection: Connection,
    private readonly holder: Holder,
    private readonly signal: AbortSignal | undefined,
  ) {}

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
    });
    this.#unsent = { statements, results };
    return this.#unsent;
  }

  run<Result>(operation: () => Promise<Result>): Promise<Result> {
    this.#unsent = undefined;
    this.holder.idleSince = undefined;
    const before = this.#last;
    const turn = this.connection.pipelines ? (this.#first ?? before) : before;
    const outcome = turn.then(() => {
      if (!this.#open)
        throw new RedError('TRANSACTION_ENDED', 'This transaction has ended. Await all work inside it.');
      throwIfCancelled(this.signal);
      return operation();
    });
    const result: Promise<Result> = Promise.allSettled([before, outcome]).then(([earlier, own]) => {
      if (this.#last === result) this.holder.idleSince = Date.now();
      // After a failure Postgres only says that the transaction is aborted, so later operations get the first error.
      if (earlier.status === 'rejected') throw earlier.reason;
      if (own.status === 'fulfilled') return own.value;
      this.#open = false;
      throw databaseError(own.reason, this.signal);
    });
    this.#first ??= result;
    this.#last = result;
    return allowLateAwait(result);
  }

  /** Refuses whatever has not been sent, and waits for the rest. It fails if any operation did. */
  async close(): Promise<void> {
    this.#open = false;
    this.#unsent = undefined;
    await this.#last;
  }
}
