import { type SqlTransaction, sql } from '@red/core';
import { raw, setReplicaIdentities, withLiterals } from '@red/core/internal';
import { readerMark } from '../access/history-privileges.js';
import { firstWriteOrNow } from '../alterations/alteration-times.js';
import { snapshotOf } from '../alterations/unseen-changes.js';
import { defaultFieldNames, fields } from '../model/field-names.js';
import { indexActivity, indexKey } from '../storage/history-indexes.js';
import { makePrivate } from '../storage/make-private.js';
import { adm } from '../storage/names.js';

export async function upgradeToVersion2(tx: SqlTransaction): Promise<void> {
  await setReplicaIdentities(tx);
  await addCatalogSnapshots(tx);
  await addAlterationTimes(tx);
  await addAlterationFunctions(tx);
  await callAlterationFunctions(tx);
  await addFieldNames(tx);
  await addActivityFeed(tx);
}

function addFieldNames(tx: SqlTransaction): Promise<void> {
  return tx.script(sql`
    alter table ${adm(tx.db, 'tracked_table')} add field_names jsonb not null default ${JSON.stringify(defaultFieldNames)}`);
}

async function addActivityFeed(tx: SqlTransaction): Promise<void> {
  const mark = adm(tx.db, readerMark);
  await tx.script(sql`
    -- Nothing calls it. The roles that may execute it are those that allowHistory() has named.
    create function ${mark}() returns void language sql security definer set search_path = pg_catalog, pg_temp as ''`);
  await makePrivate(tx, 'function', [mark]);
  const tables = await tx.query<{ id: string; name: string; key: string }>(sql`
    select id, t.history_name as name,
           to_json(array(select k.history_name from ${adm(tx.db, 'tracked_column')} as k
                         where tracked = id and key_position is not null order by key_position)) as key
    from ${adm(tx.db, 'tracked_table')} as t
    join pg_class as c on c.oid = to_regclass(quote_ident(${tx.db.schema('history')}) || '.' || quote_ident(t.history_name))
    where pg_has_role(relowner, 'usage')`);
  for (const { id, name, key } of tables) {
    const history = tx.db.name('history', name);
    await indexActivity(tx, Number(id), history);
    if (key !== '[]') await indexKey(tx, Number(id), history, JSON.parse(key));
  }
}

async function addCatalogSnapshots(tx: SqlTransaction): Promise<void> {
  const [tables, columns] = [adm(tx.db, 'tracked_table'), adm(tx.db, 'tracked_column')];
  await tx.script(sql`
    alter table ${tables} add owns_fields boolean not null default false, add traces jsonb, add attributed_in tstzmultirange;
    alter table ${columns} add rewritten_steps bigint[] not null default '{}', add altered_before jsonb not null default '{}';
    update ${columns} set rewritten_steps = array[retyped_step] where retyped_step > 0;
    update ${tables}
    set owns_fields = has_fields or jsonb_path_query_array(coalesce(shape, '[]'), '$[*].name') ?& ${fields}::text[]`);
  // A table whose types changed since its last `trackTable` gets no snapshot, so that the change counts as a rewrite.
  await tx.query(sql`
    update ${tables} set traces = ${snapshotOf(tx.db, sql`relation`)} || '{"step": "0"}'
    where case when exists (select from pg_class where oid = relation and relkind in ('r', 'p') and has_schema_privilege(relnamespace, 'usage'))
               then jsonb_path_query_array(shape, '$[*].type') = jsonb_path_query_array(${adm(tx.db, 'columns_of')}(relation), '$[*].type') end`);
}

