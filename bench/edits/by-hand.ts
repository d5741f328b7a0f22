import type { RunSql } from './clients.js';

export interface Raise {
  readonly id: string;
  readonly salary: string;
  readonly from: string;
}

export const createByHand = (table: string, keys: number): string => `
  create table ${table} (
    id text not null, name text, title text, salary numeric,
    valid_from date not null, valid_to date not null,
    known_from timestamptz not null, known_to timestamptz not null default 'infinity',
    changed_by text
  );
  insert into ${table}
  select 'E' || n, 'Employee ' || n, 'Clerk', 100, '2020-01-01', '9999-12-31', now() from generate_series(1, ${keys}) n;
  create index on ${table} (id, known_to, valid_to);`;

const lockKey = 'select pg_advisory_xact_lock(hashtextextended($1, 0))';
const inPeriod = `id = $1 and known_to = 'infinity' and valid_to > $2::text::date`;
const columns = 'id, name, title, salary, valid_from, valid_to, known_from, changed_by';

type RaiseByHand = (run: RunSql, table: string, raise: Raise) => Promise<void>;

export const waysByHand: Record<string, RaiseByHand> = {
  /** It locks the key, reads the versions in the period, closes them, and inserts each successor. */
  async 'step by step'(run, table, { id, salary, from }) {
    await run(lockKey, [id]);
    const versions = await run(
      `select name, title, salary, valid_from::text, valid_to::text, changed_by, clock_timestamp()::text as now
       from ${table} where ${inPeriod}`,
      [id, from],
    );
    const now = versions[0]?.now as string;
    await run(`update ${table} set known_to = $3::text::timestamptz where ${inPeriod}`, [id, from, now]);
    const insert = `insert into ${table} (${columns}) values ($1, $2, $3, $4, $5::text::date, $6::text::date, $7::text::timestamptz, $8)`;
    for (const {
      name = '',
      title = '',
      salary: old = '',
      valid_from = '',
      valid_to = '',
      changed_by = '',
    } of versions) {
      if (valid_from < from) await run(insert, [id, name, title, old, valid_from, from, now, changed_by]);
      await run(insert, [
        id,
        name,
        title,
        salary,
        valid_from < from ? from : valid_from,
        valid_to,
        now,
        'hr',
      ]);
    }
  },

  /** The lock, and then one statement for all the rest. Both are prepared. */
  async tuned(run, table, { id, salary, from }) {
    await run(lockKey, [id], 'lock');
    await run(
      `with closed as (update ${table} set known_to = statement_timestamp() where ${inPeriod} returning *)
       insert into ${table} (${columns})
       select id, name, title, salary, valid_from, $2::date, known_to, changed_by from closed where valid_from < $2::date
       union all
       select id, name, title, $3::numeric, greatest(valid_from, $2::date), valid_to, known_to, $4 from closed`,
      [id, from, salary, 'hr'],
      table,
    );
  },
};
