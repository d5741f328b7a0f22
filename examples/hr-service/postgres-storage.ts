import { stampUser } from '@red/audit';
import { connect, type KyselyViews, within } from '@red/core';
import { actAs } from '@red/security-views';
import { Kysely, PostgresDialect, type Transaction } from 'kysely';
import type pg from 'pg';
import type { Employee } from './employee.js';
import { type Account, readerOf, type Storage, type Work } from './storage.js';

type Tables = KyselyViews<Employee> & {
  account: Account;
  approval: { tenant: string; id: string; run: number; account: string | null };
  erasure_request: { account: string };
};

/** Kysely and RED share the pool, and each request's transaction. The pool's role owns nothing. */
export async function onPostgres(pool: pg.Pool): Promise<Storage> {
  const kysely = new Kysely<Tables>({ dialect: new PostgresDialect({ pool }) });
  const db = await connect(pool, { automaticChanges: false });

  function workOf(trx: Transaction<Tables>, user: Account): Work {
    const red = within(db, trx);
    return {
      red,
      async useApproval(id, run) {
        const { numInsertedOrUpdatedRows } = await trx
          .insertInto('approval')
          .values({ tenant: user.tenant, id, run, account: user.id })
          .onConflict((conflict) => conflict.doNothing())
          .executeTakeFirstOrThrow();
        return numInsertedOrUpdatedRows === 1n;
      },
      async list({ title, after, size }) {
        // The query needs no condition on the tenant: the view has only what this user may see.
        await actAs(red, readerOf(user));
        let query = trx.selectFrom('psv.employee').select(['id', 'name', 'title', 'salary']);
        if (title !== undefined) query = query.where('title', '=', title);
        if (after !== undefined) query = query.where('id', '>', after);
        return query.orderBy('id').limit(size).execute();
      },
      async deleteAccount() {
        await trx
          .insertInto('erasure_request')
          .values({ account: user.id })
          .onConflict((conflict) => conflict.doNothing())
          .execute();
      },
    };
  }

  return {
    db,
    trackedTables: ['public.approval'],
    async addAccount(account) {
      await kysely.insertInto('account').values(account).execute();
    },
    account: (id) =>
      kysely
        .selectFrom('account')
        .select(['id', 'tenant', 'role', 'email'])
        .where('id', '=', id)
        .where('id', 'not in', kysely.selectFrom('erasure_request').select('account'))
        .executeTakeFirst(),
    async accountsOf(tenant) {
      const accounts = await kysely.selectFrom('account').select('id').where('tenant', '=', tenant).execute();
      return accounts.map(({ id }) => id);
    },
    transaction: (user, work) =>
      kysely.transaction().execute(async (trx) => {
        const started = workOf(trx, user);
        await stampUser(started.red, user.id);
        return work(started);
      }),
  };
}
