import { type Fragment, identifier, type SqlQueries, type SqlValue, sql } from '@red/core';
import { isoInstant, join } from '@red/core/internal';

/** How a property is kept: as it is, as JSON, or as a `timestamptz` that is milliseconds or ISO text outside. */
type Keeping = 'plain' | 'json' | 'milliseconds' | 'instant';

export interface RecordTable<Item> {
  select(clauses: Fragment): Promise<Item[]>;
  insert(item: Item): Promise<void>;
  /** Replaces the row with the same values in these columns, if there is one. */
  upsert(item: Item, key: readonly (keyof Item & string)[]): Promise<void>;
}

const column = (property: string): Fragment =>
  identifier(property.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`));

/** A table with one column for each property of its items. An unset property is NULL. */
export function recordTable<Item>(
  queries: SqlQueries,
  table: Fragment,
  properties: Record<keyof Item, Keeping>,
): RecordTable<Item> {
  const all = Object.entries<Keeping>(properties);

  function stored(value: unknown, keeping: Keeping): SqlValue {
    if (value === undefined) return null;
    if (keeping === 'json') return JSON.stringify(value);
    return keeping === 'milliseconds' ? new Date(value as number).toISOString() : (value as SqlValue);
  }

  function shown(name: string, keeping: Keeping): Fragment {
    if (keeping === 'milliseconds') return sql`(extract(epoch from ${column(name)}) * 1000)::bigint`;
    return keeping === 'instant' ? isoInstant(column(name)) : column(name);
  }

  const insertion = (item: Item): Fragment => sql`
    insert into ${table} (${join(all.map(([name]) => column(name)))})
    values (${join(all.map(([name, keeping]) => stored(item[name as keyof Item], keeping)))})`;

  return {
    async select(clauses) {
      const pairs = all.map(([name, keeping]) => sql`${name}::text, ${shown(name, keeping)}`);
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
