import { type Fragment, identifier, type SqlQueries, type SqlValue, sql } from '@red/core';
import { isoInstant, join } from '@red/core/internal';

/** How a property is stored. The last two are `timestamptz` columns, read as milliseconds or as ISO text. */
type Encoding = 'plain' | 'json' | 'milliseconds' | 'instant';

interface RecordTable<Item> {
  select(clauses: Fragment): Promise<Item[]>;
  insert(item: Item): Promise<void>;
  /** Replaces the row with the same values in these columns, if there is one. */
  upsert(item: Item, key: readonly (keyof Item & string)[]): Promise<void>;
}

/** A property's name in snake case. Only a job's lease has a column of another name. */
const column = (property: string): Fragment =>
  identifier(property === 'lease' ? 'claim' : property.replace(/[A-Z]/g, '_$&').toLowerCase());

/** A table with one column for each property of its items. An unset property is NULL. */
export function recordTable<Item>(
  queries: SqlQueries,
  table: Fragment,
  properties: Record<keyof Item, Encoding>,
): RecordTable<Item> {
  const all = Object.entries<Encoding>(properties);

  function stored(value: unknown, encoding: Encoding): SqlValue {
    if (value === undefined) return null;
    if (encoding === 'json') return JSON.stringify(value);
    return encoding === 'milliseconds' ? new Date(value as number).toISOString() : (value as SqlValue);
  }

  function selected(name: string, encoding: Encoding): Fragment {
    if (encoding === 'milliseconds') return sql`(extract(epoch from ${column(name)}) * 1000)::bigint`;
    return encoding === 'instant' ? isoInstant(column(name)) : column(name);
  }

  const insertion = (item: Item): Fragment => sql`
    insert into ${table} (${join(all.map(([name]) => column(name)))})
    values (${join(all.map(([name, encoding]) => stored(item[name as keyof Item], encoding)))})`;

  return {
    async select(clauses) {
      const pairs = all.map(([name, encoding]) => sql`${name}::text, ${selected(name, encoding)}`);
      const rows = await queries.query<{ item: string }>(
        sql`select json_strip_nulls(json_build_object(${join(pairs)})) as item from ${table} ${clauses}`,
      );
      return rows.map(({ item }) => JSON.parse(item));
    },
    async insert(item) {
      await queries.query(insertion(item));
    },
    async upsert(item, key) {
      const others = all.filter(([name]) => !key.includes(name as never)).map(([name]) => column(name));
      await queries.query(sql`${insertion(item)}
    on conflict (${join(key.map(column))}) do update
    set ${join(others.map((name) => sql`${name} = excluded.${name}`))}`);
    },
  };
}
