import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { raw, withLiterals } from '@red/core/internal';
import { adm, setting, settingName, stepSequence } from '../storage/names.js';
import { queryText } from '../storage/query-value.js';
import { historyOf, liveColumns, type Tracked, type TrackedRelation } from '../storage/tracked-table.js';

/** The arguments of `capture_statement` that describe a tracked table's history. */
export function historyArguments(tx: SqlTransaction, tracked: Tracked): Fragment {
  const history = tracked.hasHistory ? withLiterals(historyOf(tx.db, tracked)) : null;
  return sql`${history}, ${JSON.stringify(tracked.hasHistory ? liveColumns(tracked) : [])}::jsonb`;
}

/**
 * The trigger function that records one table's changes. It holds ready-made statements for the table's columns. After
 * an ALTER TABLE these no longer fit, and it has `capture_statement` write one for each change. It never runs DDL,
 * which would make writers queue.
 */
export async function captureFunction(tx: SqlTransaction, found: TrackedRelation): Promise<Fragment> {
  const { relation, tracked } = found;
  const { db } = tx;
  const history = historyArguments(tx, tracked);
  const write = adm(db, 'capture_statement');
  const nested = `nested_${tracked.id}` as const;
  // A partitioned table has row triggers, which get one row. Other tables get the rows of a whole statement.
  const rowsOf = (row: string, table: string): string => (relation.partitioned ? `(select ${row}.*)` : table);
  const [oldRows, newRows] = [rowsOf('old', 'red_old'), rowsOf('new', 'red_new')];
  const [oldGiven, newGiven] = [rowsOf('($1)', 'red_old'), rowsOf('($2)', 'red_new')];

  const nextStep = sql`nextval(${stepSequence(db)})`;

  async function statement(
    operation: string,
    step: Fragment,
    batch: string,
    counts = false,
  ): Promise<Fragment> {
    const [written] = await tx.query(sql`
      select ${write}(
        ${relation.oid}::regclass, ${history}, ${operation},
        ${operation === 'insert' ? null : oldRows}, ${operation === 'delete' ? null : newRows},
        ${withLiterals(step)}, ${batch}, ${counts ? 'nested' : null}) as statement`);
    return raw(`${written?.statement}${counts ? ' into inserted, updated, deleted' : ''};`);
  }

  const root = raw(
    relation.partitioned ? 'coalesce(pg_partition_root(tg_relid), tg_relid)::oid' : 'tg_relid',
  );
  // The planner folds `unaltered` to a constant. It tests the origin first, because after a restore the OID may belong
  // to another object.
  const origin = await queryText(tx, sql`select ${adm(db, 'origin')}()`);
  const unaltered = sql`
    (case when ${adm(db, 'origin')}() = ${origin}
          then ${adm(db, 'columns_of')}(${relation.oid}::regclass) = ${JSON.stringify(relation.columns)}::jsonb
     end)`;

  const wasRewritten = sql`${adm(db, 'was_rewritten')}(${relation.oid}::regclass)`;

  // For writes outside a batch. Postgres prepares each expression again in every transaction, so this path has few.
  const fastPath = async (): Promise<Fragment> => sql`
    if concat(current_setting(${settingName(db, 'batch')}, true), current_setting(${settingName(db, nested)}, true)) = ''
       and pg_trigger_depth() = 1 and ${unaltered} and not ${wasRewritten}
    then
      if tg_op = 'UPDATE' then
        ${await statement('update one', nextStep, 'null')}
        if found then return null; end if;
        ${await statement('update', sql`(select ${nextStep})`, 'null')}
        return null;
      elsif tg_op = 'INSERT' then
        ${await statement('insert', nextStep, 'null')}
        return null;
      elsif tg_op = 'DELETE' then
        ${await statement('delete', nextStep, 'null')}
        return null;
      end if;
    end if;`;

  // For writes in a batch where each row makes one entry, so that the row count serves as the batch's count.
  const simpleWrite = async (): Promise<Fragment> => sql`
    if nested is null and ${unaltered} then
      if tg_op = 'UPDATE' then
        ${await statement('update one', sql`step`, 'batch')}
        if found then updated := 1; end if;
      elsif tg_op = 'INSERT' then
        ${await statement('insert', sql`step`, 'batch')}
        get diagnostics inserted = row_count;
      elsif tg_op = 'DELETE' then
        ${await statement('delete', sql`step`, 'batch')}
        get diagnostics deleted = row_count;
      end if;
    end if;`;

  const body = sql`
    #variable_conflict use_variable
    begin
      ${tracked.hasHistory ? await fastPath() : sql`if ${setting(db, 'batch')} is null then return null; end if;`}
      declare
        step bigint := ${nextStep};
        batch integer := ${setting(db, 'batch')}::integer;
        nested bigint := ${setting(db, nested)}::bigint;
        inserted bigint;
        updated bigint;
        deleted bigint;
        truncated text;
      begin
        if ${wasRewritten} then perform ${adm(db, 'note_alterations')}(${tracked.id}); end if;
        ${tracked.hasHistory ? await simpleWrite() : sql``}
        if coalesce(inserted, updated, deleted) is not null then
          null; -- It is recorded.
        elsif tg_op = 'TRUNCATE' or not coalesce(${unaltered}, false) then
          if tg_op = 'TRUNCATE' then ${findTruncated(tx, tracked, root)} end if;
          execute ${write}(
            ${root}, ${history}, lower(tg_op),
            case when tg_op <> 'INSERT' then coalesce(truncated, ${oldGiven}) end,
            case when tg_op in ('INSERT', 'UPDATE') then ${newGiven} end,
            '$3', '$4', '$5')
          into inserted, updated, deleted using old, new, step, batch, nested;
        elsif tg_op = 'UPDATE' then
          ${await statement('update', sql`step`, 'batch', true)}
        elsif tg_op = 'INSERT' then
          ${await statement('insert', sql`step`, 'batch', true)}
        else
          ${await statement('delete', sql`step`, 'batch', true)}
        end if;

        -- The statement that set this one off is recorded later, and must know to look for it.
        if nested is null and pg_trigger_depth() > 1 then
          perform set_config(${settingName(db, nested)}, step::text, true);
        end if;
        if batch is not null then
          perform ${adm(db, 'count_write')}(
            batch, ${tracked.id}, coalesce(inserted, 0), coalesce(updated, 0), coalesce(deleted, 0));
        end if;
        return null;
      end;
    end`;
  // JIT is off because a plan made for a large statement is reused for small ones, where compiling would dominate.
  return sql`() returns trigger language plpgsql security definer
    set search_path = pg_catalog, pg_temp set jit = off
    as ${withLiterals(body)}`;
}

