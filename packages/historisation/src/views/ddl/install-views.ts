import { type Fragment, RedError, type SqlTransaction, sql } from '@red/core';
import { createAsOwner, findPostgis, join, raw, withLiterals } from '@red/core/internal';
import { viewPlacement } from './citus-views.js';
import { commentsOn } from './comments.js';
import { dropRelations, refuseBlockers } from './drop-relations.js';
import { emptyViews } from './empty-views.js';
import { admitToFunctions, changesResult, createFunctions, signatureOf } from './query-functions.js';
import { createView, type View, type ViewColumn } from './view.js';

/** Columns of a table that are about to be dropped or to get another type. */
interface AlteredColumns {
  readonly table: Fragment;
  readonly names: readonly string[];
}

interface InstalledColumn {
  readonly name: string;
  readonly sqlType: string;
  /** The options of the whole view, such as `security_barrier=true`. */
  readonly options: string | null;
}

/**
 * Creates or replaces views, in the order given. A view that keeps its columns is replaced in place, so objects that
 * users built on it survive. Any other is dropped (never with CASCADE) and created again with the same grants.
 * `alterTables` runs in between, while none of these views depends on a table, so it can change a column's type.
 */
export async function installViews(
  tx: SqlTransaction,
  views: readonly View[],
  alterTables: () => Promise<void> = async () => {},
  altered?: AlteredColumns,
): Promise<void> {
  if (views.some(({ columns }) => columns.some(({ sqlType }) => sqlType === 'geometry')))
    await usePostgis(tx);
  tx.limitLockWaits();
  const [placed, columnsOfViews] = await Promise.all([
    viewPlacement(tx),
    Promise.all(views.map((view) => installedColumns(tx, view))),
  ]);
  const statements: Fragment[] = [];
  const grants: Fragment[] = [];
  const reshaped: Fragment[] = [];
  const kept: Fragment[] = [];
  const retyped: Fragment[] = [];
  const isAnyInstalled = columnsOfViews.some((columns) => columns.length > 0);
  for (const [position, view] of views.entries()) {
    const installed = columnsOfViews[position] as InstalledColumn[];
    const place = ({ name }: ViewColumn): number => {
      const index = installed.findIndex((column) => column.name === name);
      return index < 0 ? installed.length : index;
    };
    const columns = view.columns.toSorted((left, right) => place(left) - place(right));
    const options = installed[0]?.options?.split(',') ?? [];
    const create = createView({ ...view, columns }, options);
    const functions = createFunctions(tx.db, { ...view, columns });
    statements.push(placed(view.name, join([create, ...functions, ...commentsOn(tx.db, view)], ';\n')));
    if (installed.length === 0) {
      if (view.grantsOf && isAnyInstalled) grants.push(...(await grantsOn(tx, view.grantsOf, view)));
      continue;
    }

    const isKept = installed.every(
      ({ name, sqlType }, i) => columns[i]?.name === name && columns[i].sqlType === sqlType,
    );
    (isKept ? kept : reshaped).push(view.name);
    if (!isKept) grants.push(...(await grantsOn(tx, view.name, view)));
    for (const each of view.functions ?? [])
      if (await changesResult(tx, each, !isKept)) retyped.push(signatureOf(tx.db, each));
  }
  // Views are locked before their tables, in the order in which readers lock them, so that neither deadlocks.
  await emptyViews(tx, kept);
  await dropRelations(tx, 'view', reshaped, retyped);
  if (altered && altered.names.length > 0) {
    const numbers = sql`
      select attnum from pg_attribute where attrelid = d.refobjid and attname = any(${altered.names}::name[])`;
    await refuseBlockers(tx, [altered.table], sql`d.refobjsubid in (${numbers})`);
  }
  await alterTables();
  await createAsOwner(tx, views.some((view) => view.functions) ? 'all' : 'views', () =>
    tx.script(join(statements, ';\n')),
  );
  if (grants.length > 0) await tx.script(join(grants, ';\n'));
  if (isAnyInstalled)
    await Promise.all(views.map(({ name, functions = [] }) => admitToFunctions(tx, name, functions)));
}

/** Drops those of the views that exist, with their functions. */
export function dropViews(tx: SqlTransaction, views: readonly View[]): Promise<void> {
  const functions = views.flatMap((view) => view.functions ?? []).map((each) => signatureOf(tx.db, each));
  return dropRelations(
    tx,
    'view',
    views.map(({ name }) => name),
    functions,
  );
}

/** Gives each type under the name that `view` uses for it, such as `timestamptz`, so that the two can be compared. */
function installedColumns(tx: SqlTransaction, view: View): Promise<InstalledColumn[]> {
  const types = [...new Set(view.columns.map(({ sqlType }) => sqlType))];
  return tx.query<InstalledColumn>(sql`
    select attname as name,
           (select spelling from unnest(${types}::text[]) spelling
            where spelling::regtype = atttypid limit 1) as "sqlType",
           (select array_to_string(reloptions, ',') from pg_class where oid = attrelid) as options
    from pg_attribute
    where attrelid = to_regclass(${withLiterals(view.name)}) and attnum > 0
    order by attnum`);
}

/** The statements that give a view the privileges that others have on `from`. */
async function grantsOn(tx: SqlTransaction, from: Fragment, { name, columns }: View): Promise<Fragment[]> {
  const grants = await tx.query<{ statement: string }>(sql`
    select format('grant %s %s on %s to %s %s', acl.privilege_type, held.columns, ${withLiterals(name)}::text,
                  case when acl.grantee = 0 then 'public' else acl.grantee::regrole::text end,
                  case when acl.is_grantable then 'with grant option' end) as statement
    from pg_class c,
         lateral (select c.relacl, ''
                  union all
                  select attacl, format('(%I)', attname) from pg_attribute
                  where attrelid = c.oid and attname = any(${columns.map(({ name }) => name)}::name[])
                 ) held (entries, columns),
         aclexplode(held.entries) acl
    where c.oid = to_regclass(${withLiterals(from)}) and acl.grantee <> c.relowner`);
  return grants.map(({ statement }) => raw(statement));
}

async function usePostgis(tx: SqlTransaction): Promise<void> {
  if (await findPostgis(tx)) return;
  const remedy =
    tx.db.engine === 'embedded'
      ? 'An embedded database cannot have it; use a server'
      : 'Have "create extension postgis" run there';
  throw new RedError(
    'EXTENSION_MISSING',
    `A geometry column needs PostGIS, which this database lacks. Nothing was changed. ${remedy}.`,
  );
}
