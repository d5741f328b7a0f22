import type { SqlTransaction } from '../database/database.js';
import { RedError } from '../red-error.js';
import { advise } from '../remedies/advice.js';
import { remedy } from '../remedies/remedy.js';
import { viewPlacement } from './citus.js';
import { createAsOwner } from './create-as-owner.js';
import { type Fragment, identifier, join, raw, sql, withLiterals } from './fragment.js';
import { usePostgis } from './use-postgis.js';

export interface ViewColumn {
  readonly name: string;
  readonly sqlType: string;
  readonly expression: Fragment;
}

export interface View {
  readonly name: Fragment;

  readonly columns: readonly ViewColumn[];
  /** Everything after the select list. */
  readonly from: Fragment;
  /** A barrier that is installed stays in any case. */
  readonly barrier?: boolean;
}

/** Columns of a table that are about to be dropped or to get another type. */
interface AlteredColumns {
  readonly table: Fragment;
  readonly names: readonly string[];
}

interface InstalledColumn {
  readonly name: string;
  readonly sqlType: string;
  /** Those of the whole view, such as `security_barrier=true`. */
  readonly options: string | null;
}

/**
 * Creates or replaces views, in the order given. A view that keeps its columns is replaced in place, so whatever
 * others built on it survives. One that does not is dropped and made again with its grants, and never with CASCADE.
 * `alterTables` runs in between, while no view here depends on a table, so that it can change a column's type.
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
  const placed = await viewPlacement(tx);
  const statements: Fragment[] = [];
  const grants: Fragment[] = [];
  const reshaped: Fragment[] = [];
  const placeholders: Fragment[] = [];
  for (const view of views) {
    const installed = await installedColumns(tx, view);
    const place = ({ name }: ViewColumn): number => {
      const index = installed.findIndex((column) => column.name === name);
      return index < 0 ? installed.length : index;
    };
    const columns = view.columns.toSorted((left, right) => place(left) - place(right));
    const options = installed[0]?.options?.split(',') ?? [];
    statements.push(placed(view.name, createView({ ...view, columns }, options)));

    if (
      !installed.every(({ name, sqlType }, i) => columns[i]?.name === name && columns[i].sqlType === sqlType)
    ) {
      reshaped.push(view.name);
      grants.push(...(await grantsOn(tx, view, columns)));
    } else if (installed.length > 0) {
      placeholders.push(placed(view.name, createView(emptied({ ...view, columns }), options)));
    }
  }
  // Views are locked before their tables, in the order in which readers lock them, so that neither deadlocks.
  if (placeholders.length > 0) await tx.script(join(placeholders.reverse(), ';\n'));
  await dropRelations(tx, 'view', reshaped);
  if (altered && altered.names.length > 0) {
    const numbers = sql`
      select attnum from pg_attribute where attrelid = d.refobjid and attname = any(${altered.names}::name[])`;
    await refuseBlockers(tx, [altered.table], sql`d.refobjsubid in (${numbers})`);
  }
  await alterTables();
  await createAsOwner(tx, 'views', () => tx.script(join(statements, ';\n')));
  if (grants.length > 0) await tx.script(join(grants, ';\n'));
}

/** The view with its columns, but without rows and without depending on anything. */
export function emptied(view: View): View {
  const columns = view.columns.map((column) => ({ ...column, expression: raw('null') }));
  return { ...view, columns, from: raw('where false') };
}

/** `installed` are the options that the view has now. */
export function createView(view: View, installed: readonly string[] = []): Fragment {
  const { name, barrier, columns, from } = view;
  const list = columns.map((c) => sql`(${c.expression})::${raw(c.sqlType)} as ${identifier(c.name)}`);
  // Replacing a view clears its options unless they are stated again.
  const stated = barrier
    ? [...installed.filter((option) => !option.startsWith('security_barrier')), 'security_barrier=true']
    : installed;
  const options = raw(stated.length > 0 ? ` with (${stated.join(', ')})` : '');
  return sql`create or replace view ${name}${options} as select ${join(list)} ${from}`;
}

/** A type is given in the view's own spelling where it is one of that view's types, so the two can be compared. */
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

async function grantsOn(tx: SqlTransaction, view: View, columns: readonly ViewColumn[]): Promise<Fragment[]> {
  const grants = await tx.query<{ statement: string }>(sql`
    select format('grant %s %s on %s to %s %s', acl.privilege_type, held.columns, c.oid::regclass,
                  case when acl.grantee = 0 then 'public' else acl.grantee::regrole::text end,
                  case when acl.is_grantable then 'with grant option' end) as statement
    from pg_class c,
         lateral (select c.relacl, ''
                  union all
                  select attacl, format('(%I)', attname) from pg_attribute
                  where attrelid = c.oid and attname = any(${columns.map(({ name }) => name)}::name[])
                 ) held (entries, columns),
         aclexplode(held.entries) acl
    where c.oid = to_regclass(${withLiterals(view.name)}) and acl.grantee <> c.relowner`);
  return grants.map(({ statement }) => raw(statement));
}

/** Drops those of the relations that exist, or names the objects of others that stand in the way. */
export async function dropRelations(
  tx: SqlTransaction,
  kind: 'view' | 'table',
  relations: readonly Fragment[],
): Promise<void> {
  if (relations.length === 0) return;
  tx.limitLockWaits();
  await refuseBlockers(tx, relations, raw('true'));
  await tx.script(sql`drop ${raw(kind)} if exists ${join(relations)}`);
}

/** `affected` tells which of the dependencies `d` on these relations would break. */
async function refuseBlockers(
  tx: SqlTransaction,
  relations: readonly Fragment[],
  affected: Fragment,
): Promise<void> {
  const blockers = await tx.query<{ name: string }>(sql`
    with dropped as (select to_regclass(name)::oid from unnest(${relations.map(withLiterals)}::text[]) name)
    select distinct coalesce(rule.ev_class::regclass::text, pg_describe_object(d.classid, d.objid, 0)) as name
    from pg_depend d
    left join pg_rewrite rule on d.classid = 'pg_rewrite'::regclass and rule.oid = d.objid
    where d.refclassid = 'pg_class'::regclass and d.refobjid in (table dropped) and d.deptype = 'n'
      and ${affected}
      and not exists (select from dropped where to_regclass = rule.ev_class)
      and not exists (select from pg_depend own
                      where (own.classid, own.objid, own.refobjid) = (d.classid, d.objid, d.refobjid)
                        and own.deptype = 'a')
    order by 1`);
  if (blockers.length > 0) {
    const names = blockers.map(({ name }) => name);
    throw new RedError(
      'CHANGE_BLOCKED',
      advise`This change would break ${names.join(', ')}, which RED never drops. Nothing was changed. Drop them and create them again afterwards, or keep the shape of the views with a computed column or ${remedy.setting('exposeAs')}.`,
      { details: { blockers: names } },
    );
  }
}
