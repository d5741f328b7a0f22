import { type SqlTransaction, sql } from '@red/core';
import { raw } from '@red/core/internal';

const writingTriggers = ['red_write', 'red_insert', 'red_update', 'red_delete', 'zz_red_stamp'];

/**
 * Runs work that changes tracked tables without recording it in their history. It disables RED's triggers within the
 * transaction, which only the tables' owner can do. Writers wait meanwhile.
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

/**
 * Runs writes that fire the application's own triggers. Those may name tables without a schema, so they get the
 * default search path. Deferred triggers and constraints run before it is reset.
 */
export async function withApplicationTriggers<Result>(
  tx: SqlTransaction,
  work: () => Promise<Result>,
): Promise<Result> {
  tx.script(sql`set local search_path to default`);
  const result = await work();
  await tx.script(sql`set constraints all immediate; set local search_path = pg_catalog, pg_temp`);
  return result;
}
