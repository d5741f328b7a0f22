import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { raw } from '@red/core/internal';
import { withOwnObjects } from './own-objects.js';

/** One statement of DDL, and the object that it is for. */
export interface DdlStatement {
  readonly object: string;
  readonly statement: string;
}

/** The DDL that recreates the schemas' objects. It is read from the catalogue, so no package has to list its own. */
export interface Structure {
  readonly beforeRows: readonly DdlStatement[];
  readonly afterRows: readonly DdlStatement[];
}

const sequenceOptions = sql`
  format('increment %s minvalue %s maxvalue %s start %s cache %s %s', seqincrement, seqmin, seqmax, seqstart, seqcache,
         case when seqcycle then 'cycle' end)`;

const options = sql`' with (' || array_to_string(reloptions, ', ') || ')'`;
const columns = sql`relation r join pg_attribute a on attrelid = r.oid and attnum > 0 and not attisdropped`;
const defaults = sql`pg_attrdef on (adrelid, adnum) = (attrelid, attnum)`;

const tables = sql`
  select label as object,
         format('create %s table %s (%s)%s', case relpersistence when 'u' then 'unlogged' end, label, (
           select string_agg(concat_ws(' ',
                    quote_ident(attname), format_type(atttypid, atttypmod),
                    case when attcollation <> typcollation then 'collate ' || attcollation::regcollation end,
                    case when attgenerated <> '' then format('generated always as (%s) stored', pg_get_expr(adbin, adrelid)) end,
                    case when attnotnull then 'not null' end), ', ' order by attnum)
           from pg_attribute join pg_type t on t.oid = atttypid left join ${defaults}
           where attrelid = r.oid and attnum > 0 and not attisdropped), ${options}) as statement
  from relation r where relkind = 'r'`;

// Statistics targets must be copied, because a target of 0 keeps erased values out of pg_stats. Of a column's options
// only the standard ones are copied: a server may have options of its own, which another would refuse.
const columnSettings = sql`
  select label as object, format('alter table %s alter %I %s', label, attname, setting) as statement
  from ${columns} join pg_type t on t.oid = atttypid,
       unnest(array[
         case when attstattarget >= 0 then 'set statistics ' || attstattarget end,
         case when attstorage <> typstorage then
           'set storage ' || case attstorage when 'p' then 'plain' when 'e' then 'external' when 'm' then 'main'
                                             else 'extended' end end,
         (select 'set (' || string_agg(option, ', ') || ')' from unnest(attoptions) option
          where split_part(option, '=', 1) in ('n_distinct', 'n_distinct_inherited'))]) setting
  where relkind = 'r' and setting is not null`;

const sequences = sql`
  select label as object,
         case deptype when 'i' then
           format('alter table %s alter %I add generated %s as identity (sequence name %s %s)', attrelid::regclass,
                  attname, case attidentity when 'a' then 'always' else 'by default' end, label, ${sequenceOptions})
         else format('create sequence %s as %s %s owned by %s', label, seqtypid::regtype, ${sequenceOptions},
                     coalesce(attrelid::regclass || '.' || quote_ident(attname), 'none'))
         end as statement
  from relation r join pg_sequence on seqrelid = r.oid
  left join pg_depend on (classid, objid, refclassid) = ('pg_class'::regclass, r.oid, 'pg_class'::regclass)
  left join pg_attribute on (attrelid, attnum) = (refobjid, refobjsubid)`;

const constraints = (kinds: readonly string[]): Fragment => sql`
  select label as object,
         format('alter table %s add constraint %I %s', label, conname, pg_get_constraintdef(k.oid)) as statement
  from relation r join pg_constraint k on conrelid = r.oid and contype = any(${kinds}::"char"[])`;

const indexes = sql`
  select label as object, pg_get_indexdef(r.oid) as statement
  from relation r join pg_index on indexrelid = r.oid and indisvalid
  where not exists (select from pg_constraint where conindid = r.oid and contype <> 'f')`;

