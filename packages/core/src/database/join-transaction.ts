import type { Database, SqlTransaction, Statement, Transaction, TransactionOptions } from './database.js';
import { createSlots, type Slots } from './slots.js';

/** A registered symbol, because an application may have loaded both builds of this package. */
const joined = Symbol.for('@red/core/joined');

interface Joined {
  readonly outer: Database;
  readonly isHosted: boolean;
}

const joinOf = (db: Database): Joined | undefined => Reflect.get(db, joined);

/** True for a handle whose transactions are parts of another one. What it reads may still be rolled back. */
export function isJoined(db: Database): boolean {
  return joined in db;
}

/** True for a handle from `within`. Between two of its calls, the host may roll back to a savepoint of its own. */
export function isHosted(db: Database): boolean {
  return joinOf(db)?.isHosted ?? false;
}

/** The handle that a joined one was made from, which sees only what is committed. Any other handle is its own. */
export function outerHandle<Db extends Database>(db: Db): Db {
  return (joinOf(db)?.outer ?? db) as Db;
}

/** Runs work as a part of the joined transaction. `db` is the handle that the work finds as `tx.db`. */
export type RunPart = <T>(
  db: Database,
  work: (tx: Transaction) => Promise<T> | T,
  options: TransactionOptions,
) => Promise<T>;

/**
 * A handle whose transactions are all part of `tx`, so that several functions which take a database commit together.
 * It is for RED's own work that stands or falls as a whole. Make one call at a time. After a failure, let `tx` roll back.
 */
export function joinTransaction(tx: Transaction): Database {
  const run: RunPart = async (_db, work) => {
    const result = await work(inner);
    if (tx.kind === 'postgres') await tx.settle();
    return result;
  };
  const db = joinedHandle(tx.db, run, false);
  const inner = { ...tx, db } as Transaction;
  return db;
}

/** A handle like `base` that gives its transactions to `run`. If `isHosted`, its own slots last for one of those. */
export function joinedHandle(base: Database, run: RunPart, isHosted: boolean): Database {
  const outer = outerHandle(base);
  // In memory the slots hold the data itself, so all of them are shared.
  const slotsOver =
    (own: Slots): Slots =>
    (name, create, options) =>
      outer.kind === 'memory' || options?.shared ? outer.slot(name, create, options) : own(name, create);
  const transaction = <T>(work: (tx: Transaction) => Promise<T> | T, options: TransactionOptions = {}) =>
    run(isHosted ? { ...db, slot: slotsOver(createSlots()) } : db, work, options);
  async function query(statement: Statement, { signal }: TransactionOptions = {}): Promise<unknown> {
    // The work does not await the rows, so that the part ends in the same round trip.
    const send = (tx: Transaction) => ({ rows: (tx as SqlTransaction).query(statement) });
    const keepSettings = !statement?.withSettings;
    return (await transaction(send, { signal, keepSettings, writesLast: true })).rows;
  }
  const db = {
    ...outer,
    [joined]: { outer, isHosted },
    slot: slotsOver(isHosted ? (_name, create) => create() : createSlots()),
    transaction,
    close: async () => {},
    ...(outer.kind === 'postgres' && { query }),
  } as unknown as Database;
  return db;
}
