import { type SqlTransaction, sql } from '@red/core';
import { raw } from '@red/core/internal';

const writingTriggers = ['red_write', 'red_insert', 'red_update', 'red_delete', 'zz_red_stamp'];

/**
 * Changes tracked tables, given by their labels, and writes no copy into their history. The switch for that is to disable
 * the triggers within the transaction, which only the tables' owner can do. Writers wait meanwhile.
 */
export async function withoutTriggers<Result>(
  tx: SqlTransaction,
  labels: readonly string[],
  work: () => Promise<Result>,
): Promise<Result> {
  tx.limitLockWaits();
  tx.script(sql`lock table ${raw(labels.join(', '))} in exclusive mode`);
  const triggers = await tx.query<{ relation: string; name: string }>(sql`
    select tgrelid::regclass as relation, tgname as name from pg_trigger
    where tgrelid = any(${labels}::regclass[]) and tgname = any(${writingTriggers}::name[]) and tgenabled = 'O'`);
  const switchTriggers = (state: 'enable' | 'disable'): void => {
    for (const { relation, name } of triggers)
      tx.script(raw(`alter table ${relation} ${state} trigger ${name}`));
  };
  switchTriggers('disable');
  const result = await work();
  switchTriggers('enable');
  return result;
}
