import type { Transaction } from '../database/database.js';

/**
 * An adapter for any client, in the form that pg-boss takes. It runs one statement in the client's open transaction.
 * A client whose method `query` does the same needs no adapter.
 */
export interface SqlClient {
  executeSql(text: string, values: string[]): Promise<{ readonly rows: readonly unknown[] }>;
}

/** An open transaction that `within` can join. The clients are described by shape, so that RED needs none of them. */
export type HostTransaction =
  | Transaction
  | SqlClient
  // node-postgres, postgres.js, Kysely and Drizzle, in this order.
  | { query(...given: never[]): unknown }
  | { unsafe(...given: never[]): unknown }
  | { executeQuery(...given: never[]): unknown }
  | { execute(...given: never[]): unknown };
