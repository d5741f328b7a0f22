import { allowLateAwait } from '../allow-late-await.js';
import type { SqlDatabase, SqlTransaction } from '../database/database.js';
import { hasCoreFunctions } from '../database/installed-versions.js';
import type { Connection } from '../driver/driver.js';
import { announceRelations, closeGate, lockBehindGates, withoutGate } from '../locks/lock-gates.js';
import { markedSharedLock, markLock } from '../locks/lock-marks.js';
import { advisoryLock, type LockWaits, lockKey, waitFor } from '../locks/lock-waits.js';
import { enclosingHolders, type Holder } from '../pool/pool-usage.js';
import { RedError } from '../red-error.js';
import { checkFragment, type Fragment, raw, withLiterals } from '../sql/fragment.js';
import { asHost, type Host } from './host.js';
import type { OutcomeHooks } from './outcome-hooks.js';
import { PendingCopies } from './pending-copies.js';
import type { Pipeline } from './pipeline.js';
import { withoutCopy } from './without-copy.js';

/** `keepUp` waits while more full buffers than this are on their way to Postgres. */
const maxCopiesInFlight = 3;

interface Parts {
  readonly db: SqlDatabase;
  readonly connection: Connection;
  readonly pipeline: Pipeline;
  readonly holder: Holder;
  readonly hooks: OutcomeHooks;
  readonly waits: LockWaits | undefined;
  /** How many savepoints of RED's enclose the work. */
  readonly depth: number;
}

/** Makes the `tx` that work gets. Its caller begins and ends it, and calls `sendCopies` for the rows still buffered. */
export function createTransaction({ db, connection, pipeline, holder, hooks, waits, depth }: Parts): {
  tx: SqlTransaction;
  sendCopies(): void;
} {
  const copy = connection.copy ?? withoutCopy(connection);
  const pending = new PendingCopies();
  const sent: Promise<unknown>[] = [];
  let borrower: Holder | undefined;

  function sendCopies(): Promise<void> | undefined {
    if (borrower && enclosingHolders().includes(borrower)) throw waitsForItself();
    return pending
      .take()
      .map(({ target, format, chunks }) =>
        pipeline.run(() => copy.in(target, format, chunks), [raw(`copy ${target}`)]),
      )
      .at(-1);
  }

  function enqueue<Result>(operation: () => Promise<Result>, statements?: Fragment[]): Promise<Result> {
    sendCopies();
    return pipeline.run(operation, statements);
  }

  function query<Row>(statement: Fragment): Promise<Row[]> {
    checkFragment(statement);
    sendCopies();
    return pipeline.query(statement) as Promise<Row[]>;
  }

  async function lend<T>(part: Holder, use: (lent: Connection) => Promise<T>): Promise<T> {
    sendCopies();
    const outcome = await pipeline.alone(async () => {
      borrower = part;
      const [settled] = await Promise.allSettled([part.guard(() => use(connection))]);
      borrower = undefined;
      for (const key of part.locks) holder.locks.add(key);
      // If the part could not be undone, this fails, and with it the whole transaction.
      if (settled.status === 'rejected') await connection.query([raw('select')]);
      return settled;
    });
    if (outcome.status === 'rejected') throw outcome.reason;
    return outcome.value;
  }

  const tx: SqlTransaction & { readonly [asHost]: Host } = {
    kind: 'postgres',
    db,
    guard: holder.guard,
    ...hooks,
    [asHost]: { identity: pipeline, depth, hooks, lend },
    query,
    script: (statements) => {
      const text = withLiterals(statements);
      return enqueue(() => connection.script(text), [statements]);
    },
    lock: (name, { shared = false, waitOnly = false } = {}) => {
      const key = lockKey(db, name);
      holder.locks.add(key);
      // An embedded database has no other session, so it needs neither the gate, which is slow to plan, nor a mark.
      if (db.engine === 'embedded')
        return allowLateAwait(query(waitFor(withoutGate([key, shared]))).then(() => {}));
      const isMarked = !waitOnly && hasCoreFunctions(db);
      // In somebody else's transaction no wait is limited, so one statement does both.
      if (shared && isMarked && depth > 0)
        return allowLateAwait(query(markedSharedLock(db, key)).then(() => {}));
      const locked = waits?.lock(tx, [key, shared]) ?? query(advisoryLock([key, shared]));
      return allowLateAwait((isMarked ? query(markLock(db, [key, shared])) : locked).then(() => {}));
    },
    async lockForChange(names, relations) {
      const keys = names.map((name) => lockKey(db, name));
      query(announceRelations(relations));
      for (const key of keys) {
        holder.locks.add(key);
        await (waits?.closeGate(tx, key) ?? query(waitFor(closeGate(key))));
      }
      tx.limitLockWaits();
      await tx.script(lockBehindGates(keys, relations));
      // The locks are held by now. This leaves their marks.
      await Promise.all(names.map((name) => tx.lock(name)));
    },
    limitLockWaits: () => waits?.limitAll(tx),
    copyIn: (target, rows) => {
      if (rows !== '' && pending.add(withLiterals(target), rows)) sent.push(sendCopies() as Promise<void>);
    },
    keepUp: async () => {
      await Promise.all(sent.splice(0, sent.length - maxCopiesInFlight));
    },
    copyOut: (select, format = 'text') => {
      const parts: Buffer[] = [];
      const copied = enqueue(() => copy.out(withLiterals(select), format, (part) => parts.push(part)));
      return allowLateAwait(copied.then(() => Buffer.concat(parts)));
    },
    copyOutInParts: (select, take) => enqueue(() => copy.out(withLiterals(select), 'text', take)),
    settle: () => enqueue(async () => {}),
  };
  return { tx, sendCopies };
}

function waitsForItself(): RedError {
  return new RedError(
    'DATABASE_BUSY',
    'This transaction waits for the call that runs this code. Use the transaction that was passed in.',
  );
}
