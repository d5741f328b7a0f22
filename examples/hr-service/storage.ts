import { connect, type Database, inMemory, transact, within } from '@red/core';
import { applyTable } from '@red/historisation';
import { Kysely, PostgresDialect } from 'kysely';
import type pg from 'pg';
import { employee } from './employee.js';

/** One request's transaction: RED's handle, and the application's own data beside it. */
interface Work {
  readonly red: Database;
  /** Books a change of pay under the number of its approval. False if that approval has been used before. */
  useApproval(approval: string, run: number): Promise<boolean>;
}

export interface Storage {
  readonly db: Database;
  transaction<T>(work: (work: Work) => Promise<T>): Promise<T>;
}

interface Tables {
  approval: { id: string; run: number };
}

/** Kysely and RED share the pool, and each request's transaction. */
export async function onPostgres(pool: pg.Pool): Promise<Storage> {
  const kysely = new Kysely<Tables>({ dialect: new PostgresDialect({ pool }) });
  await kysely.schema
    .createTable('approval')
    .ifNotExists()
    .addColumn('id', 'text', (column) => column.primaryKey())
    .addColumn('run', 'integer', (column) => column.notNull())
    .execute();
  const db = await connect(pool);
  await applyTable(db, employee);

  return {
    db,
    transaction: (work) =>
      kysely.transaction().execute((trx) =>
        work({
          red: within(db, trx),
          async useApproval(id, run) {
            const insert = trx.insertInto('approval').values({ id, run });
            const { numInsertedOrUpdatedRows } = await insert
              .onConflict((conflict) => conflict.doNothing())
              .executeTakeFirstOrThrow();
            return numInsertedOrUpdatedRows === 1n;
          },
        }),
      ),
  };
}

/** For tests and demonstrations. It needs no server. */
export function inProcess(): Storage {
  const db = inMemory();
  const approvals = new Set<string>();
  return {
    db,
    transaction: (work) =>
      transact(db, (tx) =>
        work({
          red: within(db, tx),
          async useApproval(id) {
            if (approvals.has(id)) return false;
            approvals.add(id);
            tx.onRollback(() => approvals.delete(id));
            return true;
          },
        }),
      ),
  };
}
