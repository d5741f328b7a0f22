import type { BinaryRows } from '../sql/binary-copy.js';
import type { Fragment } from '../sql/fragment.js';
import type { Slots } from './slots.js';

/** The handle that every RED function takes: from `connect`, `openEmbedded` or `inMemory`. */
export type Database = MemoryDatabase | SqlDatabase;
export type Transaction = MemoryTransaction | SqlTransaction;

export const layers = ['adm', 'tsa', 'psa', 'psb', 'psv', 'apb', 'apv', 'history'] as const;
export type Layer = (typeof layers)[number];

/** A result row. Every value is the server's own text, so that no driver converts or rounds it. */
export type TextRow = Record<string, string | null>;

export interface TransactionOptions {
  readonly signal?: AbortSignal | undefined;
  /** One read-only snapshot for all its queries. */
  readonly snapshot?: boolean;
  /** Leaves the connection's time zone, date style and search path alone, for an application's own SQL. */
  readonly keepSettings?: boolean;
  /** The work hands over to an application's code. Such transactions leave a connection for the calls of that code. */
  readonly runsCallback?: boolean;
  /**
   * The work may be rolled back and run again from its start. So it need not keep its connection while it waits for
   * a lock, nor keep readers waiting behind a change of a table.
   */
  readonly restartable?: boolean;
  /** Locks that restartable work will take, in order. It waits for this handle's earlier takers without a connection. */
  readonly queueFor?: readonly string[];
}

interface Handle {
  /** A package's own state: its data in memory, its caches on Postgres. */
  readonly slot: Slots;
  /** Ends the connections that RED opened. A host's own `sql` stays open. */
  close(): Promise<void>;
}

interface TransactionScope {
  /** Waits for a lock that is held until the transaction ends. Locks of different warehouses do not meet. */
  lock(name: string): Promise<void>;
  onCommit(action: () => void): void;
  /** Actions run in reverse order. In memory this is how a change is undone. */
  onRollback(action: () => void): void;
  /**
   * Awaits an application's code. Where that code uses the outer handle and would wait for ever for a connection,
   * it fails at once instead.
   */
  guard<T>(code: () => T): T;
}

export interface MemoryTransaction extends TransactionScope {
  readonly kind: 'memory';
  readonly db: MemoryDatabase;
}

export interface MemoryDatabase extends Handle {
  readonly kind: 'memory';
  /** Transactions run one at a time. Readers take one too, so that they never see half a change. */
  transaction<T>(work: (tx: MemoryTransaction) => Promise<T> | T, options?: TransactionOptions): Promise<T>;
}

export interface SqlQueries {
  query<Row = TextRow>(statement: Statement): Promise<Row[]>;
}

/**
 * Operations run in the order in which they are called, so writes need not be awaited one by one. After one
 * fails, all later ones and the commit fail with its error. Queries and locks that are called together, with no
 * `await` between them, share one round trip and fail together.
 */
export interface SqlTransaction extends TransactionScope, SqlQueries {
  readonly kind: 'postgres';
  readonly db: SqlDatabase;
  /** Several statements in one round trip, with their values as literals. For DDL, not for a row's values. */
  script(statements: Fragment): Promise<void>;
  /**
   * Call it before DDL on anything that others may be using. From then on a restartable transaction waits only briefly
   * for any lock, and otherwise starts again.
   */
  limitLockWaits(): void;
  /**
   * `target` is a table with its column list; text is lines made by `encodeFields`, each with its line end. Rows are
   * gathered by table, and sent before any other operation.
   */
  copyIn(target: Fragment, rows: string | BinaryRows): void;
  /** The query's values are sent as literals. */
  copyOut(query: Fragment, format?: 'text' | 'binary'): Promise<Buffer>;
  /** The same in text, handed over while it arrives, in parts that hold whole lines. */
  copyOutInParts(query: Fragment, take: (part: Buffer) => void): Promise<void>;
  /** Resolves once all operations called so far are done. */
  settle(): Promise<void>;
  /** Waits while Postgres is far behind with the rows given to `copyIn`. */
  keepUp(): Promise<void>;
}

/** Its own `query` runs under the connection's settings: read instants there through `isoInstant`. */
export interface SqlDatabase extends Handle, SqlQueries {
  readonly kind: 'postgres';
  readonly engine: 'server' | 'embedded';
  query<Row = TextRow>(statement: Statement, options?: Pick<TransactionOptions, 'signal'>): Promise<Row[]>;
  /** The name of a layer's schema, with the warehouse's prefix. */
  schema(layer: Layer): string;
  /** A quoted, qualified name in a layer. */
  name(layer: Layer, object: string): Fragment;
  /** Read committed, in UTC, with ISO dates and only `pg_catalog` on the search path. */
  transaction<T>(work: (tx: SqlTransaction) => Promise<T> | T, options?: TransactionOptions): Promise<T>;
}

export interface Statement extends Fragment {
  /** Rows come as lists of values, whatever their columns are called. */
  readonly asLists?: boolean;
  /** It may be prepared. Its text must then change whenever the types of its values or columns do. */
  readonly repeated?: boolean;
}
