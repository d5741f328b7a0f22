import type { PendingQuery, ReservedSql, Sql } from 'postgres';
import type { Statement, TextRow } from '../database/database.js';
import { withPlaceholders } from '../sql/fragment.js';
import { readPostgresUrl } from './postgres-url.js';

/** The oid of the type `unknown`. The server infers the real type, and postgres.js does not serialise the value. */
const unknownType = 705;
const noParser = (): null => null;

/** Creates a postgres.js pool that does not print notices. The library is loaded on first use. */
export async function openPool(
  postgresUrl: string,
  settings: { readonly max?: number; readonly prepare?: boolean; readonly unref_sockets?: boolean },
): Promise<Sql> {
  const { default: postgres } = await import('postgres');
  const { url, options } = readPostgresUrl(postgresUrl);
  return postgres(url, { ...options, ...settings, fetch_types: false, onnotice: () => {} });
}

/** A query whose parameters and results stay text, whatever parsers and transforms the pool has. */
export function textQuery(
  connection: ReservedSql,
  statement: Statement,
  prepare: boolean = false,
): PendingQuery<TextRow[]> {
  const parameters = statement.values.map((value) => connection.typed(value, unknownType));
  const query = connection
    .unsafe<TextRow[]>(withPlaceholders(statement), parameters, { simple: false, prepare })
    .parsers(noParser)
    .transform(false);
  if (statement.asLists) query.values();
  return query;
}
