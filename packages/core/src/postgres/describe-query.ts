import type { TextRow } from '../database/database.js';
import { type Fragment, raw, sql } from '../sql/fragment.js';

export interface QueryColumn {
  readonly name: string;
  /** For a domain, its base type. */
  readonly sqlType: string;
  /** `c0`, `c1` and so on: a name that is safe in SQL and never repeated. */
  readonly alias: string;
}

/** Finds the columns of a SELECT without reading its rows. The query must have no LIMIT of its own. */
export async function describeQuery(
  runner: { query(statement: Fragment): Promise<TextRow[]> },
  query: Fragment,
): Promise<QueryColumn[]> {
  const blank = sql`(select nothing.* from (select) as one left join (${query} limit 0) as nothing on true)`;
  const names = await runner.query(
    sql`select json_object_keys(to_json(blank.*)) as name from ${blank} as blank`,
  );
  const aliases = names.map((_, index) => `c${index}`);
  // `coalesce` with an untyped NULL turns a domain into its base type.
  const typeNames = aliases.map((alias) => `pg_typeof(coalesce(${alias}, null))::text as ${alias}`);
  const [types = {}] = await runner.query(
    sql`select ${raw(typeNames.join(', '))} from ${blank} as source (${raw(aliases.join(', '))})`,
  );
  return aliases.map((alias, index) => ({
    name: names[index]?.name as string,
    sqlType: types[alias] as string,
    alias,
  }));
}