const replicaIdentities = sql`
  select label as object,
         format('alter table %s replica identity %s', label,
                case relreplident when 'f' then 'full' when 'n' then 'nothing' else 'using index ' || (
                  select quote_ident(relname) from pg_index join pg_class i on i.oid = indexrelid
                  where indrelid = r.oid and indisreplident) end) as statement
  from relation r where relkind = 'r' and relreplident <> 'd'
    and (relreplident <> 'i' or exists (select from pg_index where indrelid = r.oid and indisreplident))`;

// Views and functions may use each other, so they are sorted by the length of their longest chain of dependencies.
const viewsAndRoutines = sql`
  select object, statement from (
    with recursive code (catalogue, id, part_catalogue, part, object, statement) as (
      select 'pg_class'::regclass::oid, r.oid, rule.tableoid, rule.oid, label,
             format('create view %s%s as %s', label, ${options}, pg_get_viewdef(r.oid))
      from relation r join pg_rewrite rule on ev_class = r.oid where relkind = 'v'
      union all
      select 'pg_proc'::regclass, oid, 'pg_proc'::regclass, oid, label, pg_get_functiondef(oid) from routine
    ),
    uses as (
      select distinct code.object, used.object as used
      from code
      join pg_depend d on (d.classid, d.objid) = (code.part_catalogue, code.part)
      left join pg_type t on (d.refclassid, d.refobjid) = (t.tableoid, t.oid) and typrelid <> 0
      join code used on used.id = coalesce(typrelid, d.refobjid) and used.object <> code.object
                    and used.catalogue = case when typrelid is null then d.refclassid else 'pg_class'::regclass end
    ),
    chain (object, depth) as (
      select object, 0 from code
      union
      select uses.object, depth + 1 from chain join uses on uses.used = chain.object where depth < 1000
    )
    select object, statement, depth from code join (select object, max(depth) as depth from chain group by 1) deepest
      using (object)
  ) ordered order by depth, object`;

const columnDefaults = sql`
  select label as object,
         format('alter table %s alter %I set default %s', label, attname, pg_get_expr(adbin, adrelid)) as statement
  from ${columns} join ${defaults} where attgenerated = ''`;

const triggers = sql`
  select label as object,
         pg_get_triggerdef(g.oid) || case tgenabled when 'D' then format('; alter table %s disable trigger %I', label, tgname)
                                                    else '' end as statement
  from relation r join pg_trigger g on tgrelid = r.oid and not tgisinternal`;

const comments = sql`
  select identity as object,
         format('comment on %s %s is %L', regexp_replace(type, '.* ', ''), identity, description) as statement
  from pg_description, pg_identify_object(classoid, objoid, objsubid)
  where (classoid, objoid) in (select 'pg_class'::regclass::oid, oid from relation
                               union all select 'pg_proc'::regclass, oid from routine)`;

export async function readStructure(tx: SqlTransaction, schemas: readonly string[]): Promise<Structure> {
  const read = async (queries: readonly Fragment[]): Promise<DdlStatement[]> =>
    (
      await Promise.all(
        queries.map((query) => tx.query<DdlStatement>(sql`${withOwnObjects(schemas)} ${query}`)),
      )
    ).flat();
  return {
    beforeRows: await read([tables, columnSettings]),
    afterRows: [
      ...(await read([sequences])),
      ...(await sequencePositions(tx, schemas)),
      // A view may group by a primary key, and an index or a check may call a function.
      ...(await read([constraints(['p', 'u']), viewsAndRoutines, indexes, constraints(['c', 'x', 'f'])])),
      ...(await read([replicaIdentities, columnDefaults, triggers, comments])),
    ],
  };
}

/** Sequences ignore snapshots. They are read after the snapshot was taken, so they are past every number in it. */
async function sequencePositions(tx: SqlTransaction, schemas: readonly string[]): Promise<DdlStatement[]> {
  const found = await tx.query<{ label: string }>(
    sql`${withOwnObjects(schemas)} select label from relation where relkind = 'S'`,
  );
  const positions = found.map(({ label }) =>
    tx.query<DdlStatement>(sql`
      select ${label}::text as object,
             format('select setval(%L::regclass, %s, %L)', ${label}::text, last_value, is_called) as statement
      from ${raw(label)}`),
  );
  return (await Promise.all(positions)).flat();
}
