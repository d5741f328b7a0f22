import { type Fragment, identifier, type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import { createAsOwner, join, raw, withLiterals } from '@red/core/internal';
import type { View } from '../ddl/view.js';
import { admitReaders } from './admit-readers.js';
import { rightsOf } from './reader-rights.js';
import { createRightsFunction } from './rights-function.js';
import { createRowsFunctions, rowsFunction } from './rows-functions.js';
import { columnTypes, selectUnder, viewSelect } from './secured-select.js';
import type { SecuredSource } from './secured-source.js';

/** A row of `adm.secured_query`: what `secured_rows` runs for a view, and for a lookup in it. */
interface StoredQuery {
  readonly schema_name: string;
  readonly view_name: string;
  readonly columns: readonly string[];
  /** For the reader $1, the two parameters of `rows_query`: their rights, and a stamp. It gives no row if they see none. */
  readonly parameters_query: string;
  readonly rows_query: string;
  readonly reads_shards: boolean;
  readonly hides_errors: boolean;
}

export interface SecuredView extends View {
  readonly query: StoredQuery | undefined;
}

export interface SecuredViewOptions {
  /**
   * `'view'`: the view has the SQL, and a lookup reads the view. `'view and lookup'`: a lookup runs a stored query.
   * `'function'`: the view runs that too, because its plan would tell of hidden rows, or a reader could not run it.
   */
  readonly runsIn: 'view' | 'view and lookup' | 'function';
  /** A query for the `$2` of the source. */
  readonly stamp?: Fragment | undefined;
  /**
   * Set where somebody's own SQL meets protected values in the stored query, whose errors then lose their text.
   * It is a condition that is evaluated first, and fails if that SQL must not run in the reader's session.
   */
  readonly guard?: Fragment | undefined;
}

export function securedView(
  db: SqlDatabase,
  layer: 'psv' | 'apv',
  name: string,
  source: SecuredSource,
  { runsIn, stamp, guard }: SecuredViewOptions,
): SecuredView {
  const columns = columnTypes(source);
  const rights = rightsOf(db, source, raw('array[$1]'));
  const query = (): StoredQuery => ({
    schema_name: db.schema(layer),
    view_name: name,
    columns: columns.map((column) => column.name),
    parameters_query: withLiterals(
      sql`select *, (${stamp ?? raw('null')})::timestamptz from ${rights} where ${guard ?? raw('true')}`,
    ),
    rows_query: withLiterals(selectUnder(db, source, raw('$1'))),
    reads_shards: source.readsShards,
    hides_errors: guard !== undefined,
  });
  const view = { name: db.name(layer, name), barrier: true, query: runsIn === 'view' ? undefined : query() };
  if (runsIn !== 'function') return { ...view, ...viewSelect(db, source) };

  const declarations = columns.map((column) => sql`${identifier(column.name)} ${raw(column.sqlType)}`);
  return {
    ...view,
    columns: columns.map((column) => ({ ...column, expression: identifier('seen', column.name) })),
    from: sql`\nfrom ${rowsFunction(db)}(${db.schema(layer)}, ${name}, current_user, null) seen (${join(declarations)})`,
  };
}

/**
 * Call it once a relation's secured views are installed. The stored search path is the one under which they were made,
 * and so has PostGIS where they need it. A query that has not changed keeps its row, and so stays valid in old snapshots.
 */
export async function publishSecuredViews(
  tx: SqlTransaction,
  relation: string,
  views: readonly SecuredView[],
): Promise<void> {
  const table = tx.db.name('adm', 'secured_query');
  const rows = JSON.stringify(views.flatMap(({ query }) => (query ? { relation, ...query } : [])));
  const wanted = sql`
    select wanted.* from jsonb_array_elements(${rows}::jsonb) query,
      jsonb_populate_record(null::${table}, query || jsonb_build_object('search_path', current_setting('search_path'))) wanted`;
  tx.query(
    sql`delete from ${table} stored where relation = ${relation} and row(stored.*) not in (${wanted})`,
  );
  tx.query(sql`insert into ${table} ${wanted} on conflict do nothing`);
  await replanLookups(tx);
  await admitReaders(
    tx,
    views.map(({ name }) => name),
  );
}

/**
 * A prepared `lookup` holds the row type of its view, and Postgres does not prepare it again when the view is made anew.
 * It does when the function is touched, as by this grant, which changes nothing.
 */
async function replanLookups(tx: SqlTransaction): Promise<void> {
  const lookup = tx.db.name('psv', 'lookup');
  const owners = await tx.query<{ owner: string }>(
    sql`select proowner::regrole as owner from pg_proc where oid = ${withLiterals(lookup)}::regproc`,
  );
  for (const { owner } of owners) await tx.script(sql`grant execute on function ${lookup} to ${raw(owner)}`);
}

/** Creates or replaces the functions that all secured views share. */
export function installSecuredFunctions(tx: SqlTransaction): Promise<void> {
  return createAsOwner(tx, 'all', async () => {
    for (const statement of [createRightsFunction(tx.db), ...createRowsFunctions(tx.db)])
      await tx.script(statement);
  });
}
