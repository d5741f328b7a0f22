import { type Fragment, join, raw, type SqlTransaction, sql, withLiterals } from '@red/core';
import { adm, setting, settingName } from '../storage/names.js';
import { historyOf, liveColumns, type Tracked } from '../storage/tracked-table.js';
import type { Relation } from '../tracking/find-relation.js';

const operations = ['update', 'insert', 'delete'] as const;

/** The arguments of `capture_statement` that describe a tracked table's history. */
export function historyArguments(tx: SqlTransaction, tracked: Tracked): Fragment {
  const history = tracked.hasHistory ? withLiterals(historyOf(tx.db, tracked)) : null;
  return sql`${history}, ${JSON.stringify(tracked.hasHistory ? liveColumns(tracked) : [])}::jsonb`;
}

/**
 * The trigger function of one table. While the table is as it was, it runs statements that were written for it.
 * After an ALTER TABLE it has them written anew for each write. It runs no DDL, which would make writers queue.
 */
export async function captureFunction(
  tx: SqlTransaction,
  relation: Relation,
  tracked: Tracked,
): Promise<Fragment> {
  const { db } = tx;
  const history = historyArguments(tx, tracked);
  const write = adm(db, 'capture_statement');
  const nested = `nested_${tracked.id}` as const;
  const [oldRows, newRows] = relation.partitioned
    ? ['(select old.*)', '(select new.*)']
    : ['red_old', 'red_new'];
  const [oldGiven, newGiven] = relation.partitioned
    ? ['(select ($1).*)', '(select ($2).*)']
    : [oldRows, newRows];

  async function branches(counting: boolean): Promise<Fragment> {
    const written = await tx.query<{ operation: string; statement: string }>(sql`
      select upper(operation) as operation, ${write}(
        ${relation.oid}::regclass, ${history}, operation,
        case when operation <> 'insert' then ${oldRows} end, case when operation <> 'delete' then ${newRows} end,
        'step', 'batch', ${counting ? 'nested' : null}) as statement
      from unnest(${operations}::text[]) as operation`);
    const into = raw(counting ? 'into inserted, updated, deleted' : '');
    const cases = written.map(
      ({ operation, statement }) => sql`tg_op = ${operation} then ${raw(statement)} ${into};`,
    );
    return sql`if ${join(cases, '\nelsif ')} end if;`;
  }

  const root = raw(
    relation.partitioned ? 'coalesce(pg_partition_root(tg_relid), tg_relid)::oid' : 'tg_relid',
  );
  const unaltered = sql`
    (${root} = ${relation.oid}::oid
     and ${adm(db, 'columns_of')}(${relation.oid}::regclass) = ${JSON.stringify(relation.columns)}::jsonb)`;
  // Only the counting statements look for changes that a trigger made.
  const plainWrite = tracked.hasHistory
    ? sql`
      if batch is null and nested is null and tg_op <> 'TRUNCATE' and pg_trigger_depth() = 1 and ${unaltered} then
        ${await branches(false)}
        return null;
      end if;`
    : sql`if batch is null then return null; end if;`;

  const body = sql`
    #variable_conflict use_variable
    declare
      step bigint := ${tracked.hasHistory ? sql`nextval(${withLiterals(adm(db, 'history_step'))})` : null};
      batch integer := ${setting(db, 'batch')}::integer;
      nested bigint := ${setting(db, nested)}::bigint;
      inserted bigint;
      updated bigint;
      deleted bigint;
      truncated text;
    begin
      ${plainWrite}

      if tg_op <> 'TRUNCATE' and ${unaltered} then
        ${await branches(true)}
      else
        if tg_op = 'TRUNCATE' then ${findTruncated(tx, tracked, root)} end if;
        execute ${write}(
          ${root}, ${history}, lower(tg_op),
          case when tg_op <> 'INSERT' then coalesce(truncated, ${oldGiven}) end,
          case when tg_op in ('INSERT', 'UPDATE') then ${newGiven} end,
          '$3', '$4', '$5')
        into inserted, updated, deleted using old, new, step, batch, nested;
      end if;

      if nested is null and pg_trigger_depth() > 1 then
        perform set_config(${settingName(db, nested)}, step::text, true);
      end if;
      if batch is not null then
        perform ${adm(db, 'count_write')}(batch, ${tracked.id}, inserted, updated, deleted);
      end if;
      return null;
    end`;
  // A plan made for a large statement also serves small ones, where compiling it would take longest.
  return sql`() returns trigger language plpgsql security definer
    set search_path = pg_catalog, pg_temp set jit = off set row_security = off set work_mem = '64MB'
    as ${withLiterals(body)}`;
}

/** Sets `truncated` to the rows that this firing answers for: a partition with a trigger of its own fires too. */
function findTruncated(tx: SqlTransaction, tracked: Tracked, root: Fragment): Fragment {
  return sql`
    -- A detached partition keeps its trigger.
    if not exists (select from ${adm(tx.db, 'tracked_table')} as t
                   where t.id = ${tracked.id} and t.relation = ${root}) then
      return null;
    end if;
    if ${tracked.hasHistory} and current_setting('transaction_isolation') in ('repeatable read', 'serializable') then
      raise exception 'TRUNCATE of % would remove rows that this transaction cannot see, and so cannot keep',
        tg_relid::regclass
        using errcode = 'RA004', hint = 'Use DELETE, or the isolation level READ COMMITTED.';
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
