import { type Fragment, identifier, type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import { createAsOwner, findPostgis, join, raw, withLiterals } from '@red/core/internal';
import { viewPlacement } from '../ddl/citus-views.js';
import type { View } from '../ddl/view.js';
import { installArgumentChecks } from '../table-views/argument-checks.js';
import { declaredColumns } from '../table-views/view-columns.js';
import { createApplicationFunctions } from './acting-reader.js';
import { admitReaders } from './admit-readers.js';
import { narrowedBy } from './narrowing.js';
import { asArgument, rightsOf } from './reader-rights.js';
import { createRightsFunction } from './rights-function.js';
import { createRowsFunctions, rowsFunction } from './rows-functions.js';
import { givenRights, selectWithRights, viewFrom } from './secured-select.js';
import type { SecuredSource } from './secured-source.js';
import { dropViewFunctions, type ViewFunction, viewFunction } from './view-function.js';

export interface SecuredView extends View {
  /** Its row of `adm.secured_query`, if it has one: what `secured_rows` runs for the view, and for a lookup in it. */
  readonly query?: object | undefined;
  readonly function?: ViewFunction | undefined;
}

interface SecuredViewOptions {
  /**
   * - `'view'`: the view contains the query, and `lookup` reads the view.
   * - `'view and lookup'`: the view contains the query, and `lookup` runs a stored query, which can use indexes.
   * - `'function'`: both run the stored query, because its plan would leak hidden rows or a reader could not run it.
   */
  readonly runsIn: 'view' | 'view and lookup' | 'function';
  /** The ids of the filters that have an index. A view that could use one gets its rows from a function of its own. */
  readonly indexed: readonly string[];
  /** A query for the technical time to read at, which the source uses as `$2`. */
  readonly stamp?: Fragment | undefined;
  /** A query for the highest `bsk`. Shards are then read in ranges of keys. */
  readonly lastKey?: Fragment | undefined;
  /**
   * Set if a user's SQL reads protected values in the stored query. Errors of that query then lose their text. The
   * guard is evaluated first, and raises an error if that SQL must not run in the reader's session.
   */
  readonly guard?: Fragment | undefined;
}

export function securedView(
  db: SqlDatabase,
  layer: 'psv' | 'apv',
  name: string,
  source: SecuredSource,
  { runsIn, indexed, stamp, lastKey, guard }: SecuredViewOptions,
): SecuredView {
  const technical = source.technical.map((each) => ({ ...each, expression: identifier('seen', each.name) }));
  const columns = [...technical, ...declaredColumns(source.columns, 'seen')];
  const rights = rightsOf(db, source, { role: raw('$1::name') });
  const query = (): object => ({
    schema_name: db.schema(layer),
    view_name: name,
    columns: columns.map((column) => column.name),
    // The two parameters of `rows_query` for the reader $1: their rights and a stamp. Then the last key. No row if they have no grant.
    parameters_query: withLiterals(
      sql`select *, (${stamp ?? raw('null')})::timestamptz, (${lastKey ?? raw('null')})::bigint from ${rights} rights where ${guard ?? raw('true')}`,
    ),
    rows_query: withLiterals(
      sql`${selectWithRights(db, source, raw('$1'))} and ${narrowedBy(givenRights, source.filters)}`,
    ),
    reads_shards: source.readsShards,
    hides_errors: guard !== undefined,
  });
  const declarations = columns.map((column) => sql`${identifier(column.name)} ${raw(column.sqlType)}`);
  const byIndex = source.filters.filter(({ id }) => indexed.includes(id));
  const canUseIndex = byIndex.length > 0 && runsIn !== 'view' && !source.readsShards && !guard;
  const own = canUseIndex ? viewFunction(db, name, source, byIndex) : undefined;
  const call = own
    ? sql`${own.name}(${asArgument(raw('current_user'))})`
    : sql`${rowsFunction(db)}(${db.schema(layer)}, ${name}, current_user, null)`;
  return {
    name: db.name(layer, name),
    description: source.description,
    barrier: true,
    columns,
    from:
      own || runsIn === 'function' ? sql`\nfrom ${call} seen (${join(declarations)})` : viewFrom(db, source),
    function: own,
    query: runsIn === 'view' ? undefined : query(),
  };
}

/** Creates or replaces the functions that these views have of their own. Call it before the views are installed. */
export async function installViewFunctions(tx: SqlTransaction, views: readonly SecuredView[]): Promise<void> {
  if (!views.some((view) => view.function)) return;
  if (views.some(({ columns }) => columns.some(({ sqlType }) => sqlType === 'geometry')))
    await findPostgis(tx);
  const placed = await viewPlacement(tx);
  const statements = views.flatMap((view) => (view.function ? placed(view.name, view.function.create) : []));
  await createAsOwner(tx, 'all', () => tx.script(join(statements, ';\n')));
}

/**
 * Stores the queries of a relation's secured views and admits their readers. Call it after the views are installed: it
 * stores the current search path, which has PostGIS if they need it. An unchanged query keeps its row, so it stays
 * valid for transactions with older snapshots.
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
  await dropViewFunctions(
    tx,
    relation,
    views.flatMap((view) => view.function?.name ?? []),
  );
  await replanLookups(tx);
  await admitReaders(
    tx,
    views.map(({ name }) => name),
  );
}

/**
 * A prepared call of `lookup` keeps the row type of its view, even when the view is created again. Postgres does
 * prepare it again when the function changes, and this otherwise useless GRANT counts as a change.
 */
async function replanLookups(tx: SqlTransaction): Promise<void> {
  const lookup = tx.db.name('psv', 'lookup');
  const owners = await tx.query<{ owner: string }>(
    sql`select proowner::regrole as owner from pg_proc where oid = ${withLiterals(lookup)}::regproc`,
  );
  for (const { owner } of owners) await tx.script(sql`grant execute on function ${lookup} to ${raw(owner)}`);
}

/** Creates or replaces the functions that all secured views share. */
export async function installSecuredFunctions(tx: SqlTransaction): Promise<void> {
  await installArgumentChecks(tx, 'psv');
  await createAsOwner(tx, 'all', async () => {
    for (const statement of [
      ...createApplicationFunctions(tx.db),
      createRightsFunction(tx.db),
      ...createRowsFunctions(tx.db),
    ])
      await tx.script(statement);
  });
}
