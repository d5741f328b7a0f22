import type { BinaryRows } from '../sql/binary-copy.js';
import type { Fragment } from '../sql/fragment.js';
import type { Slots } from './slots.js';

/** The handle that every RED function takes: from `connect`, `openEmbedded`, `inMemory` or `within`. */
export type Database = MemoryDatabase | SqlDatabase;
/** An open transaction on either kind of database. */
export type Transaction = MemoryTransaction | SqlTransaction;

/** The schemas of a warehouse, without its prefix. */
export const layers = ['adm', 'tsa', 'psa', 'psb', 'psv', 'apb', 'apv', 'history'] as const;
export type Layer = (typeof layers)[number];

/** A result row. Every value is the server's own text, so that no driver converts or rounds it. */
export type TextRow = Record<string, string | null>;

/** Postgres's settings by name. */
export type Settings = Readonly<Record<string, string>>;

/** How a transaction runs. By default it is read committed and can write. */
export interface TransactionOptions {
  readonly signal?: AbortSignal | undefined;
  /** One read-only snapshot for all its queries. */
  readonly snapshot?: boolean;
  /** Leaves the connection's time zone, date style and search path alone, for an application's own SQL. */
  readonly keepSettings?: boolean;
  /** Further settings for the work, which changes no others itself. An application's are then quicker to put back. */
  readonly settings?: Settings | undefined;
  /** The work calls application code. The pool keeps one connection free for the calls that this code makes. */
  readonly runsCallback?: boolean;
  /**
   * The work may be rolled back and run again from its start. RED does that when a wait for a lock gets long, to free
   * the connection and to let waiting readers through. The work must change nothing outside its transaction.
   */
  readonly restartable?: boolean;
  /** The locks that restartable work will take, in order. Within a handle it queues for them without a connection. */
  readonly queueFor?: readonly string[];
  /**
   * The work changes nothing that matters before its last batch of queries. So on an application's client that runs
   * each batch as a whole or not at all, it needs no savepoint. It must not fail once that batch has been sent.
   */
  readonly writesLast?: boolean;
}

interface Handle {
  /** Holds a package's state for this handle: its data in memory, or its caches on Postgres. */
  readonly slot: Slots;
  /** Ends the connections that RED opened. A pool that the application passed in stays open. */
  close(): Promise<void>;
}

interface LockOptions {
  /** Any number of transactions can share a lock. They wait only for one that holds it alone. */
  readonly shared?: boolean;
  /**
   * The lock only makes others wait. Without this flag it also leaves a row behind, by which a transaction above read
   * committed fails if an earlier holder has committed after its snapshot. Set it for a name that is used only once.
   */
  readonly waitOnly?: boolean;
}

interface TransactionScope {
  /** Waits for a lock that is held until the transaction ends. Each warehouse has its own set of names. */
  lock(name: string, options?: LockOptions): Promise<void>;
  /** In an application's transaction, whose commit RED does not see, the action runs when the work has succeeded. */
  onCommit(action: () => void): void;
  /** Actions run in reverse order. In memory this is how a change is undone. */
  onRollback(action: () => void): void;
  /**
   * Runs application code. If that code uses the outer handle and no connection can become free, its call fails at
   * once instead of waiting for ever.
   */
  guard<T>(code: () => T): T;
}

/** A transaction on a database from `inMemory`. */
export interface MemoryTransaction extends TransactionScope {
  readonly kind: 'memory';
  readonly db: MemoryDatabase;
}

/** A database from `inMemory`. */
export interface MemoryDatabase extends Handle {
  readonly kind: 'memory';
  /** Transactions run one at a time. Reads use one too, so they never see half a change. */
  transaction<T>(work: (tx: MemoryTransaction) => Promise<T> | T, options?: TransactionOptions): Promise<T>;
}

/** Anything that runs a query: a handle or a transaction. */
export interface SqlQueries {
  query<Row = TextRow>(statement: Statement): Promise<Row[]>;
}

/**
 * A transaction on Postgres. Operations run in the order of their calls, so writes need not be awaited one by one.
 * After one fails, all later ones and the commit fail with its error. Queries and locks that are called with no
 * `await` between them share one round trip and fail together.
 */
export interface SqlTransaction extends TransactionScope, SqlQueries {
  readonly kind: 'postgres';
  readonly db: SqlDatabase;
  /** Several statements in one round trip, with their values as literals. For DDL, not for a row's values. */
  script(statements: Fragment): Promise<void>;
  /**
   * Call it before DDL on an object that others may be using. From then on a restartable transaction waits only
   * briefly for any lock. If the wait runs out, it starts again.
   */
  limitLockWaits(): void;
  /**
   * Takes the named locks, and exclusive locks on the views and tables, before DDL on those. Transactions that read and
   * take such a lock, in either order, finish first. List a view before what it reads. It calls `limitLockWaits`.
   */
  lockForChange(names: readonly string[], relations: readonly Fragment[]): Promise<void>;
  /**
   * `target` is a table with its column list. Text rows are lines from `encodeFields`, each with its line end. Rows
   * are buffered by table, and sent before the next other operation.
   */
  copyIn(target: Fragment, rows: string | BinaryRows): void;
  /** Gives a query's result in the format of COPY. The query's values are sent as literals. */
  copyOut(query: Fragment, format?: 'text' | 'binary'): Promise<Buffer>;
  /** Like `copyOut` in text, but streams the result to `take`. Each part holds whole lines. */
  copyOutInParts(query: Fragment, take: (part: Buffer) => void): Promise<void>;
  /** Resolves once all operations called so far are done. */
  settle(): Promise<void>;
  /** Backpressure: waits while Postgres is far behind with the rows given to `copyIn`. */
  keepUp(): Promise<void>;
}

/**
 * A database from `connect` or `openEmbedded`. Outside a transaction, `query` runs with the connection's own time zone
 * and date style.
 */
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

/** A query, with hints for the driver. */
export interface Statement extends Fragment {
  /** Gives each row as an array of values, so column names do not matter. */
  readonly asLists?: boolean;
  /** Its rows are not needed, so the driver may leave them out. */
  readonly forEffect?: boolean;
  /** The driver may prepare the statement. Its text must then change whenever the types of its values or columns do. */
  readonly repeated?: boolean;
  /** Outside a transaction too, it runs with the settings of one, such as the search path. That takes no round trip. */
  readonly withSettings?: boolean;
}
