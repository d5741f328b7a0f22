import { raw } from '@red/core/internal';

const privileges = (acl, kind, owner) => `
  (select string_agg(entry, ', ' order by entry)
   from aclexplode(coalesce(${acl}, acldefault(${kind}, ${owner}))), concat(grantee::regrole, ' ', privilege_type) entry
   where grantee <> ${owner})`;

const objects = `
  with layer as (select * from pg_namespace where nspname ~ '^(public|adm|tsa|ps[abv]|ap[bv]|history)$'),
  relation as (select c.* from pg_class c join layer on layer.oid = relnamespace)
  select 'schema ' || nspname as name, concat_ws(' ', ${privileges('nspacl', `'n'`, 'nspowner')}) as definition
  from layer
  union all
  select 'relation ' || oid::regclass,
         concat_ws(' ', relkind, relpersistence, relreplident, relrowsecurity, reloptions, ${privileges('relacl', `'r'`, 'relowner')},
                   case when relkind = 'v' then pg_get_viewdef(oid, true) end)
  from relation where relkind not in ('i', 'I')
  union all
  select format('column %s.%I', attrelid::regclass, attname),
         concat_ws(' ', format_type(atttypid, atttypmod), attcollation::regcollation, attnotnull, attidentity, attstorage,
                   nullif(attstattarget, -1), ${privileges('attacl', `'c'`, 'relowner')},
                   (select pg_get_expr(adbin, adrelid) from pg_attrdef where (adrelid, adnum) = (attrelid, attnum)))
  from relation join pg_attribute on attrelid = oid where relkind in ('r', 'p') and attnum > 0 and not attisdropped
  union all
  select 'index ' || indexrelid::regclass, pg_get_indexdef(indexrelid) || ' ' || indisreplident
  from relation join pg_index on indrelid = oid
  union all
  select format('constraint %s %I', conrelid::regclass, conname), pg_get_constraintdef(k.oid, true)
  from relation join pg_constraint k on conrelid = relation.oid
  union all
  select format('trigger %s %I', tgrelid::regclass, tgname), concat_ws(' ', tgenabled, pg_get_triggerdef(t.oid, true))
  from relation join pg_trigger t on tgrelid = relation.oid where not tgisinternal
  union all
  select 'function ' || p.oid::regprocedure, concat_ws(' ', ${privileges('proacl', `'f'`, 'proowner')}, pg_get_functiondef(p.oid))
  from pg_proc p join layer on layer.oid = pronamespace
  union all
  select 'format ' || component, string_agg(version::text, ' ' order by version) from adm.red_migration group by component`;

/** A tracked table's trigger function holds its database's OIDs and column numbers, and a dump names a view's constants. */
const portable = (text) =>
  text
    .replace(/'\[\{"name":.*?\}\]'|'\d{5,}-\d+'|'\d{5,}'(?=::regclass)/g, "'…'")
    .replace(/(::(\w+)) AS "?\2\b"?/g, '$1');

/** Each object's definition by its name. The order of a table's columns is left out, since a migration can only append. */
export async function describeSchema(db) {
  const rows = await db.transaction((tx) => tx.query(raw(objects)));
  return Object.fromEntries(rows.map(({ name, definition }) => [name, portable(definition)]));
}
