/** The table that is mirrored. */
export const orderColumns =
  'id int primary key, customer int not null, state text not null, total numeric not null, note text, updated_at timestamptz not null';

export const fillOrders = (table: string, rows: number): string => `
  insert into ${table}
  select n, n % 50000, 'new', (n % 9000) / 100.0, md5(n::text), now() from generate_series(1, ${rows}) as n`;

/** Each changes a random row. */
export const randomUpdate = (table: string, rows: number): string => `
  update ${table} set state = (array['paid', 'packed', 'shipped'])[1 + floor(random() * 3)], total = total + 1, updated_at = now()
  where id = (select 1 + floor(random() * ${rows})::int)`;

/** In transactions of five. */
export const scatteredUpdates = (rows: number, updates: number): string => `
  do $$ begin
    for n in 1..${updates} loop
      ${randomUpdate('orders', rows)};
      if n % 5 = 0 then commit; end if;
    end loop;
  end $$`;

/** History on one time axis, as people write it for a subscriber. */
export const historyTrigger = `
  create table history as select *, now() as valid_from, null::timestamptz as valid_to from orders;
  create index on history (id, valid_to);
  create function keep_history() returns trigger language plpgsql as $$ begin
    if tg_op <> 'INSERT' then update public.history set valid_to = now() where id = old.id and valid_to is null; end if;
    if tg_op <> 'DELETE' then insert into public.history select new.*, now(), null; end if;
    return null;
  end $$;
  create trigger keep_history after insert or update or delete on orders for each row execute function keep_history();
  alter table orders enable always trigger keep_history`;
