import type { Statement } from '../database/database.js';
import type { Connection } from '../driver/driver.js';
import { isSavepointCommand } from '../driver/one-statement.js';
import { RedError } from '../red-error.js';
import { raw } from '../sql/fragment.js';

// An application may end its transaction while a call is under way, as after a `Promise.all` that has failed. So the
// work keeps a cursor open. A commit runs the query of such a cursor, which fails, so half a change is never committed.
// And each later statement names the cursor first, so that none runs outside the transaction, or in the next one.

const cursor = 'red_call';
const complaint = 'a call of RED is under way: await it before the commit';
const check = `move 0 in ${cursor}`;
const asStatement = (text: string): Statement => ({ ...raw(text), asLists: true, repeated: true });

export const openWatch: Statement = asStatement(
  `declare ${cursor} cursor with hold for select pg_catalog.concat('${complaint}')::integer`,
);
export const closeWatch: Statement = asStatement(`close ${cursor}`);
const checkWatch = asStatement(check);

/** Postgres's code for a savepoint outside a transaction, and those of postgres.js for a transaction that is over. */
const noTransaction = ['25P01', 'UNSAFE_TRANSACTION', 'TRANSACTION_ROLLED_BACK'];

export function notInTransaction(): RedError {
  return new RedError(
    'TRANSACTION_ENDED',
    'The client that was given to within() is not in a transaction: that has ended, or has not begun. This call ' +
      'has changed nothing. Begin the transaction first, and await every call before it ends.',
  );
}

function showsEnd(error: unknown): boolean {
  const { code = '', message = '' } = error as { code?: string; message?: string };
  return (
    noTransaction.includes(code) ||
    // Kysely's own errors have no code.
    (code === '' && message.startsWith('Transaction is already ')) ||
    (code === '34000' && message.includes(cursor)) ||
    (code === '22P02' && message.includes(complaint))
  );
}

/** Checks before each operation that the cursor is open. The first batch must have `openWatch`. */
export function watchHost(connection: Connection, isStillLent: () => boolean, onEnd: () => void): Connection {
  const { copy, sendAlone } = connection;
  let isOpen = false;

  async function watched<T>(operation: () => Promise<T>): Promise<T> {
    try {
      if (isStillLent()) return await operation();
    } catch (error) {
      if (!showsEnd(error)) throw error;
    }
    onEnd();
    throw notInTransaction();
  }

  return {
    ...connection,
    query: (statements) =>
      watched(async () => {
        if (isOpen) return (await connection.query([checkWatch, ...statements])).slice(1);
        const results = await connection.query(statements);
        isOpen = true;
        return results;
      }),
    script: (text) => watched(() => connection.script(isSavepointCommand(text) ? text : `${check}; ${text}`)),
    sendAlone: sendAlone && ((statement) => watched(() => sendAlone(statement))),
    copy: copy && {
      in: (target, format, chunks) => watched(() => copy.in(target, format, chunks, `${check}; `)),
      out: (...select) => watched(() => copy.out(...select)),
    },
  };
}
