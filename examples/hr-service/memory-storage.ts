import { stampUser } from '@red/audit';
import { apply } from '@red/automation';
import { inMemory, transact, within } from '@red/core';
import { readAs } from '@red/security-views';
import { employee, warehouseOf } from './employee.js';
import { type Account, readerOf, type Storage } from './storage.js';

/** For tests and demonstrations. It needs no server, and so has no SQL and no tracked tables. */
export async function inProcess(): Promise<Storage> {
  const db = inMemory();
  await apply(db, warehouseOf(employee));
  const accounts = new Map<string, Account>();
  const approvals = new Set<string>();
  return {
    db,
    trackedTables: [],
    addAccount: async (account) => void accounts.set(account.id, account),
    account: async (id) => accounts.get(id),
    accountsOf: async (tenant) =>
      [...accounts.values()].flatMap((each) => (each.tenant === tenant ? each.id : [])),
    transaction: (user, work) =>
      transact(db, async (tx) => {
        const red = within(db, tx);
        await stampUser(red, user.id);
        return work({
          red,
          async useApproval(id) {
            const approval = JSON.stringify([user.tenant, id]);
            if (approvals.has(approval)) return false;
            approvals.add(approval);
            tx.onRollback(() => approvals.delete(approval));
            return true;
          },
          list: ({ title, after, size }) =>
            readAs(red, readerOf(user), employee, {
              columns: ['id', 'name', 'title', 'salary'],
              where: {
                ...(title !== undefined && { title }),
                ...(after !== undefined && { id: { gt: after } }),
              },
              orderBy: 'id',
              limit: size,
            }),
          deleteAccount: async () => void accounts.delete(user.id),
        });
      }),
  };
}
