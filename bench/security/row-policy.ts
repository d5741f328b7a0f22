import type postgres from 'postgres';

/**
 * The usual alternative: a copy of the history with the same indexes, under a row-level-security policy that looks
 * into an entitlement table, and with PSB's views on top. It hides no column.
 */
export async function installRowPolicy(admin: postgres.Sql, role: string): Promise<void> {
  await admin.unsafe(`
    create schema rls;
    create table rls.history (like psa.customer including all);
    insert into rls.history select * from psa.customer;
    create table rls.entitlement (role name, region text, primary key (role, region));
    insert into rls.entitlement values ('${role}', 'North');
    alter table rls.history enable row level security;
    create policy by_region on rls.history for select
      using (region in (select region from rls.entitlement where role = current_user))`);
  for (const view of ['customer', 'customer_ta']) {
    const [found] = await admin`select pg_get_viewdef(${`psb.${view}`}::text::regclass) as query`;
    const query = found?.query.replace('psa.customer', 'rls.history');
    await admin.unsafe(`create view rls.${view} with (security_invoker) as ${query}`);
  }
  await admin.unsafe(
    `grant usage on schema rls to ${role}; grant select on all tables in schema rls to ${role}`,
  );
}