/** A column that no entry precedes may be as old as the history, so its addition gets no time. */
async function addAlterationTimes(tx: SqlTransaction): Promise<void> {
  const tables = await tx.query<{ id: string; name: string }>(sql`
    select id, history_name as name from ${adm(tx.db, 'tracked_table')}
    where to_regclass(quote_ident(${tx.db.schema('history')}) || '.' || quote_ident(history_name)) is not null`);
  for (const { id, name } of tables) {
    const history = tx.db.name('history', name);
    await tx.query(sql`
      update ${adm(tx.db, 'tracked_column')}
      set altered_before = (
        select coalesce(jsonb_object_agg(at_step, ${firstWriteOrNow(history, sql`altered.at_step`)}), '{}')
        from (select retyped_step where retyped_step > 0
              union select added_step where added_step > (select min(history_step) from ${history})) as altered (at_step))
      where tracked = ${id} and not dropped`);
  }
}

/**
 * The catalog shows only a column's last alteration. So the first write after a rewrite notes it in the table's
 * snapshot, before another ALTER TABLE can hide it.
 */
async function addAlterationFunctions(tx: SqlTransaction): Promise<void> {
  const tables = adm(tx.db, 'tracked_table');
  const [wasRewritten, note] = [adm(tx.db, 'was_rewritten'), adm(tx.db, 'note_alterations')];
  const isAltered = sql`attrelid = t.relation and attnum > 0
    and (traces->'alteredBy'->>attnum::text) is distinct from a.xmin::text`;
  await tx.script(sql`
    -- It is declared immutable, like columns_of, so that it costs a write nothing until the table is altered.
    create function ${wasRewritten}(relation regclass) returns boolean
    language plpgsql immutable set search_path = pg_catalog, pg_temp as $$
    begin
      return exists (
        select from ${tables} as t, jsonb_each_text(traces->'files') as files (leaf, file)
        where t.relation = was_rewritten.relation and traces->>'origin' = ${adm(tx.db, 'origin')}()
          and pg_relation_filenode(leaf::oid)::text <> file
          and exists (select from pg_attribute as a where ${isAltered}));
    end $$;

    -- For one tracked table, or for all. It waits for no lock, and writes only when it sees a new alteration.
    create function ${note}(tracked integer) returns void
    language plpgsql set search_path = pg_catalog, pg_temp as $$
    begin
      with commands as (
        select id, min(attnum) || ':' || a.xmin::text as key
        from ${tables} as t join pg_attribute as a on ${isAltered}
        where has_history and traces is not null and id = coalesce(tracked, id)
        group by id, a.xmin::text, a.cmin::text),
      altered as (
        select id, jsonb_object_agg(key, clock_timestamp()) as seen from commands join ${tables} using (id)
        where traces->'alterationsSeen'->key is null group by id),
      free as (select id from ${tables} where id in (select id from altered) for no key update skip locked)
      update ${tables} as t
      set traces = traces || jsonb_build_object('alterationsSeen', seen || coalesce(traces->'alterationsSeen', '{}'))
      from altered join free using (id)
      where t.id = altered.id;
    exception when serialization_failure then
      -- Another transaction has just noted it.
      null;
    end $$`);
  await makePrivate(tx, 'function', [wasRewritten, note]);
}

/**
 * Adds the two calls to the trigger functions of version 1. They are edited and not written anew, because a table may
 * have been altered since, and to adapt its history would lock it.
 */
async function callAlterationFunctions(tx: SqlTransaction): Promise<void> {
  const functions = await tx.query<{ id: string; oid: string; definition: string }>(sql`
    select id, relation::oid as oid, pg_get_functiondef(p.oid) as definition
    from ${adm(tx.db, 'tracked_table')} join pg_proc as p on proname = 'capture_' || id
    where pronamespace = (select oid from pg_namespace where nspname = ${tx.db.schema('adm')})`);
  for (const { id, oid, definition } of functions) {
    const test = withLiterals(sql`${adm(tx.db, 'was_rewritten')}(${oid}::regclass)`);
    const note = withLiterals(sql`perform ${adm(tx.db, 'note_alterations')}(${id})`);
    const edited = definition
      .replace(/(?=\n {4}then\n {6}if tg_op = 'UPDATE')/, () => ` and not ${test}`)
      .replace(/(?<=truncated text;\n {6}begin\n)/, () => `        if ${test} then ${note}; end if;\n`);
    await tx.script(raw(edited));
  }
}