/** Sets `truncated` to a query for the rows to record. It leaves out partitions whose own trigger fires too. */
function findTruncated(tx: SqlTransaction, tracked: Tracked, root: Fragment): Fragment {
  return sql`
    -- A detached partition keeps its trigger.
    if not exists (select from ${adm(tx.db, 'tracked_table')} as t
                   where t.id = ${tracked.id} and t.relation = ${root}) then
      return null;
    end if;
    if ${tracked.hasHistory} and (
      current_setting('transaction_isolation') in ('repeatable read', 'serializable') or row_security_active(tg_relid))
    then
      raise exception 'TRUNCATE of % would remove rows that this transaction cannot see, and so cannot keep',
        tg_relid::regclass
        using errcode = 'RA004', hint = 'Use DELETE, or READ COMMITTED without forced row security.';
    end if;
    select format('(select * from %s where tableoid = any(%L::oid[]))', tg_relid::regclass, array_agg(part.id))
    into truncated
    from (select tg_relid union select relid::oid from pg_partition_tree(tg_relid)) as part (id)
    where part.id = tg_relid or tg_relid = (
      select above.id::oid
      from pg_partition_ancestors(part.id) with ordinality as above (id, distance)
      join pg_trigger as g on g.tgrelid = above.id and g.tgname = tg_name
      order by above.distance
      limit 1);`;
}
