import { longText } from './source.js';

/** Triggers keep a log of the source, in a schema that is not mirrored. */
export const workloadTables = `
  create schema truth;
  create table truth.log (id bigserial primary key, name text, key int, state jsonb, tx xid default pg_current_xact_id()::xid);
  create function truth.keep() returns trigger language plpgsql as $$ begin
    if tg_op <> 'INSERT' then insert into truth.log (name, key) values (tg_argv[0], old.id); end if;
    if tg_op <> 'DELETE' then insert into truth.log (name, key, state) values (tg_argv[0], new.id, to_jsonb(new)); end if;
    return null;
  end $$;
  create function truth.empty() returns trigger language plpgsql as $$ begin
    insert into truth.log (name, key) select distinct name, key from truth.log where name = tg_argv[0];
    return null;
  end $$;
  create table accounts (id int primary key, balance int not null, body text);
  create table items (id int primary key, balance int not null, body text) partition by hash (id);
  create table items0 partition of items for values with (modulus 2, remainder 0);
  create table items1 partition of items for values with (modulus 2, remainder 1);
  create table queue (id int primary key, balance int not null, body text);
  create trigger empty after truncate on queue execute function truth.empty('queue');
  ${['accounts', 'items', 'queue'].map((name) => `create trigger keep after insert or update or delete on ${name} for each row execute function truth.keep('${name}');`).join('')}
  insert into accounts select n, 0, ${longText('a')} from generate_series(1, 8) as n;
  insert into items select n, 0, 'short' from generate_series(1, 8) as n`;

/** A column keeps the part of its name before `_` through all its renames. */
export const lasting = (name) => name.split('_')[0];

/** Makes random transactions. `random(n)` gives a whole number below n. */
export function workload(random) {
  const pick = (list) => list[random(list.length)];
  const extra = { accounts: [], items: [], queue: [] };
  /** A name that comes and goes between two looks of the mirror is a guess, so each column changes once in a round. */
  const changed = new Set();
  let count = 0;

  /** The balances of accounts and items always add up to zero. */
  const transfer = () => {
    const amount = 1 + random(50);
    const row = (table) => `(select id from ${table} order by id offset ${random(8)} limit 1)`;
    return `with paid as (update accounts set balance = balance - ${amount} where id = ${row('accounts')} returning 1),
      got as (update items set balance = balance + ${amount} where id = ${row('items')} returning 1)
      select 1 / ((select count(*) from paid) * (select count(*) from got))`;
  };

  function statement() {
    const [table, id] = [pick(Object.keys(extra)), 1 + random(12)];
    const column = pick(extra[table]);
    return pick([
      transfer,
      transfer,
      () =>
        `insert into queue (id, balance, body) values (${id}, ${count++}, ${pick(["'x'", 'null', longText(count)])}) on conflict do nothing`,
      () => `update queue set balance = ${count++} where id % 3 = ${random(3)}`,
      () => `delete from queue where id = ${id}`,
      () => `update ${table} set id = ${1 + random(12)} where id = ${id}`,
      () => `update ${table} set body = ${pick([`'b${count++}'`, longText(count++)])} where id <= ${id}`,
      () => (column ? `update ${table} set ${column} = ${count++} where id = ${id}` : transfer()),
    ])();
  }

  function schemaChange() {
    const table = pick(Object.keys(extra));
    const untouched = extra[table].filter((column) => !changed.has(lasting(column)));
    const [column, name] = [pick(untouched), `c${count++}`];
    changed.add(name).add(lasting(column ?? name));
    if (!column || random(4) === 0) return `alter table ${table} add ${name} int`;
    return pick([
      `alter table ${table} rename ${column} to ${lasting(column)}_${count}`,
      `alter table ${table} alter ${column} type ${pick(['bigint', 'numeric'])}`,
      `alter table ${table} drop ${column}`,
      'truncate queue',
    ]);
  }

  return {
    transaction(withSchemaChange) {
      const statements = Array.from({ length: 1 + random(4) }, statement);
      if (withSchemaChange) statements.splice(random(statements.length + 1), 0, schemaChange());
      else if (random(60) === 0) statements.splice(random(statements.length + 1), 0, 'truncate queue');
      return statements.join(';');
    },
    nextRound: () => changed.clear(),
    async readColumns(source) {
      const columns = await source.run(`
        select table_name, column_name from information_schema.columns
        where table_schema = 'public' and column_name ~ '^c\\d' order by ordinal_position`);
      for (const table of Object.keys(extra))
        extra[table] = columns
          .filter(({ table_name }) => table_name === table)
          .map(({ column_name }) => column_name);
    },
  };
}
