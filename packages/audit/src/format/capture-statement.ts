import { type Fragment, type SqlDatabase, sql } from '@red/core';
import { raw, withLiterals } from '@red/core/internal';
import { adm, settingName, stepStride } from '../storage/names.js';

/**
 * A SQL function that returns the statement which records a set of changes. It lives in the database because the
 * trigger of an altered table calls it. Columns that the history table lacks go to `history_pending`.
 *
 * - `history` is null where changes are only counted. `kept` lists its columns.
 * - `old_rows` and `new_rows` are FROM items, or null. Postgres fills both transition tables in the same order.
 * - `step`, `batch` and `nested` are expressions. With `nested`, the statement returns its three counts.
 */
export function captureStatementFunction(db: SqlDatabase): Record<string, Fragment> {
  const stamps = withLiterals(sql`
    coalesce(nullif(current_setting('role'), 'none'), session_user::text),
    nullif(current_setting(${settingName(db, 'user_name')}, true), '')`);
  return {
    capture_statement: sql`(
        relation regclass, history text, kept jsonb, operation text, old_rows text, new_rows text,
        step text, batch text, nested text
      ) returns text
      language plpgsql stable set search_path = pg_catalog, pg_temp as $$
      declare
        parts record;
        side text := '(select %s, r.*::record as whole from %s as r)';
        changes text;
        kind text := quote_literal(operation);
        ordinal text := '1';
        statement text;
      begin
        with live as (
          select 'c' || number as alias, number, c->>'name' as name, c->>'place' as place,
                 k->>'keyPosition' is not null as in_key,
                 case when c->>'historyType' in ('text', 'character varying', 'bpchar')
                      then 'collate "default"' end as as_in_history,
                 case when k->>'type' = c->>'type' then k->>'historyName' end as target,
                 history is null or coalesce(k->>'type' = c->>'type' and k->>'historyType' = c->>'historyType'
                                             and (c->>'historyType' <> 'text' or c->>'type' = 'text'), false) as plain
          from jsonb_array_elements(${adm(db, 'columns_of')}(relation)) with ordinality as live (c, number)
          left join jsonb_array_elements(kept) as k on
            case when split_part(k->>'place', '.', 1) = split_part(c->>'place', '.', 1)
                 then k->>'place' = c->>'place' else k->>'name' = c->>'name' end
        ),
        spelled as (
          select *,
                 format(case when plain then 'r.%I' else '${adm(db, 'exact_text')}(r.%I)' end, name) as source,
                 -- An entry for a new row holds its key only.
                 case when old_rows is null then case when in_key then 'n.' || alias else 'null' end
                      when in_key and new_rows is not null then format('coalesce(o.%1$s, n.%1$s)', alias)
                      else 'o.' || alias end as value
          from live
          order by number
        )
        select string_agg(source || ' as ' || alias, ', ') as sources,
               string_agg('o.' || alias, ', ') as old_row,
               string_agg('n.' || alias, ', ') as new_row,
               string_agg(format(' and o.%1$s = n.%1$s %2$s', alias, as_in_history), '') filter (where in_key) as same_key,
               string_agg(', ' || quote_ident(target), '') filter (where value <> 'null') as targets,
               string_agg(', ' || value, '') filter (where target is not null and value <> 'null') as "values",
               string_agg(format('jsonb_build_object(%L, jsonb_build_object(''name'', %L, ''value'', %s))',
                                 place, name, value), ' || ') filter (where target is null) as pending,
               string_agg('h.' || quote_ident(target), ', ') as entry_row,
               string_agg(source, ', ') filter (where target is not null) as live_row,
               string_agg('n.' || alias, ', ') filter (where target is not null) as kept_row,
               string_agg(' and h.' || quote_ident(target) || ' = n.' || alias, '') filter (where in_key) as entry_key,
               string_agg(' and ' || source || ' = n.' || alias, '') filter (where in_key) as live_key
        into parts
        from spelled;

        if new_rows is null then
          changes := format(side, parts.sources, old_rows) || ' as o';
        elsif old_rows is null then
          changes := format(side, parts.sources, new_rows) || ' as n';
        elsif operation = 'update one' then
          -- Most updates are of one row, and need no hash table. For any other, this records nothing.
          changes := format(
            '%s as o, %s as n
             where not exists (select from %s as r offset 1) %s and record_image_ne(o.whole, n.whole)',
            format(side, parts.sources, old_rows), format(side, parts.sources, new_rows), old_rows,
            parts.same_key);
          kind := '''update''';
        else
          -- The filter keeps every row, but makes the planner expect few. A hash table grows when it must, while
          -- a plan made for a large statement would build a large one for each small statement after it.
          side := '(select * from (select row_number() over () as position, %s from %s as r) as numbered
                    where position + 0 = position)';
          -- Rows are compared as bytes, which needs no equality of their types. A row whose key changed finds no
          -- partner, and so ends under one key and begins under the other. A full join is never a nested loop.
          changes := format(
            '%s as o full join %s as n on o.position = n.position %s
             where o.position is null or n.position is null or record_image_ne(row(%s), row(%s))',
            format(side, parts.sources, old_rows), format(side, parts.sources, new_rows),
            parts.same_key, parts.old_row, parts.new_row);
          kind := 'case when o.position is null then ''insert'' when n.position is null then ''delete''
                        else ''update'' end';
          ordinal := 'coalesce(o.position, n.position)';
        end if;

        if nested is not null and new_rows is not null and parts.entry_row is not null then
          -- An application's AFTER trigger may have changed the row again, and that change was recorded first.
          step := format(
            'coalesce(case when %1$s is not null then (
               select max(h.history_step) - 1 from %2$s as h
               where h.history_step > %1$s - ${raw(String(stepStride))}
                 and h.history_transaction = pg_current_xact_id() %3$s
                 and h.history_operation <> ''insert'' and record_image_eq(row(%4$s), row(%5$s))
                 and not exists (select from %6$s as r where record_image_eq(row(%7$s), row(%5$s)) %8$s)
             ) end, %9$s)',
            nested, history, parts.entry_key, parts.entry_row, parts.kept_row,
            relation, parts.live_row, parts.live_key, step);
        end if;

        statement := case when history is null then format('select %s::text from %s', kind, changes) else format(
          'insert into %s (
             history_step, history_position, history_at, history_began, history_transaction, history_batch,
             history_operation, history_role, history_user, history_pending %s)
           select %s, %s, clock_timestamp(), now(), pg_current_xact_id(), %s, %s, %s, %s %s
           from %s',
          history, parts.targets, step, ordinal, batch, kind, ${stamps}, coalesce(parts.pending, 'null'),
          parts."values", changes) end;
        if nested is null then return statement; end if;
        return format(
          'with written (kind) as (%s %s)
           select count(*) filter (where kind = ''insert''), count(*) filter (where kind = ''update''),
                  count(*) filter (where kind in (''delete'', ''truncate''))
           from written',
          statement, case when history is not null then 'returning history_operation' end);
      end $$`,
  };
}
