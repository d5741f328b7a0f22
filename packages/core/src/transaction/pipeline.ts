import { allowLateAwait } from '../allow-late-await.js';
import { cancelled, throwIfCancelled } from '../cancellation.js';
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
 * is waited for: if its BEGIN failed, what followed would run outside any transaction. A failure that nobody
 * awaits comes out at the next operation, or at the commit.
 */
export class Pipeline {
  readonly #connection: Connection;
  readonly #holder: Holder;
  readonly #signal: AbortSignal | undefined;
  /** Statements that were called together, until they are sent. */
  #gathering: Batch | undefined;
  #first: Promise<unknown> | undefined;
  #last: Promise<unknown> = Promise.resolve();
  #open = true;

  constructor(connection: Connection, holder: Holder, signal: AbortSignal | undefined) {
    this.#connection = connection;
    this.#holder = holder;
    this.#signal = signal;
  }

  query(statement: Fragment): Promise<TextRow[]> {
    const batch = this.#gathering ?? this.#gather();
    const position = batch.statements.push(statement) - 1;
    return allowLateAwait(batch.results.then((results) => results[position] as TextRow[]));
  }

  #gather(): Batch {
    const statements: Fragment[] = [];
    const results = this.run(() => {
      if (this.#gathering?.statements === statements) this.#gathering = undefined;
      return this.#connection.query(statements);
    });
    this.#gathering = { statements, results };
    return this.#gathering;
  }

  run<Result>(operation: () => Promise<Result>): Promise<Result> {
    this.#gathering = undefined;
    this.#holder.idleSince = undefined;
    const before = this.#last;
    const turn = this.#connection.pipelines ? (this.#first ?? before) : before;
    const outcome = turn.then(() => {
      if (!this.#open)
        throw new RedError('TRANSACTION_ENDED', 'This transaction has ended. Await all work inside it.');
      throwIfCancelled(this.#signal);
      return operation();
    });
    const result: Promise<Result> = Promise.allSettled([before, outcome]).then(([earlier, own]) => {
      if (this.#last === result) this.#holder.idleSince = Date.now();
      // After a failure Postgres only says that the transaction is aborted, so the first error stands for all.
      if (earlier.status === 'rejected') throw earlier.reason;
      if (own.status === 'fulfilled') return own.value;
      this.#open = false;
      throw this.#signal?.aborted ? cancelled(this.#signal) : databaseError(own.reason);
    });
    this.#first ??= result;
    this.#last = result;
    return allowLateAwait(result);
  }

  /** Refuses whatever has not been sent, and waits for the rest. It fails if any operation did. */
  async close(): Promise<void> {
    this.#open = false;
    this.#gathering = undefined;
    await this.#last;
  }
}
