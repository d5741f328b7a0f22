import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { citusIsPresent, layers, raw } from '@red/core/internal';
import type { Warehouse } from '../definition/warehouse.js';
import { settingsTables } from './relation-roles.js';
import { stateCheck } from './state-check.js';

/** The checks with which a script begins. They go by names, so a script also fits a copy of the database. */
export interface WarehouseChecks {
  readonly always: readonly string[];
  /** For a script that changes codes. All categories draw their numbers from one sequence. */
  readonly ofAllCodes: readonly string[];
}

const privileges = (acl: string): Fragment =>
  raw(`array(select entry::text collate "C" from unnest(${acl}) as entry order by 1)`);

/** Call it before the plan changes anything. */
export async function warehouseChecks(tx: SqlTransaction, warehouse: Warehouse): Promise<WarehouseChecks> {
  const adm = tx.db.schema('adm');
  const present = await tx.query<{ name: string }>(sql`
    select relname as name from pg_class where relnamespace = to_regnamespace(quote_ident(${adm})) and relkind = 'r'`);
  const rowsOf = (
    table: string,
    what: string,
    columns: string,
    condition: Fragment = sql`true`,
  ): Promise<string>[] =>
    present.some(({ name }) => name === table)
      ? [
          stateCheck(
            tx,
            what,
            sql`select ${raw(columns)} from ${tx.db.name('adm', table)} where ${condition}`,
          ),
        ]
      : [];
  const codes = (condition?: Fragment): Promise<string>[] =>
    rowsOf(
      'code_change',
      'a code',
      'category, subject, entry, removed, rank() over (order by position)',
      condition,
    );

  const always = [
    // First, because the checks of rows need their tables.
    stateCheck(tx, 'its tables, views or functions, or a privilege on one', objects(tx)),
    stateCheck(
      tx,
      'the role that runs the script, the roles that the definition names, default privileges or extensions',
      surroundings(tx, warehouse),
    ),
    ...Object.entries(settingsTables).flatMap(([table, [what, columns]]) => rowsOf(table, what, columns)),
    ...codes(sql`category = any(${warehouse.codes.map(({ name }) => name)}::text[])`),
  ];
  const [checks, ofAllCodes] = await Promise.all([Promise.all(always), Promise.all(codes())]);
  return { always: checks, ofAllCodes };
}

/** Without indexes, which a first load builds, and without what `trackTable` makes. */
function objects({ db }: SqlTransaction): Fragment {
  const schemas = layers.filter((layer) => layer !== 'history').map(db.schema);
  return sql`
    with layer as (select * from pg_namespace where nspname = any(${schemas}::name[]))
    select row(nspname, nspowner::regrole, ${privileges('nspacl')})::text from layer
    union all
    select row(nspname, relname, relkind, relowner::regrole, ${privileges('relacl')}, array(
             select row(attname, format_type(atttypid, atttypmod), ${privileges('attacl')})::text from pg_attribute
             where attrelid = c.oid and attnum > 0 and not attisdropped order by attnum))::text
    from layer join pg_class as c on relnamespace = layer.oid where relkind in ('r', 'p', 'v', 'S')
    union all
    select row(p.oid::regprocedure, proowner::regrole, ${privileges('proacl')})::text
    from layer join pg_proc as p on pronamespace = layer.oid where proname !~ '^(capture|stamp)_[0-9]+$'`;
}

function surroundings({ db }: SqlTransaction, { grants, loaders, applications = [] }: Warehouse): Fragment {
  const roles = [...new Set([...grants.map(({ role }) => role), ...loaders, ...applications])];
  return sql`
    with me as (select oid from pg_roles where rolname = current_user),
    owner as (select coalesce((select nspowner from pg_namespace where nspname = ${db.schema('adm')}), (table me)) as oid)
    select row(oid::regrole, oid = (table me), ${citusIsPresent})::text from owner
    union all
    select rolname::text from pg_roles where rolname = any(${roles}::name[])
    union all
    select row(defaclrole::regrole, defaclnamespace::regnamespace, defaclobjtype, ${privileges('defaclacl')})::text
    from pg_default_acl
    where defaclrole in ((table me), (table owner))
      and (defaclnamespace = 0 or defaclnamespace::regnamespace::text = any(${layers.map(db.schema)}::text[]))
    union all
    select extnamespace::regnamespace::text from pg_extension where extname = 'postgis'`;
}
