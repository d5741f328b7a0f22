-- The schema of a small warehouse that uses every feature. See stored-format.md; `npm run schema` writes it.

CREATE SCHEMA adm;

CREATE SCHEMA apb;

CREATE SCHEMA apv;

CREATE SCHEMA history;

CREATE SCHEMA psa;

CREATE SCHEMA psb;

CREATE SCHEMA psv;

CREATE SCHEMA tsa;

CREATE FUNCTION adm.capture_1() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET jit TO 'off'
    AS $_$
    #variable_conflict use_variable
    begin
      
    if concat(current_setting('adm.batch', true), current_setting('adm.nested_1', true)) = ''
       and pg_trigger_depth() = 1 and 
    (case when "adm"."origin"() = '<origin>'
          then "adm"."columns_of"('<oid>'::regclass) = '[{"name":"id","type":"integer","place":"<origin>.1","historyType":"integer"},{"name":"customer_id","type":"text","place":"<origin>.3","historyType":"text"},{"name":"body","type":"text","place":"<origin>.4","historyType":"text"},{"name":"create_batch_id","type":"integer","place":"<origin>.5","historyType":"integer"},{"name":"created_by","type":"text","place":"<origin>.6","historyType":"text"},{"name":"created_at","type":"timestamp with time zone","place":"<origin>.7","historyType":"timestamp with time zone"},{"name":"update_batch_id","type":"integer","place":"<origin>.8","historyType":"integer"},{"name":"update_by","type":"text","place":"<origin>.9","historyType":"text"},{"name":"update_at","type":"timestamp with time zone","place":"<origin>.10","historyType":"timestamp with time zone"}]'::jsonb
     end) and not "adm"."was_rewritten"('<oid>'::regclass)
    then
      if tg_op = 'UPDATE' then
        insert into "history"."ticket" (
             history_step, history_position, history_at, history_began, history_transaction, history_batch,
             history_operation, history_role, history_user, history_pending , id, customer_id, body, create_batch_id, created_by, created_at, update_batch_id, update_by, update_at)
           select nextval('"adm"."history_step"'), 1, clock_timestamp(), now(), pg_current_xact_id(), null, 'update', 
    coalesce(nullif(current_setting('role'), 'none'), session_user::text),
    nullif(current_setting('adm.user_name', true), ''), null , coalesce(o.c1, n.c1), o.c2, o.c3, o.c4, o.c5, o.c6, o.c7, o.c8, o.c9
           from (select r.id as c1, r.customer_id as c2, r.body as c3, r.create_batch_id as c4, r.created_by as c5, r.created_at as c6, r.update_batch_id as c7, r.update_by as c8, r.update_at as c9, r.*::record as whole from red_old as r) as o, (select r.id as c1, r.customer_id as c2, r.body as c3, r.create_batch_id as c4, r.created_by as c5, r.created_at as c6, r.update_batch_id as c7, r.update_by as c8, r.update_at as c9, r.*::record as whole from red_new as r) as n
             where not exists (select from red_old as r offset 1)  and o.c1 = n.c1  and record_image_ne(o.whole, n.whole);
        if found then return null; end if;
        insert into "history"."ticket" (
             history_step, history_position, history_at, history_began, history_transaction, history_batch,
             history_operation, history_role, history_user, history_pending , id, customer_id, body, create_batch_id, created_by, created_at, update_batch_id, update_by, update_at)
           select (select nextval('"adm"."history_step"')), coalesce(o.position, n.position), clock_timestamp(), now(), pg_current_xact_id(), null, case when o.position is null then 'insert' when n.position is null then 'delete'
                        else 'update' end, 
    coalesce(nullif(current_setting('role'), 'none'), session_user::text),
    nullif(current_setting('adm.user_name', true), ''), null , coalesce(o.c1, n.c1), o.c2, o.c3, o.c4, o.c5, o.c6, o.c7, o.c8, o.c9
           from (select * from (select row_number() over () as position, r.id as c1, r.customer_id as c2, r.body as c3, r.create_batch_id as c4, r.created_by as c5, r.created_at as c6, r.update_batch_id as c7, r.update_by as c8, r.update_at as c9 from red_old as r) as numbered
                    where position + 0 = position) as o full join (select * from (select row_number() over () as position, r.id as c1, r.customer_id as c2, r.body as c3, r.create_batch_id as c4, r.created_by as c5, r.created_at as c6, r.update_batch_id as c7, r.update_by as c8, r.update_at as c9 from red_new as r) as numbered
                    where position + 0 = position) as n on o.position = n.position  and o.c1 = n.c1 
             where o.position is null or n.position is null or record_image_ne(row(o.c1, o.c2, o.c3, o.c4, o.c5, o.c6, o.c7, o.c8, o.c9), row(n.c1, n.c2, n.c3, n.c4, n.c5, n.c6, n.c7, n.c8, n.c9));
        return null;
      elsif tg_op = 'INSERT' then
        insert into "history"."ticket" (
             history_step, history_position, history_at, history_began, history_transaction, history_batch,
             history_operation, history_role, history_user, history_pending , id)
           select nextval('"adm"."history_step"'), 1, clock_timestamp(), now(), pg_current_xact_id(), null, 'insert', 
    coalesce(nullif(current_setting('role'), 'none'), session_user::text),
    nullif(current_setting('adm.user_name', true), ''), null , n.c1
           from (select r.id as c1, r.customer_id as c2, r.body as c3, r.create_batch_id as c4, r.created_by as c5, r.created_at as c6, r.update_batch_id as c7, r.update_by as c8, r.update_at as c9, r.*::record as whole from red_new as r) as n;
        return null;
      elsif tg_op = 'DELETE' then
        insert into "history"."ticket" (
             history_step, history_position, history_at, history_began, history_transaction, history_batch,
             history_operation, history_role, history_user, history_pending , id, customer_id, body, create_batch_id, created_by, created_at, update_batch_id, update_by, update_at)
           select nextval('"adm"."history_step"'), 1, clock_timestamp(), now(), pg_current_xact_id(), null, 'delete', 
    coalesce(nullif(current_setting('role'), 'none'), session_user::text),
    nullif(current_setting('adm.user_name', true), ''), null , o.c1, o.c2, o.c3, o.c4, o.c5, o.c6, o.c7, o.c8, o.c9
           from (select r.id as c1, r.customer_id as c2, r.body as c3, r.create_batch_id as c4, r.created_by as c5, r.created_at as c6, r.update_batch_id as c7, r.update_by as c8, r.update_at as c9, r.*::record as whole from red_old as r) as o;
        return null;
      end if;
    end if;
      declare
        step bigint := nextval('"adm"."history_step"');
        batch integer := (case when pg_catalog.current_setting('adm.batch', true) operator(pg_catalog.<>) '' then pg_catalog.current_setting('adm.batch', true) end)::integer;
        nested bigint := (case when pg_catalog.current_setting('adm.nested_1', true) operator(pg_catalog.<>) '' then pg_catalog.current_setting('adm.nested_1', true) end)::bigint;
        inserted bigint;
        updated bigint;
        deleted bigint;
        truncated text;
      begin
        if "adm"."was_rewritten"('<oid>'::regclass) then perform "adm"."note_alterations"('1'); end if;
        
    if nested is null and 
    (case when "adm"."origin"() = '<origin>'
          then "adm"."columns_of"('<oid>'::regclass) = '[{"name":"id","type":"integer","place":"<origin>.1","historyType":"integer"},{"name":"customer_id","type":"text","place":"<origin>.3","historyType":"text"},{"name":"body","type":"text","place":"<origin>.4","historyType":"text"},{"name":"create_batch_id","type":"integer","place":"<origin>.5","historyType":"integer"},{"name":"created_by","type":"text","place":"<origin>.6","historyType":"text"},{"name":"created_at","type":"timestamp with time zone","place":"<origin>.7","historyType":"timestamp with time zone"},{"name":"update_batch_id","type":"integer","place":"<origin>.8","historyType":"integer"},{"name":"update_by","type":"text","place":"<origin>.9","historyType":"text"},{"name":"update_at","type":"timestamp with time zone","place":"<origin>.10","historyType":"timestamp with time zone"}]'::jsonb
     end) then
      if tg_op = 'UPDATE' then
        insert into "history"."ticket" (
             history_step, history_position, history_at, history_began, history_transaction, history_batch,
             history_operation, history_role, history_user, history_pending , id, customer_id, body, create_batch_id, created_by, created_at, update_batch_id, update_by, update_at)
           select step, 1, clock_timestamp(), now(), pg_current_xact_id(), batch, 'update', 
    coalesce(nullif(current_setting('role'), 'none'), session_user::text),
    nullif(current_setting('adm.user_name', true), ''), null , coalesce(o.c1, n.c1), o.c2, o.c3, o.c4, o.c5, o.c6, o.c7, o.c8, o.c9
           from (select r.id as c1, r.customer_id as c2, r.body as c3, r.create_batch_id as c4, r.created_by as c5, r.created_at as c6, r.update_batch_id as c7, r.update_by as c8, r.update_at as c9, r.*::record as whole from red_old as r) as o, (select r.id as c1, r.customer_id as c2, r.body as c3, r.create_batch_id as c4, r.created_by as c5, r.created_at as c6, r.update_batch_id as c7, r.update_by as c8, r.update_at as c9, r.*::record as whole from red_new as r) as n
             where not exists (select from red_old as r offset 1)  and o.c1 = n.c1  and record_image_ne(o.whole, n.whole);
        if found then updated := 1; end if;
      elsif tg_op = 'INSERT' then
        insert into "history"."ticket" (
             history_step, history_position, history_at, history_began, history_transaction, history_batch,
             history_operation, history_role, history_user, history_pending , id)
           select step, 1, clock_timestamp(), now(), pg_current_xact_id(), batch, 'insert', 
    coalesce(nullif(current_setting('role'), 'none'), session_user::text),
    nullif(current_setting('adm.user_name', true), ''), null , n.c1
           from (select r.id as c1, r.customer_id as c2, r.body as c3, r.create_batch_id as c4, r.created_by as c5, r.created_at as c6, r.update_batch_id as c7, r.update_by as c8, r.update_at as c9, r.*::record as whole from red_new as r) as n;
        get diagnostics inserted = row_count;
      elsif tg_op = 'DELETE' then
        insert into "history"."ticket" (
             history_step, history_position, history_at, history_began, history_transaction, history_batch,
             history_operation, history_role, history_user, history_pending , id, customer_id, body, create_batch_id, created_by, created_at, update_batch_id, update_by, update_at)
           select step, 1, clock_timestamp(), now(), pg_current_xact_id(), batch, 'delete', 
    coalesce(nullif(current_setting('role'), 'none'), session_user::text),
    nullif(current_setting('adm.user_name', true), ''), null , o.c1, o.c2, o.c3, o.c4, o.c5, o.c6, o.c7, o.c8, o.c9
           from (select r.id as c1, r.customer_id as c2, r.body as c3, r.create_batch_id as c4, r.created_by as c5, r.created_at as c6, r.update_batch_id as c7, r.update_by as c8, r.update_at as c9, r.*::record as whole from red_old as r) as o;
        get diagnostics deleted = row_count;
      end if;
    end if;
        if coalesce(inserted, updated, deleted) is not null then
          null; -- It is recorded.
        elsif tg_op = 'TRUNCATE' or not coalesce(
    (case when "adm"."origin"() = '<origin>'
          then "adm"."columns_of"('<oid>'::regclass) = '[{"name":"id","type":"integer","place":"<origin>.1","historyType":"integer"},{"name":"customer_id","type":"text","place":"<origin>.3","historyType":"text"},{"name":"body","type":"text","place":"<origin>.4","historyType":"text"},{"name":"create_batch_id","type":"integer","place":"<origin>.5","historyType":"integer"},{"name":"created_by","type":"text","place":"<origin>.6","historyType":"text"},{"name":"created_at","type":"timestamp with time zone","place":"<origin>.7","historyType":"timestamp with time zone"},{"name":"update_batch_id","type":"integer","place":"<origin>.8","historyType":"integer"},{"name":"update_by","type":"text","place":"<origin>.9","historyType":"text"},{"name":"update_at","type":"timestamp with time zone","place":"<origin>.10","historyType":"timestamp with time zone"}]'::jsonb
     end), false) then
          if tg_op = 'TRUNCATE' then 
    -- A detached partition keeps its trigger.
    if not exists (select from "adm"."tracked_table" as t
                   where t.id = '1' and t.relation = tg_relid) then
      return null;
    end if;
    if 'true' and (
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
      limit 1); end if;
          execute "adm"."capture_statement"(
            tg_relid, '"history"."ticket"', '[{"name":"id","type":"integer","place":"<origin>.1","historyName":"id","historyType":"integer","keyPosition":0,"dropped":false,"addedStep":"999","retypedStep":"0","rewrittenSteps":[],"alteredBefore":{}},{"name":"customer_id","type":"text","place":"<origin>.3","historyName":"customer_id","historyType":"text","keyPosition":null,"dropped":false,"addedStep":"2999","retypedStep":"0","rewrittenSteps":[],"alteredBefore":{}},{"name":"body","type":"text","place":"<origin>.4","historyName":"body","historyType":"text","keyPosition":null,"dropped":false,"addedStep":"3999","retypedStep":"0","rewrittenSteps":[],"alteredBefore":{}},{"name":"create_batch_id","type":"integer","place":"<origin>.5","historyName":"create_batch_id","historyType":"integer","keyPosition":null,"dropped":false,"addedStep":"4999","retypedStep":"0","rewrittenSteps":[],"alteredBefore":{}},{"name":"created_by","type":"text","place":"<origin>.6","historyName":"created_by","historyType":"text","keyPosition":null,"dropped":false,"addedStep":"5999","retypedStep":"0","rewrittenSteps":[],"alteredBefore":{}},{"name":"created_at","type":"timestamp with time zone","place":"<origin>.7","historyName":"created_at","historyType":"timestamp with time zone","keyPosition":null,"dropped":false,"addedStep":"6999","retypedStep":"0","rewrittenSteps":[],"alteredBefore":{}},{"name":"update_batch_id","type":"integer","place":"<origin>.8","historyName":"update_batch_id","historyType":"integer","keyPosition":null,"dropped":false,"addedStep":"7999","retypedStep":"0","rewrittenSteps":[],"alteredBefore":{}},{"name":"update_by","type":"text","place":"<origin>.9","historyName":"update_by","historyType":"text","keyPosition":null,"dropped":false,"addedStep":"8999","retypedStep":"0","rewrittenSteps":[],"alteredBefore":{}},{"name":"update_at","type":"timestamp with time zone","place":"<origin>.10","historyName":"update_at","historyType":"timestamp with time zone","keyPosition":null,"dropped":false,"addedStep":"9999","retypedStep":"0","rewrittenSteps":[],"alteredBefore":{}}]'::jsonb, lower(tg_op),
            case when tg_op <> 'INSERT' then coalesce(truncated, 'red_old') end,
            case when tg_op in ('INSERT', 'UPDATE') then 'red_new' end,
            '$3', '$4', '$5')
          into inserted, updated, deleted using old, new, step, batch, nested;
        elsif tg_op = 'UPDATE' then
          with written (kind) as (insert into "history"."ticket" (
             history_step, history_position, history_at, history_began, history_transaction, history_batch,
             history_operation, history_role, history_user, history_pending , id, customer_id, body, create_batch_id, created_by, created_at, update_batch_id, update_by, update_at)
           select coalesce(case when nested is not null then (
               select max(h.history_step) - 1 from "history"."ticket" as h
               where h.history_step > nested - 1000
                 and h.history_transaction = pg_current_xact_id()  and h.id = n.c1
                 and h.history_operation <> 'insert' and record_image_eq(row(h.id, h.customer_id, h.body, h.create_batch_id, h.created_by, h.created_at, h.update_batch_id, h.update_by, h.update_at), row(n.c1, n.c2, n.c3, n.c4, n.c5, n.c6, n.c7, n.c8, n.c9))
                 and not exists (select from public.ticket as r where record_image_eq(row(r.id, r.customer_id, r.body, r.create_batch_id, r.created_by, r.created_at, r.update_batch_id, r.update_by, r.update_at), row(n.c1, n.c2, n.c3, n.c4, n.c5, n.c6, n.c7, n.c8, n.c9))  and r.id = n.c1)
             ) end, step), coalesce(o.position, n.position), clock_timestamp(), now(), pg_current_xact_id(), batch, case when o.position is null then 'insert' when n.position is null then 'delete'
                        else 'update' end, 
    coalesce(nullif(current_setting('role'), 'none'), session_user::text),
    nullif(current_setting('adm.user_name', true), ''), null , coalesce(o.c1, n.c1), o.c2, o.c3, o.c4, o.c5, o.c6, o.c7, o.c8, o.c9
           from (select * from (select row_number() over () as position, r.id as c1, r.customer_id as c2, r.body as c3, r.create_batch_id as c4, r.created_by as c5, r.created_at as c6, r.update_batch_id as c7, r.update_by as c8, r.update_at as c9 from red_old as r) as numbered
                    where position + 0 = position) as o full join (select * from (select row_number() over () as position, r.id as c1, r.customer_id as c2, r.body as c3, r.create_batch_id as c4, r.created_by as c5, r.created_at as c6, r.update_batch_id as c7, r.update_by as c8, r.update_at as c9 from red_new as r) as numbered
                    where position + 0 = position) as n on o.position = n.position  and o.c1 = n.c1 
             where o.position is null or n.position is null or record_image_ne(row(o.c1, o.c2, o.c3, o.c4, o.c5, o.c6, o.c7, o.c8, o.c9), row(n.c1, n.c2, n.c3, n.c4, n.c5, n.c6, n.c7, n.c8, n.c9)) returning history_operation)
           select count(*) filter (where kind = 'insert'), count(*) filter (where kind = 'update'),
                  count(*) filter (where kind in ('delete', 'truncate'))
           from written into inserted, updated, deleted;
        elsif tg_op = 'INSERT' then
          with written (kind) as (insert into "history"."ticket" (
             history_step, history_position, history_at, history_began, history_transaction, history_batch,
             history_operation, history_role, history_user, history_pending , id)
           select coalesce(case when nested is not null then (
               select max(h.history_step) - 1 from "history"."ticket" as h
               where h.history_step > nested - 1000
                 and h.history_transaction = pg_current_xact_id()  and h.id = n.c1
                 and h.history_operation <> 'insert' and record_image_eq(row(h.id, h.customer_id, h.body, h.create_batch_id, h.created_by, h.created_at, h.update_batch_id, h.update_by, h.update_at), row(n.c1, n.c2, n.c3, n.c4, n.c5, n.c6, n.c7, n.c8, n.c9))
                 and not exists (select from public.ticket as r where record_image_eq(row(r.id, r.customer_id, r.body, r.create_batch_id, r.created_by, r.created_at, r.update_batch_id, r.update_by, r.update_at), row(n.c1, n.c2, n.c3, n.c4, n.c5, n.c6, n.c7, n.c8, n.c9))  and r.id = n.c1)
             ) end, step), 1, clock_timestamp(), now(), pg_current_xact_id(), batch, 'insert', 
    coalesce(nullif(current_setting('role'), 'none'), session_user::text),
    nullif(current_setting('adm.user_name', true), ''), null , n.c1
           from (select r.id as c1, r.customer_id as c2, r.body as c3, r.create_batch_id as c4, r.created_by as c5, r.created_at as c6, r.update_batch_id as c7, r.update_by as c8, r.update_at as c9, r.*::record as whole from red_new as r) as n returning history_operation)
           select count(*) filter (where kind = 'insert'), count(*) filter (where kind = 'update'),
                  count(*) filter (where kind in ('delete', 'truncate'))
           from written into inserted, updated, deleted;
        else
          with written (kind) as (insert into "history"."ticket" (
             history_step, history_position, history_at, history_began, history_transaction, history_batch,
             history_operation, history_role, history_user, history_pending , id, customer_id, body, create_batch_id, created_by, created_at, update_batch_id, update_by, update_at)
           select step, 1, clock_timestamp(), now(), pg_current_xact_id(), batch, 'delete', 
    coalesce(nullif(current_setting('role'), 'none'), session_user::text),
    nullif(current_setting('adm.user_name', true), ''), null , o.c1, o.c2, o.c3, o.c4, o.c5, o.c6, o.c7, o.c8, o.c9
           from (select r.id as c1, r.customer_id as c2, r.body as c3, r.create_batch_id as c4, r.created_by as c5, r.created_at as c6, r.update_batch_id as c7, r.update_by as c8, r.update_at as c9, r.*::record as whole from red_old as r) as o returning history_operation)
           select count(*) filter (where kind = 'insert'), count(*) filter (where kind = 'update'),
                  count(*) filter (where kind in ('delete', 'truncate'))
           from written into inserted, updated, deleted;
        end if;

        -- The statement that set this one off is recorded later, and must know to look for it.
        if nested is null and pg_trigger_depth() > 1 then
          perform set_config('adm.nested_1', step::text, true);
        end if;
        if batch is not null then
          perform "adm"."count_write"(
            batch, '1', coalesce(inserted, 0), coalesce(updated, 0), coalesce(deleted, 0));
        end if;
        return null;
      end;
    end$_$;

CREATE FUNCTION adm.capture_statement(relation regclass, history text, kept jsonb, operation text, old_rows text, new_rows text, step text, batch text, nested text) RETURNS text
    LANGUAGE plpgsql STABLE
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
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
          from jsonb_array_elements("adm"."columns_of"(relation)) with ordinality as live (c, number)
          left join jsonb_array_elements(kept) as k on
            case when split_part(k->>'place', '.', 1) = split_part(c->>'place', '.', 1)
                 then k->>'place' = c->>'place' else k->>'name' = c->>'name' end
        ),
        spelled as (
          select *,
                 format(case when plain then 'r.%I' else '"adm"."exact_text"(r.%I)' end, name) as source,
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
               where h.history_step > %1$s - 1000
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
          history, parts.targets, step, ordinal, batch, kind, '
    coalesce(nullif(current_setting(''role''), ''none''), session_user::text),
    nullif(current_setting(''adm.user_name'', true), '''')', coalesce(parts.pending, 'null'),
          parts."values", changes) end;
        if nested is null then return statement; end if;
        return format(
          'with written (kind) as (%s %s)
           select count(*) filter (where kind = ''insert''), count(*) filter (where kind = ''update''),
                  count(*) filter (where kind in (''delete'', ''truncate''))
           from written',
          statement, case when history is not null then 'returning history_operation' end);
      end $_$;

CREATE FUNCTION adm.close_batch(batch integer, status text DEFAULT 'done'::text) RETURNS json
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
      declare
        summary json;
        ended integer;
      begin
        if status is null or status not in ('done', 'failed') then
          raise exception 'a batch is closed as ''done'' or ''failed''' using errcode = 'RA003';
        end if;
        summary := "adm"."sum_batch"(batch, status = 'done');
        update "adm"."run" set status = close_batch.status, counts = summary, ended_at = clock_timestamp(),
                          done_in = case when close_batch.status = 'done' then pg_current_xact_id() end
        where run_group = batch and kind = 'batch'
        returning id into ended;
        if status = 'done' then
          insert into "adm"."run_log" (run, level, code, message, details)
          values (ended, 'info', 'RUN_DONE', 'The run is done.', json_build_object('counts', summary));
        else
          insert into "adm"."run_log" (run, level, code, message, details) values (ended, 'error', 'APPLICATION_ERROR', 'The batch was closed as failed.', '{}');
        end if;
        return summary;
      end $$;

CREATE FUNCTION adm.close_extract(batch integer, relation regclass) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
      declare
        held "adm"."run" := "adm"."hold_batch"(batch, false);
        tracked integer := (
          select id from "adm"."tracked_table" as t where t.relation = close_extract.relation);
      begin
        if tracked is null then
          raise exception '% is not tracked', relation using errcode = 'RA003';
        end if;
        -- It waits for this table's writers only: those of another may be closing theirs at the same moment.
        perform pg_advisory_xact_lock(hashtextextended(concat_ws(' ', 'adm'::text, 'extract', batch, tracked), 0));
        insert into "adm"."closed_extract" values (batch, tracked) on conflict do nothing;
        if not found then return; end if;
        insert into "adm"."batch_write" values (batch, tracked, 0, 0, 0);
        insert into "adm"."run_log" (run, level, code, message, details)
        select held.id, 'info', 'EXTRACT_CLOSED', format('The part for %s is closed.', relation),
               json_build_object('table', table_name, 'counts', json_build_object('inserted', inserted, 'updated', updated, 'deleted', deleted))
        from "adm"."count_batch"(batch)
        where table_name = relation::text;
      end $$;

CREATE FUNCTION adm.columns_of(relation regclass) RETURNS jsonb
    LANGUAGE plpgsql IMMUTABLE
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
      declare
        -- Column numbers hold only until a dump is restored.
        origin text := relation::oid || '-' || "adm"."origin"();
        columns jsonb := '[]';
        number smallint := 0;
        name text;
        declared regtype;
        base regtype;
      begin
        if has_table_privilege(relation, 'select') is null then return null; end if;
        for name in execute format(
          'select json_object_keys(to_json(r.*)) from (select (null::%s).*) as r', relation)
        loop
          loop
            number := number + 1;
            exit when has_column_privilege(relation, number, 'select') is not null;
          end loop;
          execute format('select pg_typeof(%1$s), pg_typeof(coalesce(%1$s, null))',
                         format('(null::%s).%I', relation, name)) into declared, base;
          columns := columns || jsonb_build_object(
            'name', name,
            'place', origin || '.' || number,
            'type', format_type(declared, -1),
            -- A history column of the application's own type would block DROP TYPE, or go with it.
            'historyType', case when base::oid < 16384 then format_type(base, -1) else 'text' end);
        end loop;
        return columns;
      end $_$;

CREATE FUNCTION adm.converts_exactly(query text, type text) RETURNS boolean
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
      declare
        exact boolean;
      begin
        execute format('select not exists (select from (%s) as old (value) where value::%s::text <> value)',
                       query, type) into exact;
        return exact;
      exception when data_exception then
        return false;
      end $$;

CREATE FUNCTION adm.count_batch(batch integer) RETURNS TABLE(table_name text, inserted bigint, updated bigint, deleted bigint)
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
      begin
        if not exists (select from "adm"."run" where run_group = batch and kind = 'batch') then
          raise exception 'there is no batch %', batch using errcode = 'RA001';
        end if;
        return query
          select t.relation::text, sum(w.inserted)::bigint, sum(w.updated)::bigint, sum(w.deleted)::bigint
          from "adm"."batch_write" as w
          join "adm"."tracked_table" as t on t.id = w.tracked
          where w.batch = count_batch.batch
          group by t.id
          order by t.id;
      end $$;

CREATE FUNCTION adm.count_write(batch integer, tracked integer, inserted bigint, updated bigint, deleted bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
      begin
        if 
    ((case when pg_catalog.current_setting('adm.undoing', true) operator(pg_catalog.<>) '' then pg_catalog.current_setting('adm.undoing', true) end) is not null
     and pg_catalog.has_schema_privilege(
  (case when pg_catalog.current_setting('role') operator(pg_catalog.<>) 'none'
        then pg_catalog.current_setting('role') else session_user::pg_catalog.text end)::pg_catalog.name, 'adm', 'create')) then return; end if;
        perform "adm"."hold_batch"(batch, false);
        if inserted + updated + deleted = 0 then return; end if;
        perform pg_advisory_xact_lock_shared(hashtextextended(concat_ws(' ', 'adm'::text, 'extract', batch, tracked), 0));
        if exists (select from "adm"."closed_extract" as closed
                   where (closed.batch, closed.tracked) = (count_write.batch, count_write.tracked)) then
          raise exception 'the part of batch % for this table is closed', batch
            using errcode = 'RA002', hint = 'Write in another batch.';
        end if;
        insert into "adm"."batch_write" values (batch, tracked, inserted, updated, deleted);
      end $$;

CREATE FUNCTION adm.create_batch(dataset text DEFAULT NULL::text, user_name text DEFAULT NULL::text) RETURNS integer
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
      declare
        batch integer;
        started integer;
      begin
        if '' in (dataset, user_name)
           or greatest(octet_length(dataset), octet_length(user_name)) > '1000' then
          raise exception 'a data set or user is named by 1 to % bytes', '1000'
            using errcode = 'RA003';
        end if;
        insert into "adm"."run_group" default values returning id into batch;
        insert into "adm"."run" (run_group, kind, dataset, user_name)
        values (batch, 'batch', dataset, coalesce(user_name, 
  (case when pg_catalog.current_setting('role') operator(pg_catalog.<>) 'none'
        then pg_catalog.current_setting('role') else session_user::pg_catalog.text end)))
        returning id into started;
        insert into "adm"."run_log" (run, level, code, message, details) values (started, 'info', 'RUN_STARTED', 'The run started.', '{}');
        return batch;
      end $$;

CREATE FUNCTION adm.exact_text(value anyelement) RETURNS text
    LANGUAGE plpgsql STABLE
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET "DateStyle" TO 'ISO, YMD'
    SET "IntervalStyle" TO 'postgres'
    SET "TimeZone" TO 'UTC'
    SET extra_float_digits TO '1'
    SET bytea_output TO 'hex'
    AS $$ begin return value::text; end $$;

CREATE FUNCTION adm.find_natural_keys(key_map regclass, uids bigint[]) RETURNS TABLE(uid bigint, natural_key text)
    LANGUAGE plpgsql STABLE
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET work_mem TO '32MB'
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$ begin
      return query execute format($query$
        select uid::bigint, coalesce(long_key, key) collate "default" from %s
        where uid = any($1) and not alias$query$, key_map)
      using uids;
    end $_$;

CREATE FUNCTION adm.find_uids(key_map regclass, keys text, key_count integer, OUT uids text, OUT unknown bigint) RETURNS record
    LANGUAGE plpgsql STABLE
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET work_mem TO '32MB'
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$ begin
      execute format($query$
        select array_to_string(array_agg(uid order by place), ',', '0'),
               count(distinct key) filter (where uid is null)
        from (
          select place, key, (select uid from %s map where map.key = asked.key) as uid
          from string_to_table($1 collate "C", chr(10)) with ordinality asked (key, place)
          limit $2
        ) found$query$, key_map)
      into uids, unknown using keys, key_count;
    end $_$;

CREATE FUNCTION adm.fused_keys() RETURNS TABLE(table_name text, bsk bigint, entity_bsk bigint)
    LANGUAGE plpgsql STABLE
    AS $$begin return query table "adm"."fused_key"; end$$;

CREATE FUNCTION adm.guard_history() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
    declare
      committed boolean := true;
    begin
      if tg_nargs > 0 then
        execute format('select exists (select from %I.%I where run = ($1).%I)', tg_table_schema, tg_argv[1], tg_argv[0])
          into committed using old;
      end if;
      if committed then
        raise insufficient_privilege using message =
          format('only the owner and loaders have the privilege to %s such rows of %I.%I', tg_op, tg_table_schema, tg_table_name);
      end if;
      return null;
    end$_$;

CREATE TABLE adm.run (
    id integer NOT NULL,
    run_group integer NOT NULL,
    kind text NOT NULL,
    status text DEFAULT 'running'::text NOT NULL,
    table_name text,
    business_date text COLLATE pg_catalog."C",
    dataset text,
    fact_family text,
    parser_version text,
    channel text,
    user_name text,
    parameters jsonb DEFAULT '{}'::jsonb NOT NULL,
    checksum text,
    counts json DEFAULT '{}'::json NOT NULL,
    started_at timestamp(3) with time zone DEFAULT clock_timestamp() NOT NULL,
    ended_at timestamp(3) with time zone,
    done_in xid8,
    reverses integer,
    reversed_by integer,
    purged_by integer,
    host text,
    pid integer,
    heartbeat_at timestamp with time zone,
    admitted boolean DEFAULT false NOT NULL,
    CONSTRAINT run_status_check CHECK ((status = ANY (ARRAY['running'::text, 'done'::text, 'skipped'::text, 'failed'::text, 'held'::text, 'reversed'::text])))
);

CREATE FUNCTION adm.hold_batch(batch integer, alone boolean) RETURNS adm.run
    LANGUAGE plpgsql
    AS $$
      declare
        held "adm"."run";
      begin
        if alone then
          select * into held from "adm"."run" where run_group = batch and kind = 'batch' for update;
        else
          select * into held from "adm"."run" where run_group = batch and kind = 'batch' for key share;
        end if;
        if held.status is distinct from 'running' then
          raise exception 'batch % is not open', batch using errcode = 'RA001', hint = 'Open a new batch.';
        end if;
        return held;
      end $$;

CREATE FUNCTION adm.index_key_map(domain_name text) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
    declare map text;
    begin
      update "adm"."key_domain" set indexed = true, unfinished = null where name = domain_name and not indexed returning key_map into map;
      if found then
        execute format('
    create unique index %3$I on %1$I.%2$I (key);
    create unique index %4$I on %1$I.%2$I (uid) where not alias', 'adm', map, map || '_key', map || '_uid');
      end if;
    end$_$;

CREATE FUNCTION adm.index_table(name text) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
    begin
      if not exists (select from "adm"."table_definition" where table_name = name) then
        raise 'The table % is not one of history.', name using errcode = 'insufficient_privilege';
      end if;
      if exists (select from pg_index where indrelid = format('%I.%I', 'psa', name || '_st')::regclass) then
        return;
      end if;
      execute format('set local maintenance_work_mem = ''256MB''; create index on %1$I.%3$I (bsk, tdate_to, bdate_to); create index on %1$I.%4$I (bsk, stated_date); create index on %2$I.%4$I using brin (run, line, bsk) with (autosummarize = on); create index on %2$I.%4$I (run) where line <= 5000',
                     'psa', 'tsa', name, name || '_st', name || '_ht', name || ' idx');
      if to_regclass(format('%I.%I', 'psa', name || '_ht')) is null then
        return;
      end if;
      execute format('create index on %1$I.%5$I (parent_bsk); create index if not exists %6$I on %2$I.%4$I using gin (mentions) where mentions is not null',
                     'psa', 'tsa', name, name || '_st', name || '_ht', name || ' idx');
    end$_$;

CREATE FUNCTION adm.mark_lock(key bigint, shared boolean) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    declare
      entry text := concat(' ', key, shared);
      marked text := current_setting('red.marked_locks', true);
      is_current boolean := current_setting('transaction_isolation') in ('read committed', 'read uncommitted');
      own integer := 0;
    begin
      if strpos(marked, entry) > 0 or current_setting('transaction_read_only')::boolean then return; end if;
      if not shared then
        if not is_current then
          insert into "adm"."lock_mark" select key, generate_series(0, '256') on conflict do nothing;
        end if;
        insert into "adm"."lock_mark" values (key, own) on conflict (lock, slot) do update set slot = own;
      else
        if not is_current then
          begin
            insert into "adm"."lock_mark" values (key, 0) on conflict do nothing;
            -- Other sharers would wait for a new row.
            if found then raise no_data_found; end if;
          exception when no_data_found then
          end;
        end if;
        for turn in 0..'256' loop
          own := 1 + (pg_backend_pid() + turn) % '256';
          if turn = '256' then
            perform pg_advisory_xact_lock(key # own);
          elsif not pg_try_advisory_xact_lock(key # own) then
            continue;
          end if;
          if is_current or turn = '256' then
            insert into "adm"."lock_mark" values (key, own) on conflict (lock, slot) do update set slot = own;
            exit;
          end if;
          begin
            insert into "adm"."lock_mark" values (key, own) on conflict (lock, slot) do update set slot = own;
            exit;
          exception when serialization_failure then
            -- Another sharer has used this slot since the snapshot, which is no conflict.
          end;
        end loop;
      end if;
      marked := set_config('red.marked_locks', concat(marked, entry), true);
    end$$;

CREATE FUNCTION adm.note_alterations(tracked integer) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    begin
      with commands as (
        select id, min(attnum) || ':' || a.xmin::text as key
        from "adm"."tracked_table" as t join pg_attribute as a on attrelid = t.relation and attnum > 0
    and (traces->'alteredBy'->>attnum::text) is distinct from a.xmin::text
        where has_history and traces is not null and id = coalesce(tracked, id)
        group by id, a.xmin::text, a.cmin::text),
      altered as (
        select id, jsonb_object_agg(key, clock_timestamp()) as seen from commands join "adm"."tracked_table" using (id)
        where traces->'alterationsSeen'->key is null group by id),
      free as (select id from "adm"."tracked_table" where id in (select id from altered) for no key update skip locked)
      update "adm"."tracked_table" as t
      set traces = traces || jsonb_build_object('alterationsSeen', seen || coalesce(traces->'alterationsSeen', '{}'))
      from altered join free using (id)
      where t.id = altered.id;
    exception when serialization_failure then
      -- Another transaction has just noted it.
      null;
    end $$;

CREATE FUNCTION adm.origin() RETURNS text
    LANGUAGE plpgsql IMMUTABLE
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
      begin
        return '"adm"."tracked_table"'::regclass::oid || '-' || (pg_control_system()).system_identifier::bit(32)::bigint;
      end $$;

CREATE FUNCTION adm.reads_history() RETURNS void
    LANGUAGE sql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$$$;

CREATE FUNCTION adm.renew_statistics(relation regclass, columns name[]) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    begin
      if not exists (select from pg_class c join pg_namespace n on n.oid = c.relnamespace
                     where c.oid = relation and n.nspname in ('psa', 'apb', 'adm')) then
        raise 'The table % is not one of the warehouse.', relation using errcode = 'insufficient_privilege';
      end if;
      execute concat('analyze ', relation,
                     ' (' || (select string_agg(quote_ident(name), ', ') from unnest(columns) as name) || ')');
    end$$;

CREATE FUNCTION adm.run_batch(steps text[]) RETURNS text
    LANGUAGE plpgsql
    SET cursor_tuple_fraction TO '1'
    AS $$
    declare
      
      oldest text;
      portal refcursor;
      line record;
      columns json;
      lines text[];
      results text;
      answer text;
      failed_schema text;
      failed_table text;
      failed_column text;
      failed_constraint text;
    begin
      -- A statement is nearly always prepared already, so the first attempt does not look.
      for attempt in 1..2 loop
        begin
          results := null;
          for step in 1..cardinality(steps) by 4 loop
            if attempt = 2 then
              if steps[step + 2] is not null and
                 not exists (select from pg_catalog.pg_prepared_statements where name = steps[step + 2]) then
                for oldest in select name from pg_catalog.pg_prepared_statements where starts_with(name, 'red_batch_')
                              order by prepare_time desc offset '499' loop
                  execute concat('deallocate ', oldest);
                end loop;
                execute concat('prepare ', steps[step + 2], ' as ', steps[step + 3]);
              end if;
            end if;
            columns := null;
            lines := null;
            if steps[step] <> 'script' then
              begin
                open portal no scroll for execute steps[step + 1];
                lines := '{}';
              exception when invalid_cursor_definition then
                -- The statement gives no rows, and has not run yet.
              end;
            end if;
            if lines is null then
              execute steps[step + 1];
            else
              loop
                fetch portal into line;
                exit when not found;
                if columns is null and steps[step] = 'named' then
                  columns := to_json(array(select json_object_keys(row_to_json(line))));
                end if;
                lines := array_append(lines, line::text);
              end loop;
              close portal;
            end if;
            results := concat_ws(',', results, json_build_array(columns, lines));
          end loop;
          answer := concat('R[', results, ']');
          exit;
        exception when others or query_canceled then
          portal := null;
          get stacked diagnostics failed_schema = schema_name, failed_table = table_name,
            failed_column = column_name, failed_constraint = constraint_name;
          answer := concat('E', json_build_object('code', sqlstate, 'message', sqlerrm, 'schema', failed_schema,
            'table', failed_table, 'column', failed_column, 'constraint', failed_constraint));
          exit when sqlstate <> '26000';
        end;
      end loop;
      return answer;
    end$$;

CREATE FUNCTION adm.stamp_1() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
    begin
      -- An undo puts the fields back as they were. The outer test only spares other writes the inner one.
      if pg_catalog.current_setting('adm.undoing', true) operator(pg_catalog.=) 'on' then
        if 
    ((case when pg_catalog.current_setting('adm.undoing', true) operator(pg_catalog.<>) '' then pg_catalog.current_setting('adm.undoing', true) end) is not null
     and pg_catalog.has_schema_privilege(
  (case when pg_catalog.current_setting('role') operator(pg_catalog.<>) 'none'
        then pg_catalog.current_setting('role') else session_user::pg_catalog.text end)::pg_catalog.name, 'adm', 'create')) and pg_catalog.pg_trigger_depth() operator(pg_catalog.=) 1 then return new; end if;
      end if;
      if tg_op operator(pg_catalog.=) 'INSERT' then
        new.create_batch_id := (case when pg_catalog.current_setting('adm.batch', true) operator(pg_catalog.<>) '' then pg_catalog.current_setting('adm.batch', true) end)::pg_catalog.int4;
        new.created_by := coalesce((case when pg_catalog.current_setting('adm.user_name', true) operator(pg_catalog.<>) '' then pg_catalog.current_setting('adm.user_name', true) end), 
  (case when pg_catalog.current_setting('role') operator(pg_catalog.<>) 'none'
        then pg_catalog.current_setting('role') else session_user::pg_catalog.text end));
        new.created_at := pg_catalog.clock_timestamp();
        new.update_batch_id := null;
        new.update_by := null;
        new.update_at := null;
        return new;
      end if;

      if pg_catalog.record_image_ne(row(new.create_batch_id, new.created_by, new.created_at, new.update_batch_id, new.update_by, new.update_at), row(old.create_batch_id, old.created_by, old.created_at, old.update_batch_id, old.update_by, old.update_at)) then
        new.create_batch_id := old.create_batch_id; new.created_by := old.created_by; new.created_at := old.created_at; new.update_batch_id := old.update_batch_id; new.update_by := old.update_by; new.update_at := old.update_at;
      end if;
      if pg_catalog.record_image_ne(new, old) then
        new.update_batch_id := (case when pg_catalog.current_setting('adm.batch', true) operator(pg_catalog.<>) '' then pg_catalog.current_setting('adm.batch', true) end)::pg_catalog.int4;
        new.update_by := coalesce((case when pg_catalog.current_setting('adm.user_name', true) operator(pg_catalog.<>) '' then pg_catalog.current_setting('adm.user_name', true) end), 
  (case when pg_catalog.current_setting('role') operator(pg_catalog.<>) 'none'
        then pg_catalog.current_setting('role') else session_user::pg_catalog.text end));
        new.update_at := pg_catalog.clock_timestamp();
      end if;
      return new;
    end$$;

CREATE FUNCTION adm.sum_batch(batch integer, done boolean) RETURNS json
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
      declare
        held "adm"."run" := "adm"."hold_batch"(batch, true);
      begin
        with summed as (delete from "adm"."batch_write" as w where w.batch = sum_batch.batch returning w.*)
        insert into "adm"."batch_write"
        select sum_batch.batch, tracked, sum(inserted), sum(updated), sum(deleted) from summed group by tracked;
        if done and held.dataset is not null then
          insert into "adm"."dataset" (name) values (held.dataset) on conflict do nothing;
          insert into "adm"."dataset_table"
          select held.dataset, table_name from "adm"."count_batch"(batch) on conflict do nothing;
        end if;
        return (select coalesce(json_object_agg(table_name, json_build_object('inserted', inserted, 'updated', updated, 'deleted', deleted)), '{}') from "adm"."count_batch"(batch));
      end $$;

CREATE FUNCTION adm.use_batch(batch integer) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
      begin
        perform set_config('adm.user_name', ("adm"."hold_batch"(batch, false)).user_name, true),
                set_config('adm.batch', batch::text, true);
      end $$;

CREATE FUNCTION adm.was_rewritten(relation regclass) RETURNS boolean
    LANGUAGE plpgsql IMMUTABLE
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    begin
      return exists (
        select from "adm"."tracked_table" as t, jsonb_each_text(traces->'files') as files (leaf, file)
        where t.relation = was_rewritten.relation and traces->>'origin' = "adm"."origin"()
          and pg_relation_filenode(leaf::oid)::text <> file
          and exists (select from pg_attribute as a where attrelid = t.relation and attnum > 0
    and (traces->'alteredBy'->>attnum::text) is distinct from a.xmin::text));
    end $$;

CREATE FUNCTION apb.mart_rows(sample anyelement) RETURNS SETOF anyelement
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET client_min_messages TO 'error'
    SET "TimeZone" TO 'UTC'
    SET "DateStyle" TO 'ISO, YMD'
    SET "IntervalStyle" TO 'postgres'
    SET extra_float_digits TO '1'
    AS $_$
    declare
      mart regclass := (select typrelid from pg_type t join pg_namespace n on n.oid = typnamespace
                        where t.oid = pg_typeof(sample) and nspname = 'apb');
    begin
      if to_regclass('pg_catalog.pg_dist_node') is not null then
        return query execute format('select * from unnest($1::%s[])', mart)
        using "psa"."rows_from_own_session"('table ' || mart, current_setting('search_path'), null, null);
      else
        return query execute 'table ' || mart;
      end if;
    exception when others or assert_failure then
      if sqlstate = '54000' and to_regclass('pg_catalog.pg_dist_node') is not null then raise; end if;
      raise 'The SQL of the mart % failed. Its owner sees why by querying it.', mart using errcode = sqlstate;
    end$_$;

CREATE FUNCTION psa.act_as(reader text) RETURNS text
    LANGUAGE plpgsql STABLE STRICT SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET jit TO 'off'
    AS $$begin return (select encode(sha256(
    inner_key || timestamptz_send(transaction_timestamp()) || convert_to(reader, 'UTF8') || outer_key), 'hex') || reader from "adm"."mask_secret"); end$$;

CREATE FUNCTION psa.await_workers(awaited text DEFAULT NULL::text) RETURNS text
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
    declare
      commits text[];
      nodes integer[];
      digest text;
      silent text;
      behind text;
      deadline timestamptz := clock_timestamp() + make_interval(secs => '150');
      pause float8 := 0.002;
    begin
      if not (to_regclass('pg_catalog.pg_dist_node') is not null) then return null; end if;
      select array_agg(gid order by gid), array_agg(distinct groupid) into commits, nodes from pg_dist_transaction;
      digest := encode(sha256(convert_to(commits::text, 'UTF8')), 'hex');
      if digest is null or digest = awaited then return digest; end if;
      set local citus.remote_task_check_interval = 1;
      loop
        select min(node_name || ':' || node_port) filter (where not success),
               min(node_name || ':' || node_port) filter (where string_to_array(result, ' ') && commits)
        into silent, behind
        from (select array_agg(nodename) as names, array_agg(nodeport) as ports,
                     array_agg($$select string_agg(gid, ' ') from pg_prepared_xacts$$::text) as questions
              from pg_dist_node where groupid = any(nodes) and noderole = 'primary' and isactive) asked,
             master_run_on_worker(names, ports, questions, true);
        if silent is not null then
          raise connection_failure using message = format('the worker %s does not answer', silent);
        elsif behind is null then
          return digest;
        elsif clock_timestamp() > deadline then
          raise connection_failure using message = format(
            'the worker %s has not finished an earlier commit; have recover_prepared_transactions() run', behind);
        end if;
        perform pg_sleep(pause);
        pause := least(pause * 2, 1);
      end loop;
    end$_$;

CREATE FUNCTION psa.computed_b6c45863875e3448_e98c90da954c3185("all inputs" record) RETURNS boolean
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET client_min_messages TO 'error'
    SET "TimeZone" TO 'UTC'
    SET "DateStyle" TO 'ISO, YMD'
    SET "IntervalStyle" TO 'postgres'
    SET extra_float_digits TO '1'
    SET standard_conforming_strings TO 'on'
    AS $$
        #variable_conflict use_column
        <<v>> declare "balance" numeric := "all inputs".f1;
        begin
          
          begin
            return (balance < 0
)::boolean;
          exception when others or assert_failure then
            raise using errcode = sqlstate, message = 'The computed column "in_debt" of table "customer" failed. Its owner sees why by querying it in PSB.';
          end;
        end$$;

CREATE FUNCTION psa.has_missed_run(of_table text, known_at timestamp with time zone, earlier pg_snapshot) RETURNS boolean
    LANGUAGE plpgsql STRICT PARALLEL RESTRICTED
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
    declare
      missed boolean;
    begin
      execute format('select exists (select from %s where run = any($1) and tdate <= $2)', format('%I.%I', 'psa', of_table || '_ctl')) into missed
      using array(select id from "adm"."run"
                  where done_in >= pg_snapshot_xmin(earlier) and done_in < pg_snapshot_xmax(pg_current_snapshot())
    and not pg_visible_in_snapshot(done_in, earlier) and done_in is distinct from pg_current_xact_id_if_assigned()),
            known_at;
      return missed;
    end$_$;

CREATE FUNCTION psa.hash_mask(value text) RETURNS text
    LANGUAGE plpgsql STABLE STRICT SECURITY DEFINER PARALLEL SAFE
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET jit TO 'off'
    AS $$begin return (select encode(sha256(outer_key
                        || sha256(inner_key || convert_to(value, 'UTF8'))), 'hex') from "adm"."mask_secret"); end$$;

CREATE FUNCTION psa.newer_secured_rows(of_schema text, of_view text, reader text, wanted jsonb) RETURNS refcursor
    LANGUAGE plpgsql
    AS $_$
    declare
      declarations text;
      newer refcursor;
    begin
      select string_agg(format('%I %s', attname, format_type(atttypid, atttypmod)), ', ' order by place) into declarations
      from unnest((select columns from "adm"."secured_query" where (schema_name, view_name) = (of_schema, of_view) and current_setting('transaction_isolation') ~ '^read'))
           with ordinality listed (name, place)
      join pg_attribute on attrelid = to_regclass(format('%I.%I', of_schema, of_view)) and attname = name;
      if declarations is null then
        raise serialization_failure using message = 'The view has changed since this transaction began. Try again.';
      end if;
      open newer no scroll for execute
        format('select * from %s($1, $2, $3, $4) seen (%s)', '"psa"."secured_rows"',
               case when wanted is null then declarations else 'as_text text' end)
        using of_schema, of_view, reader, wanted;
      return newer;
    end$_$;

CREATE FUNCTION psa.reader_rights(database_role name, reader jsonb, of_relation text, filter_ids text[], filter_types text[]) RETURNS jsonb
    LANGUAGE plpgsql STABLE SECURITY DEFINER PARALLEL SAFE
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'on'
    SET enable_indexscan TO 'on'
    AS $$
    declare
      held_filters jsonb[];
      held_sights jsonb[];
      held_leading text[];
      names_attribute boolean;
      own_filters jsonb;
      own_sights jsonb;
      has_attribute boolean;
      accepted_values jsonb;
      leading_id text;
    begin
      if reader is null then 
    declare
      signed text := current_setting('adm.reader', true);
    begin
      if signed <> '' and has_function_privilege(database_role, '"psa"."act_as"(text)'::regprocedure::oid, 'execute') then
        select substr(signed, 65)::jsonb into reader from "adm"."mask_secret"
        where left(signed, 64) = encode(sha256(
    inner_key || timestamptz_send(transaction_timestamp()) || convert_to(substr(signed, 65), 'UTF8') || outer_key), 'hex');
      end if;
    end; end if;
      if reader is null then reader := jsonb_build_object('roles', array[database_role]); end if;
      
    <<grants>> for own_filters, own_sights in
      select filters, sights from "adm"."entitlement"
      where relation = of_relation
        and (reader -> 'roles' ? role or to_regrole(quote_ident(role)) is not null and exists (
              select from jsonb_array_elements_text(reader -> 'roles') member
              where pg_has_role(to_regrole(quote_ident(member))::oid, to_regrole(quote_ident(role))::oid, 'usage')))
        and not exists (
    select g.id from "adm"."access_grant" g
    where g.revoked_at is null and case when g.role_oid is distinct from to_regrole(quote_ident(g.role))::oid
                                        then g.bound_in = 
  ((g.tableoid::bigint # (select system_identifier from pg_control_system())) & 4294967295)::oid end and g.id = grant_id)
    loop
      continue when own_filters - filter_ids <> '{}';
      leading_id := null;
      has_attribute := false;
      -- The first filter that names an attribute leads to the grant's rows, or else its first filter.
      for place in reverse cardinality(filter_ids)..1 loop
        accepted_values := own_filters -> filter_ids[place];
        continue when accepted_values is null;
        if jsonb_typeof(accepted_values) = 'object' then
          accepted_values := reader #> array['attributes', accepted_values ->> 'attribute', filter_types[place]];
          continue grants when accepted_values is null;
          leading_id := filter_ids[place];
          own_filters := own_filters || jsonb_build_object(leading_id, accepted_values);
          has_attribute := true;
        else
          continue grants when accepted_values = '[]';
          if not has_attribute then leading_id := filter_ids[place]; end if;
        end if;
      end loop;
      names_attribute := names_attribute or has_attribute;
      held_filters := held_filters || own_filters;
      held_sights := held_sights || own_sights;
      held_leading := held_leading || leading_id;
    end loop;
      if cardinality(held_filters) = 1 then
        
  own_filters := held_filters[1];
  leading_id := held_leading[1];
  declare
    any_value jsonb := '{}';
    listed jsonb := '{}';
    rights jsonb;
  begin
    for place in 1..cardinality(filter_ids) loop
      accepted_values := own_filters -> filter_ids[place];
      if accepted_values is null then
        any_value := any_value || jsonb_build_object(filter_ids[place], true);
      elsif jsonb_array_length(accepted_values) = 1 then
        declare
          item text := accepted_values ->> 0;
        begin
          -- The CASE takes longer to prepare than all the rest, and most filters are on text or an id.
          if filter_types[place] <> all('{text,integer,bigint,uuid}') then
            item := 
    case filter_types[place]
      when 'numeric' then trim_scale(item::numeric)::text
      when 'double' then encode(float8send(item::float8 + 0), 'hex')
      when 'date' then extract(epoch from item::date)::text
      when 'timestamp' then extract(epoch from item::timestamptz)::text
      when 'boolean' then item::boolean::text
      else item
    end;
          end if;
          listed := listed || jsonb_build_object(filter_ids[place], jsonb_build_object(item, '1'));
        end;
      else
        select listed || jsonb_build_object(filter_ids[place], jsonb_object_agg(
    case filter_types[place]
      when 'numeric' then trim_scale(item::numeric)::text
      when 'double' then encode(float8send(item::float8 + 0), 'hex')
      when 'date' then extract(epoch from item::date)::text
      when 'timestamp' then extract(epoch from item::timestamptz)::text
      when 'boolean' then item::boolean::text
      else item
    end, '1'::text))
        into listed from jsonb_array_elements_text(accepted_values) item;
      end if;
    end loop;
    rights := jsonb_build_object('any_value', any_value, 'listed', listed, 'decided', true, 'mask', held_sights[1]);
    if names_attribute is not true then return rights; end if;

    if own_filters - leading_id = '{}' then rights := rights || '{"exact": true}'; end if;
    accepted_values := own_filters -> leading_id;
    if jsonb_array_length(accepted_values) = 1 then
      return rights || jsonb_build_object('narrow', jsonb_build_object(leading_id, array[accepted_values ->> 0]::text),
                                          'only', jsonb_build_object(leading_id, accepted_values -> 0));
    end if;
    return rights || jsonb_build_object(
      'narrow', jsonb_build_object(leading_id, array(select jsonb_array_elements_text(accepted_values))::text));
  end;
      elsif cardinality(held_filters) > 1 then
        return (
    with held as (
      select filters, sights, leads, set_bit(repeat('0', cardinality(held_filters))::varbit, number::int - 1, 1) as own
      from unnest(held_filters, held_sights, held_leading) with ordinality given (filters, sights, leads, number)
    ),
    unlisted as (
      select id, bit_or(case when filters ? id then own # own else own end) as grants
      from held, unnest(filter_ids) id group by id
    ),
    listed as (
      select id, bit_or(own) as grants,
             
    case filter_types[array_position(filter_ids, id)]
      when 'numeric' then trim_scale(item::numeric)::text
      when 'double' then encode(float8send(item::float8 + 0), 'hex')
      when 'date' then extract(epoch from item::date)::text
      when 'timestamp' then extract(epoch from item::timestamptz)::text
      when 'boolean' then item::boolean::text
      else item
    end as value
      from held, jsonb_each(filters) filter (id, items), jsonb_array_elements_text(items) item
      group by id, value
    ),
    shown as (
      select id, mask, array_position('{clear,partial,hash,year}', mask) as rank, bit_or(own) as grants,
             bool_or(filters = '{}') or count(*) = max(length(own)) as everywhere
      from held, jsonb_each_text(sights) sight (id, mask) group by id, mask
    ),
    better as (
      select * from (select *, bool_or(everywhere) over (partition by id order by rank) as outranked from shown) ranked
      where not outranked
    ),
    alike as (
      select id, min(id) over (partition by terms) as same_as
      from (select id, array_agg(mask || grants::text order by rank) as terms from better group by id) columns
    ),
    shared as (select * from better where id in (select same_as from alike)),
    narrow as (
      select leads, array_agg(distinct item) as items from held, jsonb_array_elements_text(filters -> leads) item
      where names_attribute and array_position(held_leading, null) is null group by leads
    )
    -- Of equal keys in a JSON object the last one stays, so the best mask comes last.
    select jsonb_build_object(
      'any_value', (select jsonb_object_agg(id, bit_count(grants) > 0) from unlisted),
      'unlisted', (select jsonb_object_agg(id, grants::text) from unlisted),
      'listed', (select jsonb_object_agg(id, accepted)
                 from (select id, jsonb_object_agg(value, (listed.grants | unlisted.grants)::text) as accepted
                       from listed join unlisted using (id) group by id) lists),
      'decided', count(*) = 1 or bool_or(filters = '{}')
                 or (select count(*) = 1 from unlisted where bit_count(~grants) > 0),
      'mask', (select jsonb_object_agg(id, mask order by rank desc) from shown where everywhere),
      'same_as', (select jsonb_object_agg(id, same_as) from alike),
      'better', (select jsonb_object_agg(id, masks)
                 from (select shared.id, jsonb_object_agg(value, mask order by rank desc) as masks
                       from shared join listed on bit_count(shared.grants & listed.grants) > 0
                       where cardinality(filter_ids) = 1 group by shared.id
                       union all
                       select id, jsonb_object_agg(mask, grants::text) from shared
                       where cardinality(filter_ids) > 1 group by id) columns),
      'narrow', (select jsonb_object_agg(leads, items::text) from narrow),
      'only', (select jsonb_object_agg(leads, items[1]) from narrow where cardinality(items) = 1))
    from held);
      end if;
      return null;
    end$$;

CREATE FUNCTION psa.rows_as_text(query text, path text, rights jsonb, stamp timestamp with time zone) RETURNS text
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET client_min_messages TO 'error'
    SET "TimeZone" TO 'UTC'
    SET "DateStyle" TO 'ISO, YMD'
    SET "IntervalStyle" TO 'postgres'
    SET extra_float_digits TO '1'
    SET jit TO 'off'
    AS $$
    declare
      found_row record;
      texts text[] := '{}';
    begin
      perform set_config('search_path', path, true), "psa"."await_workers"();
      perform set_config('citus.enable_repartition_joins', 'on', true);
      for found_row in execute query using rights, stamp loop
        texts := array_append(texts, found_row::text);
      end loop;
      
      return texts::text;
    exception when others or assert_failure then
      return sqlstate;
    end$$;

CREATE FUNCTION psa.rows_from_own_session(query text, path text, rights jsonb, stamp timestamp with time zone) RETURNS text
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET client_min_messages TO 'error'
    SET "TimeZone" TO 'UTC'
    SET "DateStyle" TO 'ISO, YMD'
    SET "IntervalStyle" TO 'postgres'
    SET extra_float_digits TO '1'
    AS $$
    declare
      answer text;
    begin
      if to_regclass('pg_catalog.pg_dist_node') is not null then
        select case when success then result else '08006' end into answer
        from run_command_on_coordinator(
          format('select %s(%L, %L, %L, %L)', '"psa"."rows_as_text"', query, path, rights, stamp));
      else
        answer := "psa"."rows_as_text"(query, path, rights, stamp);
      end if;
      if starts_with(answer, '{') then return answer; end if;
      raise using errcode = answer, message = case answer
        when '54000' then 'The view has over 1 GB for this reader. Use lookup(), or a materialised mart.'
        else 'The query behind the view failed. Its owner sees why by querying the view in PSB or APB.' end;
    end$$;

CREATE FUNCTION psa.secured_rows(of_schema text, of_view text, reader text, wanted jsonb) RETURNS SETOF record
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET client_min_messages TO 'error'
    SET "TimeZone" TO 'UTC'
    SET "DateStyle" TO 'ISO, YMD'
    SET "IntervalStyle" TO 'postgres'
    SET extra_float_digits TO '1'
    SET jit TO 'off'
    SET standard_conforming_strings TO 'on'
    AS $_$
    declare
      secured_view text := format('%I.%I', of_schema, of_view);
      recent xid8 := pg_snapshot_xmax(pg_current_snapshot());
      stored record;
      rights jsonb;
      stamp timestamptz;
      query text;
      shard_query text;
      from_shards text;
      first_key bigint := 0;
      key_count bigint := 50000;
      last_key bigint;
      is_last boolean := true;
      newer refcursor;
      found_row record;
    begin
      if wanted is not null and exists (select from "adm"."secured_query" where (schema_name, view_name) = (of_schema, of_view)) then
        if not (has_schema_privilege(reader, of_schema, 'usage') and has_table_privilege(reader, secured_view, 'select')) then
          raise insufficient_privilege using message = format('permission denied for view %s', of_view);
        end if;
        -- Like a query of the view, this keeps it from changing until the transaction ends.
        execute format('select from %s where false', secured_view);
      end if;
      -- An earlier query could show a column that has become protected since.
      select * into stored from "adm"."secured_query" where (schema_name, view_name) = (of_schema, of_view) and (xmax <> '0' and pg_xact_status(
                (recent::text::bigint + age(xid(recent)) - age(xmax))::text::xid8) = 'committed') is not true;
      if not found then
        newer := "psa"."newer_secured_rows"(of_schema, of_view, reader, wanted);
        loop
          fetch newer into found_row;
          exit when not found;
          return next found_row;
        end loop;
        close newer;
        return;
      end if;

      execute stored.parameters_query into rights, stamp, last_key using reader;
      if rights is null then return; end if;
      perform set_config('search_path', stored.search_path, true);
      query := format(
        'select %s from (%s) seen where %s',
        (select string_agg(format('seen.%I', attname), ', ' order by attnum) from pg_attribute
         where attrelid = secured_view::regclass and attnum > 0),
        stored.rows_query, (
        select coalesce(string_agg(format('seen.%I in (%s)', key, (
                 select coalesce(string_agg(quote_nullable(item), ', '), 'null')
                 from jsonb_array_elements_text(jsonb_path_query_array(value, 'lax $[*]')) item)), ' and '), 'true')
        from jsonb_each(wanted)));
      if stored.reads_shards then
        shard_query := query;
        query := format('select * from unnest($3::%s[])', secured_view);
      end if;
      -- Without ORDER BY, the order of the rows would tell of the plan, and so of the hidden values behind its choice.
      if wanted is null then
        select format('select %s from (%s) seen order by %s', string_agg(format('seen.%I', name), ', '), query,
                      string_agg(name, ', ') filter (where name in ('bsk', 'bdomain', 'bdate_from', 'tdate_from')))
        into query from unnest(stored.columns) name;
      else
        query := format('select row(seen.*)::text from (%s) seen order by 1', query);
      end if;
      loop
        if stored.reads_shards then 
    is_last := wanted is not null or first_key + key_count > coalesce(last_key, 0);
    begin
      from_shards := "psa"."rows_from_own_session"(
        shard_query || case when first_key > 0 then ' and seen.bsk >= ' || first_key else '' end
                    || case when is_last then '' else ' and seen.bsk < ' || first_key + key_count end,
        stored.search_path, rights, stamp);
    exception when program_limit_exceeded then
      if key_count < 8 or wanted is not null then raise; end if;
      key_count := key_count / 8;
      continue;
    end;
    first_key := first_key + key_count;
    key_count := greatest(key_count * least(4, 32e6 / octet_length(from_shards)), 1); end if;
        begin
          return query execute query using rights, stamp, from_shards;
        exception when others or assert_failure then
          if not stored.hides_errors then raise; end if;
          raise 'The query behind the view failed. Its owner sees why by querying the view in PSB.' using errcode = sqlstate;
        end;
        exit when is_last;
      end loop;
    end$_$;

CREATE FUNCTION psb.check_columns(of_table text, given text[], known text[]) RETURNS boolean
    LANGUAGE plpgsql STABLE STRICT PARALLEL RESTRICTED
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
  declare
    unknown text[] := array(select unnest(given) except select unnest(known));
  begin
    if unknown <> '{}' then
      raise undefined_column using message = format(
        'UNKNOWN_COLUMN: The views of table "%s" have no column %s.', of_table, quote_nullable(unknown[1]));
    end if;
    return true;
  end$$;

CREATE FUNCTION psb.check_date(of_table text, moment anyelement) RETURNS boolean
    LANGUAGE plpgsql STABLE STRICT SECURITY DEFINER PARALLEL RESTRICTED
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    declare
      start moment%type := (select horizon ->> 'business' from "adm"."table_policy" where table_name = of_table);
    begin
      if moment < start then raise object_not_in_prerequisite_state using message = format(
    'BEHIND_HORIZON: Retention has removed part of the past of table "%s". Ask from %s on.', of_table, (select horizon ->> 'business' from "adm"."table_policy" where table_name = of_table)); end if;
      return true;
    end$$;

CREATE FUNCTION psb.check_known_at(of_table text, known_at timestamp with time zone) RETURNS boolean
    LANGUAGE plpgsql STABLE STRICT SECURITY DEFINER PARALLEL RESTRICTED
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
    declare
      start timestamptz := (select horizon ->> 'technical' from "adm"."table_policy" where table_name = of_table);
      last_run timestamptz;
      last_load timestamptz;
      clock record;
      settled bigint;
    begin
      if known_at < start then raise object_not_in_prerequisite_state using message = format(
    'BEHIND_HORIZON: Retention has removed part of the past of table "%s". Ask from %s on.', of_table, to_char((start) at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')); end if;
      execute format('select (select max(tdate) from %1$s),
    (select max(tdate at time zone ''UTC'') at time zone ''UTC'' from %1$s where mode <> ''edit'')', format('%I.%I', 'psa', of_table || '_ctl')) into last_run, last_load;
      if (date_trunc('milliseconds', known_at) <= last_load) is not true then
        select * into clock from (
    select greatest(next, (next + (select max(caught_up) from "adm"."clock")) / 2) - 1 as now, (pg_is_in_recovery() or exists (
    select from pg_subscription_rel where srrelid = to_regclass('"adm"."run"'))) as replica,
           case when pg_is_in_recovery() then case when has_sequence_privilege(to_regclass('"adm"."last_token"'), 'select') then pg_sequence_last_value(to_regclass('"adm"."last_token"')) end end as token
    from (select floor(extract(epoch from (
  with recursive waiting (instant, turn) as (
    select clock_timestamp(), 0
    union all
    select instant, turn + 1 from waiting
    where turn < 100000 and date_trunc('milliseconds', clock_timestamp()) <= instant
  )
  select max(instant) from waiting)) * 1000)::bigint + 1 as next offset 0) reading) reading;
        settled := case when clock.replica then coalesce(clock.token, 0) else (
    select least(greatest(clock.now, floor(extract(epoch from last_run) * 1000)::bigint)::bigint, min(key & ((1::bigint << 44) - 1)) - 1)
    from (select (classid::bigint << 32) | objid::bigint as key from pg_locks
          where locktype = 'advisory' and objsubid = 1 and mode = 'ShareLock'
            and ('false' or pid is distinct from pg_backend_pid())
            and database = (select oid from pg_database where datname = current_database())) announced
    where key >> 44 = (('x' || encode(substr(sha256(convert_to('red', 'UTF8') || decode('00', 'hex') || convert_to('adm', 'UTF8') || decode('00', 'hex') || convert_to('stamps/' || of_table, 'UTF8')), 6, 3), 'hex'))::bit(24)::bigint & ((1 << 19) - 1))) end;
        if extract(epoch from known_at) * 1000 >= settled + 1 then
          raise object_not_in_prerequisite_state using message = format(
            'KNOWN_AT_UNSETTLED: The answer as known at that time could still change: %s. Ask for an earlier time, or leave it out to read the present.',
            case when clock.replica then 'a replica cannot see which runs are under way'
                 when extract(epoch from known_at) * 1000 >= greatest(clock.now, floor(extract(epoch from last_run) * 1000)::bigint) + 1 then 'it lies in the future'
                 else format('a run on table "%s" began before it and has not ended', of_table) end);
        end if;
        if "psa"."has_missed_run"(of_table, known_at, pg_current_snapshot()) then
          raise serialization_failure using message = 'A run from before that time has committed since this query began. Try again.';
        end if;
      end if;
      if to_regclass('pg_catalog.pg_dist_node') is not null and exists (
           select from "adm"."table_definition" where table_name = of_table and definition -> 'distributed' = 'true') then
        perform "psa"."await_workers"();
      end if;
      return true;
    end$_$;

CREATE FUNCTION psb.customer_changes(old_date date, new_date date, old_known_at timestamp with time zone DEFAULT NULL::timestamp with time zone, new_known_at timestamp with time zone DEFAULT NULL::timestamp with time zone) RETURNS TABLE(bsk bigint, bdomain text, id text, change text, column_name text, old_value text, new_value text, run integer, known_at timestamp with time zone)
    LANGUAGE plpgsql STABLE
    SET jit TO 'off'
    SET enable_nestloop TO 'off'
    SET work_mem TO '32MB'
    SET plan_cache_mode TO 'force_custom_plan'
    AS $_$#variable_conflict use_column
    begin
      perform "psb"."check_date"(('{"customer"}'::text[])[1], $1), "psb"."check_date"(('{"customer"}'::text[])[1], $2), "psb"."check_known_at"(('{"customer"}'::text[])[1], $3), "psb"."check_known_at"(('{"customer"}'::text[])[1], $4);
      if $1 is null or $2 is null then return; end if;
      return query 
    with compared as (
      select bsk, bdomain, case when (olds[1]).tdate_to > coalesce($3, '9999-12-30 00:00:00+00') then olds[1] end as before, case when (news[1]).tdate_to > coalesce($4, '9999-12-30 00:00:00+00') then news[1] end as after,
             case when (olds is not null and (news is null or (coalesce($3, '9999-12-30 00:00:00+00'), $1) > (coalesce($4, '9999-12-30 00:00:00+00'), $2))) then olds else news end as versions, (olds is not null and (news is null or (coalesce($3, '9999-12-30 00:00:00+00'), $1) > (coalesce($4, '9999-12-30 00:00:00+00'), $2))) as uses_olds
      from (
    select v.bsk, v.bdomain, array_agg(row(v.*)::"psb"."customer_dr" ) filter (where (v.bdate_from <= $1 and v.bdate_to > $1 and ($3 is null or v.tdate_from <= $3))) as olds, array_agg(row(v.*)::"psb"."customer_dr" ) filter (where (v.bdate_from <= $2 and v.bdate_to > $2 and ($4 is null or v.tdate_from <= $4))) as news
    from (select * from "psb"."customer_dr" v
          where ((v.bdate_from <= $1 and v.bdate_to > $1 and ($3 is null or v.tdate_from <= $3)) or (v.bdate_from <= $2 and v.bdate_to > $2 and ($4 is null or v.tdate_from <= $4)))
            and v.bsk in (select v.bsk from "psb"."customer_dr" v where (v.bdate_from > least($1, $2) or v.bdate_to <= greatest($1, $2)
    or coalesce($3, '9999-12-30 00:00:00+00') <> coalesce($4, '9999-12-30 00:00:00+00') and (v.tdate_from > least(coalesce($3, '9999-12-30 00:00:00+00'), coalesce($4, '9999-12-30 00:00:00+00')) or v.tdate_to <= greatest(coalesce($3, '9999-12-30 00:00:00+00'), coalesce($4, '9999-12-30 00:00:00+00')))) and (((v.bdate_from <= $1 and v.bdate_to > $1 and ($3 is null or v.tdate_from <= $3)) and v.tdate_to > coalesce($3, '9999-12-30 00:00:00+00')) and not ((v.bdate_from <= $2 and v.bdate_to > $2 and ($4 is null or v.tdate_from <= $4)) and v.tdate_to > coalesce($4, '9999-12-30 00:00:00+00')) or ((v.bdate_from <= $2 and v.bdate_to > $2 and ($4 is null or v.tdate_from <= $4)) and v.tdate_to > coalesce($4, '9999-12-30 00:00:00+00')) and not ((v.bdate_from <= $1 and v.bdate_to > $1 and ($3 is null or v.tdate_from <= $3)) and v.tdate_to > coalesce($3, '9999-12-30 00:00:00+00'))))
          order by v.bsk, v.bdomain, v.tdate_from desc offset 0) v 
    group by v.bsk, v.bdomain) histories offset 0
    ), classified as (
      select *, case when (before).bsk is null then 'added' when (after).bsk is null then 'deleted' else 'changed' end as change,
             case when uses_olds then (before).bsk else (after).bsk end is null as was_closed
      from compared where (before).bsk is not null or (after).bsk is not null offset 0
    ), by_column as (
      select *, unnest(array_remove(array[case when change <> 'changed' or (before)."id" is distinct from (after)."id" then 1 end, case when  (before)."region" is distinct from (after)."region" then 2 end, case when  (before)."email" is distinct from (after)."email" then 3 end, case when  (before)."balance" is distinct from (after)."balance" then 4 end, case when  (before)."in_debt" is distinct from (after)."in_debt" then 5 end]::integer[], null)) as n from classified
    ), explained as (
      select *, versions[case when was_closed or (versions[1 + 1]).tdate_to is distinct from (versions[1]).tdate_from
      or case n when 0 then null when 1 then (versions[1])."id" is distinct from (versions[1 + 1])."id" when 2 then (versions[1])."region" is distinct from (versions[1 + 1])."region" when 3 then (versions[1])."email" is distinct from (versions[1 + 1])."email" when 4 then (versions[1])."balance" is distinct from (versions[1 + 1])."balance" when 5 then (versions[1])."in_debt" is distinct from (versions[1 + 1])."in_debt" end::boolean then 1
                              else (select i from generate_subscripts(versions, 1) i where (versions[i + 1]).tdate_to is distinct from (versions[i]).tdate_from
      or case n when 0 then null when 1 then (versions[i])."id" is distinct from (versions[i + 1])."id" when 2 then (versions[i])."region" is distinct from (versions[i + 1])."region" when 3 then (versions[i])."email" is distinct from (versions[i + 1])."email" when 4 then (versions[i])."balance" is distinct from (versions[i + 1])."balance" when 5 then (versions[i])."in_debt" is distinct from (versions[i + 1])."in_debt" end::boolean limit 1) end] as cause
      from by_column offset 0
    )
    select bsk, bdomain, case when change = 'deleted' then (before)."id" else (after)."id" end, change, ('{"id","region","email","balance","in_debt"}'::text[])[n],
           case n when 0 then null when 1 then (before)."id"::text when 2 then (before)."region"::text when 3 then (before)."email"::text when 4 then (before)."balance"::text when 5 then (before)."in_debt"::text end, case n when 0 then null when 1 then (after)."id"::text when 2 then (after)."region"::text when 3 then (after)."email"::text when 4 then (after)."balance"::text when 5 then (after)."in_debt"::text end,
           case when was_closed then (cause).closed_run else (cause).opened_run end,
           case when was_closed then (cause).tdate_to else (cause).tdate_from end
    from explained;
    end$_$;

CREATE TABLE psa.customer (
    bsk bigint NOT NULL,
    tdate_from timestamp with time zone NOT NULL,
    tdate_to timestamp with time zone DEFAULT '9999-12-31 00:00:00+00'::timestamp with time zone NOT NULL,
    bdate_from date NOT NULL,
    bdate_to date NOT NULL,
    opened_run integer NOT NULL,
    closed_run integer,
    stated_run integer NOT NULL,
    stated_line integer,
    bdomain text NOT NULL,
    id text,
    region text,
    email text,
    balance numeric
);

ALTER TABLE ONLY psa.customer REPLICA IDENTITY FULL;

CREATE VIEW psb.customer AS
 SELECT v.bsk,
    v.bdomain,
    v.id,
    v.region,
    v.email,
    v.balance,
    (v.balance < (0)::numeric) AS in_debt
   FROM psa.customer v
  WHERE ((v.tdate_to = '9999-12-31 00:00:00+00'::timestamp with time zone) AND (v.bdate_from <= ((statement_timestamp() AT TIME ZONE 'UTC'::text))::date) AND (v.bdate_to > ((statement_timestamp() AT TIME ZONE 'UTC'::text))::date));

CREATE FUNCTION psb.customer_on(on_date date) RETURNS SETOF psb.customer
    LANGUAGE sql STABLE
    AS $_$select "v"."bsk", "v"."bdomain", "v"."id", "v"."region", "v"."email", "v"."balance", "v"."in_debt" from "psb"."customer_ta" v where true and v.bdate_from <= $1 and v.bdate_to > $1
 and (select "psb"."check_date"(('{"customer"}'::text[])[1], $1)) is not false$_$;

CREATE FUNCTION psb.customer_on(on_date date, known_at timestamp with time zone) RETURNS SETOF psb.customer
    LANGUAGE sql STABLE
    AS $_$select "v"."bsk", "v"."bdomain", "v"."id", "v"."region", "v"."email", "v"."balance", "v"."in_debt" from "psb"."customer_dr" v where case when $2 is null then v.tdate_to = timestamptz '9999-12-31 00:00:00+00'
                  else v.tdate_from <= $2 and v.tdate_to > $2 end and v.bdate_from <= $1 and v.bdate_to > $1
 and (select "psb"."check_date"(('{"customer"}'::text[])[1], $1)) is not false
 and (select "psb"."check_known_at"(('{"customer"}'::text[])[1], $2)) is not false$_$;

CREATE VIEW psb.customer_ta AS
 SELECT v.bsk,
    v.bdomain,
    v.bdate_from,
    v.bdate_to,
    v.id,
    v.region,
    v.email,
    v.balance,
    (v.balance < (0)::numeric) AS in_debt
   FROM psa.customer v
  WHERE (v.tdate_to = '9999-12-31 00:00:00+00'::timestamp with time zone);

CREATE FUNCTION psb.customer_periods(columns text[], known_at timestamp with time zone DEFAULT NULL::timestamp with time zone) RETURNS SETOF psb.customer_ta
    LANGUAGE sql STABLE
    AS $_$select "v"."bsk", "v"."bdomain", "v"."bdate_from", "v"."bdate_to", "v"."id", "v"."region", "v"."email", "v"."balance", "v"."in_debt" from (
    select bsk, bdomain, bdate_from, lead(tdate_from, 1, tdate_to) over (partition by v.bsk, v.bdomain, "v"."id" order by v.bdate_from) as bdate_to , "id", "region", "email", "balance", "in_debt"
    from (select v.bsk, v.bdomain, v.bdate_from , "v"."id" as "id", case when ('{"region"}'::text[])[1] = any($1) then "v"."region" end as "region", case when ('{"email"}'::text[])[1] = any($1) then "v"."email" end as "email", case when ('{"balance"}'::text[])[1] = any($1) then "v"."balance" end as "balance", case when ('{"in_debt"}'::text[])[1] = any($1) then "v"."in_debt" end as "in_debt",
                 lag(v.bdate_to) over versions as tdate_from, last_value(v.bdate_to) over versions as tdate_to,
                 lag(row(case when ('{"region"}'::text[])[1] = any($1) then v."region" end, case when ('{"email"}'::text[])[1] = any($1) then v."email" end, case when ('{"balance"}'::text[])[1] = any($1) then v."balance" end, case when ('{"in_debt"}'::text[])[1] = any($1) then v."in_debt" end)) over versions is distinct from row(case when ('{"region"}'::text[])[1] = any($1) then v."region" end, case when ('{"email"}'::text[])[1] = any($1) then v."email" end, case when ('{"balance"}'::text[])[1] = any($1) then v."balance" end, case when ('{"in_debt"}'::text[])[1] = any($1) then v."in_debt" end) as dv_change
          from "psb"."customer_dr" v where case when $2 is null then v.tdate_to = timestamptz '9999-12-31 00:00:00+00'
                  else v.tdate_from <= $2 and v.tdate_to > $2 end
          window versions as (partition by v.bsk, v.bdomain, "v"."id" order by v.bdate_from rows between unbounded preceding and unbounded following)) v
    where dv_change or tdate_from <> bdate_from) v where $1 is not null
 and (select "psb"."check_columns"(('{"customer"}'::text[])[1], $1, '{"id","region","email","balance","in_debt"}'::text[])) is not false
 and (select "psb"."check_known_at"(('{"customer"}'::text[])[1], $2)) is not false$_$;

CREATE FUNCTION psb.history_changes(old_date timestamp with time zone, new_date timestamp with time zone, old_known_at timestamp with time zone DEFAULT NULL::timestamp with time zone, new_known_at timestamp with time zone DEFAULT NULL::timestamp with time zone) RETURNS TABLE(bsk bigint, bdomain text, id bigint, change text, column_name text, old_value text, new_value text, run integer, known_at timestamp with time zone)
    LANGUAGE plpgsql STABLE
    SET jit TO 'off'
    SET enable_nestloop TO 'off'
    SET work_mem TO '32MB'
    SET plan_cache_mode TO 'force_custom_plan'
    AS $_$#variable_conflict use_column
    begin
      perform "psb"."check_date"(('{"history"}'::text[])[1], $1), "psb"."check_date"(('{"history"}'::text[])[1], $2), "psb"."check_known_at"(('{"history"}'::text[])[1], $3), "psb"."check_known_at"(('{"history"}'::text[])[1], $4);
      if $1 is null or $2 is null then return; end if;
      return query 
    with compared as (
      select bsk, bdomain, case when (olds[1]).tdate_to > coalesce($3, '9999-12-30 00:00:00+00') then olds[1] end as before, case when (news[1]).tdate_to > coalesce($4, '9999-12-30 00:00:00+00') then news[1] end as after,
             case when (olds is not null and (news is null or (coalesce($3, '9999-12-30 00:00:00+00'), $1) > (coalesce($4, '9999-12-30 00:00:00+00'), $2))) then olds else news end as versions, (olds is not null and (news is null or (coalesce($3, '9999-12-30 00:00:00+00'), $1) > (coalesce($4, '9999-12-30 00:00:00+00'), $2))) as uses_olds
      from (
    select v.bsk, v.bdomain, array_agg(row(v.*)::"psb"."history_dr" ) filter (where (v.bdate_from <= $1 and v.bdate_to > $1 and ($3 is null or v.tdate_from <= $3))) as olds, array_agg(row(v.*)::"psb"."history_dr" ) filter (where (v.bdate_from <= $2 and v.bdate_to > $2 and ($4 is null or v.tdate_from <= $4))) as news
    from (select * from "psb"."history_dr" v
          where ((v.bdate_from <= $1 and v.bdate_to > $1 and ($3 is null or v.tdate_from <= $3)) or (v.bdate_from <= $2 and v.bdate_to > $2 and ($4 is null or v.tdate_from <= $4)))
            and v.bsk in (select v.bsk from "psb"."history_dr" v where (v.bdate_from > least($1, $2) or v.bdate_to <= greatest($1, $2)
    or coalesce($3, '9999-12-30 00:00:00+00') <> coalesce($4, '9999-12-30 00:00:00+00') and (v.tdate_from > least(coalesce($3, '9999-12-30 00:00:00+00'), coalesce($4, '9999-12-30 00:00:00+00')) or v.tdate_to <= greatest(coalesce($3, '9999-12-30 00:00:00+00'), coalesce($4, '9999-12-30 00:00:00+00')))) and (((v.bdate_from <= $1 and v.bdate_to > $1 and ($3 is null or v.tdate_from <= $3)) and v.tdate_to > coalesce($3, '9999-12-30 00:00:00+00')) and not ((v.bdate_from <= $2 and v.bdate_to > $2 and ($4 is null or v.tdate_from <= $4)) and v.tdate_to > coalesce($4, '9999-12-30 00:00:00+00')) or ((v.bdate_from <= $2 and v.bdate_to > $2 and ($4 is null or v.tdate_from <= $4)) and v.tdate_to > coalesce($4, '9999-12-30 00:00:00+00')) and not ((v.bdate_from <= $1 and v.bdate_to > $1 and ($3 is null or v.tdate_from <= $3)) and v.tdate_to > coalesce($3, '9999-12-30 00:00:00+00'))))
          order by v.bsk, v.bdomain, v.tdate_from desc offset 0) v 
    group by v.bsk, v.bdomain) histories offset 0
    ), classified as (
      select *, case when (before).bsk is null then 'added' when (after).bsk is null then 'deleted' else 'changed' end as change,
             case when uses_olds then (before).bsk else (after).bsk end is null as was_closed
      from compared where (before).bsk is not null or (after).bsk is not null offset 0
    ), by_column as (
      select *, unnest(array_remove(array[case when change <> 'changed' or (before)."id" is distinct from (after)."id" then 1 end, case when  (before)."customer_id" is distinct from (after)."customer_id" then 2 end, case when  (before)."at" is distinct from (after)."at" then 3 end, case when  (before)."day" is distinct from (after)."day" then 4 end, case when  (before)."weight" is distinct from (after)."weight" then 5 end, case when  (before)."token" is distinct from (after)."token" then 6 end, case when  (before)."details" is distinct from (after)."details" then 7 end, case when  (before)."pieces" is distinct from (after)."pieces" then 8 end]::integer[], null)) as n from classified
    ), explained as (
      select *, versions[case when was_closed or (versions[1 + 1]).tdate_to is distinct from (versions[1]).tdate_from
      or case n when 0 then null when 1 then (versions[1])."id" is distinct from (versions[1 + 1])."id" when 2 then (versions[1])."customer_id" is distinct from (versions[1 + 1])."customer_id" when 3 then (versions[1])."at" is distinct from (versions[1 + 1])."at" when 4 then (versions[1])."day" is distinct from (versions[1 + 1])."day" when 5 then (versions[1])."weight" is distinct from (versions[1 + 1])."weight" when 6 then (versions[1])."token" is distinct from (versions[1 + 1])."token" when 7 then (versions[1])."details" is distinct from (versions[1 + 1])."details" when 8 then (versions[1])."pieces" is distinct from (versions[1 + 1])."pieces" end::boolean then 1
                              else (select i from generate_subscripts(versions, 1) i where (versions[i + 1]).tdate_to is distinct from (versions[i]).tdate_from
      or case n when 0 then null when 1 then (versions[i])."id" is distinct from (versions[i + 1])."id" when 2 then (versions[i])."customer_id" is distinct from (versions[i + 1])."customer_id" when 3 then (versions[i])."at" is distinct from (versions[i + 1])."at" when 4 then (versions[i])."day" is distinct from (versions[i + 1])."day" when 5 then (versions[i])."weight" is distinct from (versions[i + 1])."weight" when 6 then (versions[i])."token" is distinct from (versions[i + 1])."token" when 7 then (versions[i])."details" is distinct from (versions[i + 1])."details" when 8 then (versions[i])."pieces" is distinct from (versions[i + 1])."pieces" end::boolean limit 1) end] as cause
      from by_column offset 0
    )
    select bsk, bdomain, case when change = 'deleted' then (before)."id" else (after)."id" end, change, ('{"id","customer_id","at","day","weight","token","details","pieces"}'::text[])[n],
           case n when 0 then null when 1 then (before)."id"::text when 2 then (before)."customer_id"::text when 3 then (before)."at"::text when 4 then (before)."day"::text when 5 then (before)."weight"::text when 6 then (before)."token"::text when 7 then (before)."details"::text when 8 then (before)."pieces"::text end, case n when 0 then null when 1 then (after)."id"::text when 2 then (after)."customer_id"::text when 3 then (after)."at"::text when 4 then (after)."day"::text when 5 then (after)."weight"::text when 6 then (after)."token"::text when 7 then (after)."details"::text when 8 then (after)."pieces"::text end,
           case when was_closed then (cause).closed_run else (cause).opened_run end,
           case when was_closed then (cause).tdate_to else (cause).tdate_from end
    from explained;
    end$_$;

CREATE TABLE psa.history (
    bsk bigint NOT NULL,
    tdate_from timestamp with time zone NOT NULL,
    tdate_to timestamp with time zone DEFAULT '9999-12-31 00:00:00+00'::timestamp with time zone NOT NULL,
    bdate_from timestamp with time zone NOT NULL,
    bdate_to timestamp with time zone NOT NULL,
    opened_run integer NOT NULL,
    closed_run integer,
    stated_run integer NOT NULL,
    stated_line integer,
    bdomain text NOT NULL,
    id bigint,
    customer_id text,
    at timestamp with time zone,
    day date,
    weight double precision,
    token uuid,
    details jsonb,
    pieces integer
);

ALTER TABLE ONLY psa.history REPLICA IDENTITY FULL;

CREATE VIEW psb.history AS
 SELECT v.bsk,
    v.bdomain,
    v.id,
    v.customer_id,
    v.at,
    v.day,
    v.weight,
    v.token,
    v.details,
    v.pieces
   FROM psa.history v
  WHERE ((v.tdate_to = '9999-12-31 00:00:00+00'::timestamp with time zone) AND (v.bdate_from <= statement_timestamp()) AND (v.bdate_to > statement_timestamp()));

CREATE FUNCTION psb.history_on(on_date timestamp with time zone) RETURNS SETOF psb.history
    LANGUAGE sql STABLE PARALLEL RESTRICTED
    AS $_$select "v"."bsk", "v"."bdomain", "v"."id", "v"."customer_id", "v"."at", "v"."day", "v"."weight", "v"."token", "v"."details", "v"."pieces" from "psb"."history_ta" v where true and v.bdate_from <= $1 and v.bdate_to > $1
 and (select "psb"."check_date"(('{"history"}'::text[])[1], $1)) is not false$_$;

CREATE FUNCTION psb.history_on(on_date timestamp with time zone, known_at timestamp with time zone) RETURNS SETOF psb.history
    LANGUAGE sql STABLE PARALLEL RESTRICTED
    AS $_$select "v"."bsk", "v"."bdomain", "v"."id", "v"."customer_id", "v"."at", "v"."day", "v"."weight", "v"."token", "v"."details", "v"."pieces" from "psb"."history_dr" v where case when $2 is null then v.tdate_to = timestamptz '9999-12-31 00:00:00+00'
                  else v.tdate_from <= $2 and v.tdate_to > $2 end and v.bdate_from <= $1 and v.bdate_to > $1
 and (select "psb"."check_date"(('{"history"}'::text[])[1], $1)) is not false
 and (select "psb"."check_known_at"(('{"history"}'::text[])[1], $2)) is not false$_$;

CREATE VIEW psb.history_ta AS
 SELECT v.bsk,
    v.bdomain,
    v.bdate_from,
    v.bdate_to,
    v.id,
    v.customer_id,
    v.at,
    v.day,
    v.weight,
    v.token,
    v.details,
    v.pieces
   FROM psa.history v
  WHERE (v.tdate_to = '9999-12-31 00:00:00+00'::timestamp with time zone);

CREATE FUNCTION psb.history_periods(columns text[], known_at timestamp with time zone DEFAULT NULL::timestamp with time zone) RETURNS SETOF psb.history_ta
    LANGUAGE sql STABLE PARALLEL RESTRICTED
    AS $_$select "v"."bsk", "v"."bdomain", "v"."bdate_from", "v"."bdate_to", "v"."id", "v"."customer_id", "v"."at", "v"."day", "v"."weight", "v"."token", "v"."details", "v"."pieces" from (
    select bsk, bdomain, bdate_from, lead(tdate_from, 1, tdate_to) over (partition by v.bsk, v.bdomain, "v"."id" order by v.bdate_from) as bdate_to , "id", "customer_id", "at", "day", "weight", "token", "details", "pieces"
    from (select v.bsk, v.bdomain, v.bdate_from , "v"."id" as "id", case when ('{"customer_id"}'::text[])[1] = any($1) then "v"."customer_id" end as "customer_id", case when ('{"at"}'::text[])[1] = any($1) then "v"."at" end as "at", case when ('{"day"}'::text[])[1] = any($1) then "v"."day" end as "day", case when ('{"weight"}'::text[])[1] = any($1) then "v"."weight" end as "weight", case when ('{"token"}'::text[])[1] = any($1) then "v"."token" end as "token", case when ('{"details"}'::text[])[1] = any($1) then "v"."details" end as "details", case when ('{"pieces"}'::text[])[1] = any($1) then "v"."pieces" end as "pieces",
                 lag(v.bdate_to) over versions as tdate_from, last_value(v.bdate_to) over versions as tdate_to,
                 lag(row(case when ('{"customer_id"}'::text[])[1] = any($1) then v."customer_id" end, case when ('{"at"}'::text[])[1] = any($1) then v."at" end, case when ('{"day"}'::text[])[1] = any($1) then v."day" end, case when ('{"weight"}'::text[])[1] = any($1) then v."weight" end, case when ('{"token"}'::text[])[1] = any($1) then v."token" end, case when ('{"details"}'::text[])[1] = any($1) then v."details" end, case when ('{"pieces"}'::text[])[1] = any($1) then v."pieces" end)) over versions is distinct from row(case when ('{"customer_id"}'::text[])[1] = any($1) then v."customer_id" end, case when ('{"at"}'::text[])[1] = any($1) then v."at" end, case when ('{"day"}'::text[])[1] = any($1) then v."day" end, case when ('{"weight"}'::text[])[1] = any($1) then v."weight" end, case when ('{"token"}'::text[])[1] = any($1) then v."token" end, case when ('{"details"}'::text[])[1] = any($1) then v."details" end, case when ('{"pieces"}'::text[])[1] = any($1) then v."pieces" end) as dv_change
          from "psb"."history_dr" v where case when $2 is null then v.tdate_to = timestamptz '9999-12-31 00:00:00+00'
                  else v.tdate_from <= $2 and v.tdate_to > $2 end
          window versions as (partition by v.bsk, v.bdomain, "v"."id" order by v.bdate_from rows between unbounded preceding and unbounded following)) v
    where dv_change or tdate_from <> bdate_from) v where $1 is not null
 and (select "psb"."check_columns"(('{"history"}'::text[])[1], $1, '{"id","customer_id","at","day","weight","token","details","pieces"}'::text[])) is not false
 and (select "psb"."check_known_at"(('{"history"}'::text[])[1], $2)) is not false$_$;

CREATE FUNCTION psv.check_columns(of_table text, given text[], known text[]) RETURNS boolean
    LANGUAGE plpgsql STABLE STRICT PARALLEL RESTRICTED
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
  declare
    unknown text[] := array(select unnest(given) except select unnest(known));
  begin
    if unknown <> '{}' then
      raise undefined_column using message = format(
        'UNKNOWN_COLUMN: The views of table "%s" have no column %s.', of_table, quote_nullable(unknown[1]));
    end if;
    return true;
  end$$;

CREATE FUNCTION psv.check_date(of_table text, moment anyelement) RETURNS boolean
    LANGUAGE plpgsql STABLE STRICT SECURITY DEFINER PARALLEL RESTRICTED
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    declare
      start moment%type := (select horizon ->> 'business' from "adm"."table_policy" where table_name = of_table);
    begin
      if moment < start then raise object_not_in_prerequisite_state using message = format(
    'BEHIND_HORIZON: Retention has removed part of the past of table "%s". Ask from %s on.', of_table, (select horizon ->> 'business' from "adm"."table_policy" where table_name = of_table)); end if;
      return true;
    end$$;

CREATE FUNCTION psv.check_known_at(of_table text, known_at timestamp with time zone) RETURNS boolean
    LANGUAGE plpgsql STABLE STRICT SECURITY DEFINER PARALLEL RESTRICTED
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
    declare
      start timestamptz := (select horizon ->> 'technical' from "adm"."table_policy" where table_name = of_table);
      last_run timestamptz;
      last_load timestamptz;
      clock record;
      settled bigint;
    begin
      if known_at < start then raise object_not_in_prerequisite_state using message = format(
    'BEHIND_HORIZON: Retention has removed part of the past of table "%s". Ask from %s on.', of_table, to_char((start) at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')); end if;
      execute format('select (select max(tdate) from %1$s),
    (select max(tdate at time zone ''UTC'') at time zone ''UTC'' from %1$s where mode <> ''edit'')', format('%I.%I', 'psa', of_table || '_ctl')) into last_run, last_load;
      if (date_trunc('milliseconds', known_at) <= last_load) is not true then
        select * into clock from (
    select greatest(next, (next + (select max(caught_up) from "adm"."clock")) / 2) - 1 as now, (pg_is_in_recovery() or exists (
    select from pg_subscription_rel where srrelid = to_regclass('"adm"."run"'))) as replica,
           case when pg_is_in_recovery() then case when has_sequence_privilege(to_regclass('"adm"."last_token"'), 'select') then pg_sequence_last_value(to_regclass('"adm"."last_token"')) end end as token
    from (select floor(extract(epoch from (
  with recursive waiting (instant, turn) as (
    select clock_timestamp(), 0
    union all
    select instant, turn + 1 from waiting
    where turn < 100000 and date_trunc('milliseconds', clock_timestamp()) <= instant
  )
  select max(instant) from waiting)) * 1000)::bigint + 1 as next offset 0) reading) reading;
        settled := case when clock.replica then coalesce(clock.token, 0) else (
    select least(greatest(clock.now, floor(extract(epoch from last_run) * 1000)::bigint)::bigint, min(key & ((1::bigint << 44) - 1)) - 1)
    from (select (classid::bigint << 32) | objid::bigint as key from pg_locks
          where locktype = 'advisory' and objsubid = 1 and mode = 'ShareLock'
            and ('false' or pid is distinct from pg_backend_pid())
            and database = (select oid from pg_database where datname = current_database())) announced
    where key >> 44 = (('x' || encode(substr(sha256(convert_to('red', 'UTF8') || decode('00', 'hex') || convert_to('adm', 'UTF8') || decode('00', 'hex') || convert_to('stamps/' || of_table, 'UTF8')), 6, 3), 'hex'))::bit(24)::bigint & ((1 << 19) - 1))) end;
        if extract(epoch from known_at) * 1000 >= settled + 1 then
          raise object_not_in_prerequisite_state using message = format(
            'KNOWN_AT_UNSETTLED: The answer as known at that time could still change: %s. Ask for an earlier time, or leave it out to read the present.',
            case when clock.replica then 'a replica cannot see which runs are under way'
                 when extract(epoch from known_at) * 1000 >= greatest(clock.now, floor(extract(epoch from last_run) * 1000)::bigint) + 1 then 'it lies in the future'
                 else format('a run on table "%s" began before it and has not ended', of_table) end);
        end if;
        if "psa"."has_missed_run"(of_table, known_at, pg_current_snapshot()) then
          raise serialization_failure using message = 'A run from before that time has committed since this query began. Try again.';
        end if;
      end if;
      if to_regclass('pg_catalog.pg_dist_node') is not null and exists (
           select from "adm"."table_definition" where table_name = of_table and definition -> 'distributed' = 'true') then
        perform "psa"."await_workers"();
      end if;
      return true;
    end$_$;

CREATE FUNCTION psv.customer_changes(old_date date, new_date date, old_known_at timestamp with time zone DEFAULT NULL::timestamp with time zone, new_known_at timestamp with time zone DEFAULT NULL::timestamp with time zone) RETURNS TABLE(bsk bigint, bdomain text, id text, change text, column_name text, old_value text, new_value text, run integer, known_at timestamp with time zone)
    LANGUAGE plpgsql STABLE
    SET jit TO 'off'
    SET enable_nestloop TO 'off'
    SET work_mem TO '32MB'
    SET plan_cache_mode TO 'force_custom_plan'
    AS $_$#variable_conflict use_column
    begin
      perform "psv"."check_date"(('{"customer"}'::text[])[1], $1), "psv"."check_date"(('{"customer"}'::text[])[1], $2), "psv"."check_known_at"(('{"customer"}'::text[])[1], $3), "psv"."check_known_at"(('{"customer"}'::text[])[1], $4);
      if $1 is null or $2 is null then return; end if;
      return query 
    with compared as (
      select bsk, bdomain, case when (olds[1]).tdate_to > coalesce($3, '9999-12-30 00:00:00+00') then olds[1] end as before, case when (news[1]).tdate_to > coalesce($4, '9999-12-30 00:00:00+00') then news[1] end as after,
             case when (olds is not null and (news is null or (coalesce($3, '9999-12-30 00:00:00+00'), $1) > (coalesce($4, '9999-12-30 00:00:00+00'), $2))) then olds else news end as versions, (olds is not null and (news is null or (coalesce($3, '9999-12-30 00:00:00+00'), $1) > (coalesce($4, '9999-12-30 00:00:00+00'), $2))) as uses_olds
      from (
    select v.bsk, v.bdomain, array_agg(row(v.*)::"psv"."customer_dr" ) filter (where (v.bdate_from <= $1 and v.bdate_to > $1 and ($3 is null or v.tdate_from <= $3))) as olds, array_agg(row(v.*)::"psv"."customer_dr" ) filter (where (v.bdate_from <= $2 and v.bdate_to > $2 and ($4 is null or v.tdate_from <= $4))) as news
    from (select * from "psv"."customer_dr" v
          where ((v.bdate_from <= $1 and v.bdate_to > $1 and ($3 is null or v.tdate_from <= $3)) or (v.bdate_from <= $2 and v.bdate_to > $2 and ($4 is null or v.tdate_from <= $4)))
            and v.bsk in (select v.bsk from "psv"."customer_dr" v where (v.bdate_from > least($1, $2) or v.bdate_to <= greatest($1, $2)
    or coalesce($3, '9999-12-30 00:00:00+00') <> coalesce($4, '9999-12-30 00:00:00+00') and (v.tdate_from > least(coalesce($3, '9999-12-30 00:00:00+00'), coalesce($4, '9999-12-30 00:00:00+00')) or v.tdate_to <= greatest(coalesce($3, '9999-12-30 00:00:00+00'), coalesce($4, '9999-12-30 00:00:00+00')))) and (((v.bdate_from <= $1 and v.bdate_to > $1 and ($3 is null or v.tdate_from <= $3)) and v.tdate_to > coalesce($3, '9999-12-30 00:00:00+00')) and not ((v.bdate_from <= $2 and v.bdate_to > $2 and ($4 is null or v.tdate_from <= $4)) and v.tdate_to > coalesce($4, '9999-12-30 00:00:00+00')) or ((v.bdate_from <= $2 and v.bdate_to > $2 and ($4 is null or v.tdate_from <= $4)) and v.tdate_to > coalesce($4, '9999-12-30 00:00:00+00')) and not ((v.bdate_from <= $1 and v.bdate_to > $1 and ($3 is null or v.tdate_from <= $3)) and v.tdate_to > coalesce($3, '9999-12-30 00:00:00+00'))))
          order by v.bsk, v.bdomain, v.tdate_from desc offset 0) v 
    group by v.bsk, v.bdomain) histories offset 0
    ), classified as (
      select *, case when (before).bsk is null then 'added' when (after).bsk is null then 'deleted' else 'changed' end as change,
             case when uses_olds then (before).bsk else (after).bsk end is null as was_closed
      from compared where (before).bsk is not null or (after).bsk is not null offset 0
    ), by_column as (
      select *, unnest(array_remove(array[case when change <> 'changed' or (before)."id" is distinct from (after)."id" then 1 end, case when  (before)."region" is distinct from (after)."region" then 2 end, case when  (before)."email" is distinct from (after)."email" then 3 end, case when  (before)."balance" is distinct from (after)."balance" then 4 end, case when  (before)."in_debt" is distinct from (after)."in_debt" then 5 end]::integer[], null)) as n from classified
    ), explained as (
      select *, versions[case when was_closed or (versions[1 + 1]).tdate_to is distinct from (versions[1]).tdate_from
      or case n when 0 then null when 1 then (versions[1])."id" is distinct from (versions[1 + 1])."id" when 2 then (versions[1])."region" is distinct from (versions[1 + 1])."region" when 3 then (versions[1])."email" is distinct from (versions[1 + 1])."email" when 4 then (versions[1])."balance" is distinct from (versions[1 + 1])."balance" when 5 then (versions[1])."in_debt" is distinct from (versions[1 + 1])."in_debt" end::boolean then 1
                              else (select i from generate_subscripts(versions, 1) i where (versions[i + 1]).tdate_to is distinct from (versions[i]).tdate_from
      or case n when 0 then null when 1 then (versions[i])."id" is distinct from (versions[i + 1])."id" when 2 then (versions[i])."region" is distinct from (versions[i + 1])."region" when 3 then (versions[i])."email" is distinct from (versions[i + 1])."email" when 4 then (versions[i])."balance" is distinct from (versions[i + 1])."balance" when 5 then (versions[i])."in_debt" is distinct from (versions[i + 1])."in_debt" end::boolean limit 1) end] as cause
      from by_column offset 0
    )
    select bsk, bdomain, case when change = 'deleted' then (before)."id" else (after)."id" end, change, ('{"id","region","email","balance","in_debt"}'::text[])[n],
           case n when 0 then null when 1 then (before)."id"::text when 2 then (before)."region"::text when 3 then (before)."email"::text when 4 then (before)."balance"::text when 5 then (before)."in_debt"::text end, case n when 0 then null when 1 then (after)."id"::text when 2 then (after)."region"::text when 3 then (after)."email"::text when 4 then (after)."balance"::text when 5 then (after)."in_debt"::text end,
           case when was_closed then (cause).closed_run else (cause).opened_run end,
           case when was_closed then (cause).tdate_to else (cause).tdate_from end
    from explained;
    end$_$;

CREATE TABLE adm.mask_secret (
    inner_key bytea NOT NULL,
    outer_key bytea NOT NULL
);

ALTER TABLE ONLY adm.mask_secret REPLICA IDENTITY FULL;

CREATE TABLE adm.restricted_key (
    table_name text NOT NULL,
    bsk bigint NOT NULL,
    followed boolean DEFAULT false NOT NULL
);

CREATE VIEW psv.customer WITH (security_barrier='true') AS
 SELECT seen.bsk,
    seen.bdomain,
    seen.id,
    seen.region,
    seen.email,
    seen.balance,
    seen.in_debt
   FROM ( SELECT granted.granted
           FROM psa.reader_rights((CURRENT_USER COLLATE "default"), NULL::jsonb, 'psv.customer'::text, '{1:region}'::text[], '{text}'::text[]) granted(granted)
          WHERE (granted.granted IS NOT NULL)
         OFFSET 0) rights(granted),
    LATERAL ( SELECT ((rights.granted #> ARRAY['any_value'::text, '1:region'::text]))::boolean AS region
         OFFSET 0) any_value,
    LATERAL ( SELECT (rights.granted #> ARRAY['listed'::text, '1:region'::text]) AS region
         OFFSET 0) listed,
    LATERAL ( SELECT ( SELECT range_agg(int8range(k.bsk, (k.bsk + 1))) AS range_agg
                   FROM adm.restricted_key k
                  WHERE (k.table_name = 'customer'::text)) AS restricted_keys,
            ((statement_timestamp() AT TIME ZONE 'UTC'::text))::date AS now,
            ( SELECT mask_secret.outer_key
                   FROM adm.mask_secret) AS outer_key,
            ( SELECT mask_secret.inner_key
                   FROM adm.mask_secret) AS inner_key
         OFFSET 0) query,
    LATERAL ( SELECT ((rights.granted #>> ARRAY['mask'::text, '1:email'::text]) = 'clear'::text) AS email,
            ((rights.granted #>> ARRAY['mask'::text, '1:balance'::text]) = 'clear'::text) AS balance
         OFFSET 0) revealed,
    LATERAL ( SELECT (rights.granted #>> ARRAY['mask'::text, '1:email'::text]) AS email,
            (rights.granted #>> ARRAY['mask'::text, '1:balance'::text]) AS balance
         OFFSET 0) mask,
    LATERAL ( SELECT (rights.granted #> ARRAY['better'::text, (rights.granted #>> ARRAY['same_as'::text, '1:email'::text])]) AS email,
            (rights.granted #> ARRAY['better'::text, (rights.granted #>> ARRAY['same_as'::text, '1:balance'::text])]) AS balance
         OFFSET 0) better_mask,
    LATERAL ( SELECT v.bsk,
            v.bdomain,
            v.id,
            v.region,
                CASE
                    WHEN revealed.email THEN v.email
                    ELSE
                    CASE COALESCE((better_mask.email ->> v.region), mask.email)
                        WHEN 'clear'::text THEN v.email
                        WHEN 'partial'::text THEN ('****'::text || "right"(v.email, (4 * ((length(v.email) >= 8))::integer)))
                        WHEN 'hash'::text THEN encode(sha256((query.outer_key || sha256((query.inner_key || convert_to(v.email, 'UTF8'::name))))), 'hex'::text)
                        ELSE NULL::text
                    END
                END AS email,
                CASE
                    WHEN revealed.balance THEN v.balance
                    ELSE
                    CASE COALESCE((better_mask.balance ->> v.region), mask.balance)
                        WHEN 'clear'::text THEN v.balance
                        ELSE NULL::numeric
                    END
                END AS balance,
            psa.computed_b6c45863875e3448_e98c90da954c3185(ROW(v.balance)) AS in_debt
           FROM psa.customer v
          WHERE (((listed.region ? v.region) OR any_value.region) AND ((query.restricted_keys @> v.bsk) IS NOT TRUE) AND (v.tdate_to = '9999-12-31 00:00:00+00'::timestamp with time zone) AND (v.bdate_from <= query.now) AND (v.bdate_to > query.now))
         OFFSET 0) seen
 OFFSET 0;

CREATE FUNCTION psv.customer_on(on_date date) RETURNS SETOF psv.customer
    LANGUAGE sql STABLE
    AS $_$select "v"."bsk", "v"."bdomain", "v"."id", "v"."region", "v"."email", "v"."balance", "v"."in_debt" from "psv"."customer_ta" v where true and v.bdate_from <= $1 and v.bdate_to > $1
 and (select "psv"."check_date"(('{"customer"}'::text[])[1], $1)) is not false$_$;

CREATE FUNCTION psv.customer_on(on_date date, known_at timestamp with time zone) RETURNS SETOF psv.customer
    LANGUAGE sql STABLE
    AS $_$select "v"."bsk", "v"."bdomain", "v"."id", "v"."region", "v"."email", "v"."balance", "v"."in_debt" from "psv"."customer_dr" v where case when $2 is null then v.tdate_to = timestamptz '9999-12-31 00:00:00+00'
                  else v.tdate_from <= $2 and v.tdate_to > $2 end and v.bdate_from <= $1 and v.bdate_to > $1
 and (select "psv"."check_date"(('{"customer"}'::text[])[1], $1)) is not false
 and (select "psv"."check_known_at"(('{"customer"}'::text[])[1], $2)) is not false$_$;

CREATE VIEW psv.customer_ta WITH (security_barrier='true') AS
 SELECT seen.bsk,
    seen.bdomain,
    seen.bdate_from,
    seen.bdate_to,
    seen.id,
    seen.region,
    seen.email,
    seen.balance,
    seen.in_debt
   FROM ( SELECT granted.granted
           FROM psa.reader_rights((CURRENT_USER COLLATE "default"), NULL::jsonb, 'psv.customer'::text, '{1:region}'::text[], '{text}'::text[]) granted(granted)
          WHERE (granted.granted IS NOT NULL)
         OFFSET 0) rights(granted),
    LATERAL ( SELECT ((rights.granted #> ARRAY['any_value'::text, '1:region'::text]))::boolean AS region
         OFFSET 0) any_value,
    LATERAL ( SELECT (rights.granted #> ARRAY['listed'::text, '1:region'::text]) AS region
         OFFSET 0) listed,
    LATERAL ( SELECT ( SELECT range_agg(int8range(k.bsk, (k.bsk + 1))) AS range_agg
                   FROM adm.restricted_key k
                  WHERE (k.table_name = 'customer'::text)) AS restricted_keys,
            ((statement_timestamp() AT TIME ZONE 'UTC'::text))::date AS now,
            ( SELECT mask_secret.outer_key
                   FROM adm.mask_secret) AS outer_key,
            ( SELECT mask_secret.inner_key
                   FROM adm.mask_secret) AS inner_key
         OFFSET 0) query,
    LATERAL ( SELECT ((rights.granted #>> ARRAY['mask'::text, '1:email'::text]) = 'clear'::text) AS email,
            ((rights.granted #>> ARRAY['mask'::text, '1:balance'::text]) = 'clear'::text) AS balance
         OFFSET 0) revealed,
    LATERAL ( SELECT (rights.granted #>> ARRAY['mask'::text, '1:email'::text]) AS email,
            (rights.granted #>> ARRAY['mask'::text, '1:balance'::text]) AS balance
         OFFSET 0) mask,
    LATERAL ( SELECT (rights.granted #> ARRAY['better'::text, (rights.granted #>> ARRAY['same_as'::text, '1:email'::text])]) AS email,
            (rights.granted #> ARRAY['better'::text, (rights.granted #>> ARRAY['same_as'::text, '1:balance'::text])]) AS balance
         OFFSET 0) better_mask,
    LATERAL ( SELECT v.bsk,
            v.bdomain,
            v.bdate_from,
            v.bdate_to,
            v.id,
            v.region,
                CASE
                    WHEN revealed.email THEN v.email
                    ELSE
                    CASE COALESCE((better_mask.email ->> v.region), mask.email)
                        WHEN 'clear'::text THEN v.email
                        WHEN 'partial'::text THEN ('****'::text || "right"(v.email, (4 * ((length(v.email) >= 8))::integer)))
                        WHEN 'hash'::text THEN encode(sha256((query.outer_key || sha256((query.inner_key || convert_to(v.email, 'UTF8'::name))))), 'hex'::text)
                        ELSE NULL::text
                    END
                END AS email,
                CASE
                    WHEN revealed.balance THEN v.balance
                    ELSE
                    CASE COALESCE((better_mask.balance ->> v.region), mask.balance)
                        WHEN 'clear'::text THEN v.balance
                        ELSE NULL::numeric
                    END
                END AS balance,
            psa.computed_b6c45863875e3448_e98c90da954c3185(ROW(v.balance)) AS in_debt
           FROM psa.customer v
          WHERE (((listed.region ? v.region) OR any_value.region) AND ((query.restricted_keys @> v.bsk) IS NOT TRUE) AND (v.tdate_to = '9999-12-31 00:00:00+00'::timestamp with time zone))
         OFFSET 0) seen
 OFFSET 0;

CREATE FUNCTION psv.customer_periods(columns text[], known_at timestamp with time zone DEFAULT NULL::timestamp with time zone) RETURNS SETOF psv.customer_ta
    LANGUAGE sql STABLE
    AS $_$select "v"."bsk", "v"."bdomain", "v"."bdate_from", "v"."bdate_to", "v"."id", "v"."region", "v"."email", "v"."balance", "v"."in_debt" from (
    select bsk, bdomain, bdate_from, lead(tdate_from, 1, tdate_to) over (partition by v.bsk, v.bdomain, "v"."id" order by v.bdate_from) as bdate_to , "id", "region", "email", "balance", "in_debt"
    from (select v.bsk, v.bdomain, v.bdate_from , "v"."id" as "id", case when ('{"region"}'::text[])[1] = any($1) then "v"."region" end as "region", case when ('{"email"}'::text[])[1] = any($1) then "v"."email" end as "email", case when ('{"balance"}'::text[])[1] = any($1) then "v"."balance" end as "balance", case when ('{"in_debt"}'::text[])[1] = any($1) then "v"."in_debt" end as "in_debt",
                 lag(v.bdate_to) over versions as tdate_from, last_value(v.bdate_to) over versions as tdate_to,
                 lag(row(case when ('{"region"}'::text[])[1] = any($1) then v."region" end, case when ('{"email"}'::text[])[1] = any($1) then v."email" end, case when ('{"balance"}'::text[])[1] = any($1) then v."balance" end, case when ('{"in_debt"}'::text[])[1] = any($1) then v."in_debt" end)) over versions is distinct from row(case when ('{"region"}'::text[])[1] = any($1) then v."region" end, case when ('{"email"}'::text[])[1] = any($1) then v."email" end, case when ('{"balance"}'::text[])[1] = any($1) then v."balance" end, case when ('{"in_debt"}'::text[])[1] = any($1) then v."in_debt" end) as dv_change
          from "psv"."customer_dr" v where case when $2 is null then v.tdate_to = timestamptz '9999-12-31 00:00:00+00'
                  else v.tdate_from <= $2 and v.tdate_to > $2 end
          window versions as (partition by v.bsk, v.bdomain, "v"."id" order by v.bdate_from rows between unbounded preceding and unbounded following)) v
    where dv_change or tdate_from <> bdate_from) v where $1 is not null
 and (select "psv"."check_columns"(('{"customer"}'::text[])[1], $1, '{"id","region","email","balance","in_debt"}'::text[])) is not false
 and (select "psv"."check_known_at"(('{"customer"}'::text[])[1], $2)) is not false$_$;

CREATE FUNCTION psv.lookup(sample anyelement, wanted jsonb) RETURNS SETOF anyelement
    LANGUAGE plpgsql STABLE
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET client_min_messages TO 'error'
    SET "TimeZone" TO 'UTC'
    SET "DateStyle" TO 'ISO, YMD'
    SET "IntervalStyle" TO 'postgres'
    SET extra_float_digits TO '1'
    AS $_$
    declare
      relation regclass := (select typrelid from pg_type where oid = pg_typeof(sample));
      found_row text;
      seen_columns text := 'seen.*';
    begin
      for attempt in 1..2 loop
        begin
          begin
            if attempt = 1 then
              for found_row in select * from "psv"."lookup_as_text"(relation, coalesce(wanted, '{}')) loop
                sample := found_row;
                return next sample;
              end loop;
            else
              return query execute format('select %s from unnest($1::%s[]) seen', seen_columns, relation)
              using array(select * from "psv"."lookup_as_text"(relation, coalesce(wanted, '{}')));
            end if;
          exception when serialization_failure then
            -- No query is stored for this view, or none that is up to date. An extension's "=" is in the schema of its type.
            perform set_config('search_path', concat_ws(', ', 'pg_catalog', string_agg(distinct typnamespace::regnamespace::text, ', '), 'pg_temp'), true)
            from pg_attribute join pg_type t on t.oid = atttypid where attrelid = relation;
            return query execute format('select %s from %s seen where %s', seen_columns, relation, (
        select coalesce(string_agg(format('seen.%I in (%s)', key, (
                 select coalesce(string_agg(quote_nullable(item), ', '), 'null')
                 from jsonb_array_elements_text(jsonb_path_query_array(value, 'lax $[*]')) item)), ' and '), 'true')
        from jsonb_each(wanted)));
          end;
          return;
        exception when datatype_mismatch then
          -- The view has gained a column since the caller's statement read its row type. Its snapshot has the earlier columns.
          select string_agg(format('seen.%I', attname), ', ' order by attnum) into seen_columns
          from pg_attribute where attrelid = relation and attnum > 0;
        end;
      end loop;
      raise serialization_failure using message = 'The view has changed since this transaction began. Try again.';
    end$_$;

CREATE FUNCTION psv.lookup_as_text(relation regclass, wanted jsonb) RETURNS SETOF text
    LANGUAGE sql STABLE
    BEGIN ATOMIC
 SELECT seen.as_text
    FROM pg_identify_object_as_address(('pg_class'::regclass)::oid, (lookup_as_text.relation)::oid, 0) address(type, object_names, object_args),
     LATERAL psa.secured_rows(address.object_names[1], address.object_names[2], (CURRENT_USER)::text, lookup_as_text.wanted) seen(as_text text);
END;

CREATE TABLE adm.access_grant (
    id integer NOT NULL,
    role text NOT NULL,
    role_oid oid,
    bound_in oid,
    target text NOT NULL,
    terms jsonb NOT NULL,
    granted_at timestamp(3) with time zone DEFAULT clock_timestamp() NOT NULL,
    author text,
    reason text,
    revoked_at timestamp(3) with time zone,
    revoked_author text,
    revoked_reason text
);

ALTER TABLE adm.access_grant ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME adm.access_grant_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE adm.batch_write (
    batch integer NOT NULL,
    tracked integer NOT NULL,
    inserted bigint NOT NULL,
    updated bigint NOT NULL,
    deleted bigint NOT NULL
);

ALTER TABLE ONLY adm.batch_write REPLICA IDENTITY FULL;

CREATE TABLE adm.clock (
    caught_up bigint NOT NULL
);

ALTER TABLE ONLY adm.clock REPLICA IDENTITY FULL;

CREATE TABLE adm.closed_extract (
    batch integer NOT NULL,
    tracked integer NOT NULL
);

CREATE TABLE adm.code_change (
    "position" bigint NOT NULL,
    category text NOT NULL COLLATE pg_catalog."C",
    subject text NOT NULL,
    identity text NOT NULL COLLATE pg_catalog."C",
    entry jsonb NOT NULL,
    removed boolean NOT NULL,
    at timestamp(3) with time zone NOT NULL,
    user_name text,
    CONSTRAINT code_change_subject_check CHECK ((subject = ANY (ARRAY['category'::text, 'code'::text, 'match'::text, 'association'::text])))
);

CREATE VIEW adm.code AS
 SELECT current.category,
    (current.entry ->> 'code'::text) AS code,
    ((current.entry ->> 'uid'::text))::integer AS uid,
    (current.entry -> 'name'::text) AS name,
    (current.entry -> 'abbreviation'::text) AS abbreviation,
    (current.entry -> 'description'::text) AS description,
    current.at AS changed_at
   FROM ( SELECT latest.category,
            latest.entry,
            latest.removed,
            latest.at
           FROM ( SELECT DISTINCT ON (code_change.category, code_change.identity) code_change.category,
                    code_change.entry,
                    code_change.removed,
                    code_change.at
                   FROM adm.code_change
                  WHERE (code_change.subject = 'code'::text)
                  ORDER BY code_change.category, code_change.identity, code_change."position" DESC) latest
          WHERE (NOT latest.removed)) current;

CREATE VIEW adm.code_association AS
 SELECT current.category,
    (current.entry #>> '{from,code}'::text[]) AS code,
    (current.entry ->> 'name'::text) AS name,
    (current.entry #>> '{to,category}'::text[]) AS to_category,
    (current.entry #>> '{to,code}'::text[]) AS to_code,
    current.at AS changed_at
   FROM ( SELECT latest.category,
            latest.entry,
            latest.removed,
            latest.at
           FROM ( SELECT DISTINCT ON (code_change.category, code_change.identity) code_change.category,
                    code_change.entry,
                    code_change.removed,
                    code_change.at
                   FROM adm.code_change
                  WHERE (code_change.subject = 'association'::text)
                  ORDER BY code_change.category, code_change.identity, code_change."position" DESC) latest
          WHERE (NOT latest.removed)) current
  WHERE (current.category = (current.entry #>> '{from,category}'::text[]));

ALTER TABLE adm.code_change ALTER COLUMN "position" ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME adm.code_change_position_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE VIEW adm.code_match AS
 SELECT current.category,
    (current.entry ->> 'value'::text) AS value,
    (current.entry -> 'context'::text) AS context,
    (current.entry ->> 'code'::text) AS code,
    current.at AS changed_at
   FROM ( SELECT latest.category,
            latest.entry,
            latest.removed,
            latest.at
           FROM ( SELECT DISTINCT ON (code_change.category, code_change.identity) code_change.category,
                    code_change.entry,
                    code_change.removed,
                    code_change.at
                   FROM adm.code_change
                  WHERE (code_change.subject = 'match'::text)
                  ORDER BY code_change.category, code_change.identity, code_change."position" DESC) latest
          WHERE (NOT latest.removed)) current;

CREATE TABLE adm.code_unmatched (
    category text NOT NULL COLLATE pg_catalog."C",
    context jsonb NOT NULL,
    value text NOT NULL COLLATE pg_catalog."C",
    occurrences bigint NOT NULL,
    run integer,
    at timestamp(3) with time zone DEFAULT statement_timestamp() NOT NULL
);
ALTER TABLE ONLY adm.code_unmatched ALTER COLUMN value SET STATISTICS 0;

ALTER TABLE ONLY adm.code_unmatched REPLICA IDENTITY FULL;

CREATE TABLE adm.dataset (
    name text NOT NULL,
    description text
);

CREATE TABLE adm.dataset_table (
    dataset text NOT NULL,
    table_name text NOT NULL
);

CREATE TABLE adm.entitlement (
    id bigint NOT NULL,
    relation text NOT NULL,
    grant_id integer NOT NULL,
    role text NOT NULL,
    filters jsonb NOT NULL,
    sights jsonb NOT NULL
);

ALTER TABLE adm.entitlement ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME adm.entitlement_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE adm.erased_key (
    table_name text NOT NULL,
    bsk bigint NOT NULL,
    erasure uuid NOT NULL,
    subject_table text NOT NULL,
    subject_bsk bigint NOT NULL,
    pseudonym text,
    tenure json
);
ALTER TABLE ONLY adm.erased_key ALTER COLUMN pseudonym SET STATISTICS 0;

CREATE TABLE adm.erasure (
    id uuid NOT NULL,
    table_name text NOT NULL,
    erased_at timestamp(3) with time zone NOT NULL,
    rules jsonb NOT NULL
);

CREATE TABLE adm.erasure_rule (
    table_name text NOT NULL,
    rule jsonb NOT NULL
);

CREATE TABLE adm.fusion (
    table_name text NOT NULL,
    bsk bigint NOT NULL,
    into_bsk bigint NOT NULL,
    tdate_from timestamp with time zone NOT NULL,
    tdate_to timestamp with time zone DEFAULT '9999-12-31 00:00:00+00'::timestamp with time zone NOT NULL,
    opened_run integer NOT NULL,
    closed_run integer
);

CREATE VIEW adm.fused_key AS
 WITH RECURSIVE standing AS (
         SELECT fusion.table_name,
            fusion.bsk,
            fusion.into_bsk
           FROM adm.fusion
          WHERE (fusion.closed_run IS NULL)
        ), chain AS (
         SELECT standing.table_name,
            standing.bsk,
            standing.into_bsk
           FROM standing
        UNION
         SELECT chain_1.table_name,
            chain_1.bsk,
            standing.into_bsk
           FROM (chain chain_1
             JOIN standing USING (table_name))
          WHERE (standing.bsk = chain_1.into_bsk)
        )
 SELECT chain.table_name,
    chain.bsk,
    chain.into_bsk AS entity_bsk
   FROM chain
  WHERE (NOT (EXISTS ( SELECT
           FROM standing
          WHERE ((standing.table_name = chain.table_name) AND (standing.bsk = chain.into_bsk)))));

CREATE SEQUENCE adm.history_step
    START WITH 1000
    INCREMENT BY 1000
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;

CREATE TABLE adm.job (
    name text NOT NULL,
    kind text NOT NULL,
    schedule text,
    time_zone text NOT NULL,
    due_at timestamp(3) with time zone,
    claim jsonb,
    last_status text,
    last_reason text,
    last_ended_at timestamp(3) with time zone,
    last_date date,
    failures integer NOT NULL,
    deaths integer NOT NULL,
    done_dates json,
    last_remedies json,
    seen json
);

CREATE TABLE adm.job_log (
    id bigint NOT NULL,
    job text NOT NULL,
    status text NOT NULL,
    worker text NOT NULL,
    attempts integer NOT NULL,
    started_at timestamp(3) with time zone NOT NULL,
    ended_at timestamp(3) with time zone NOT NULL,
    runs json NOT NULL,
    loads json NOT NULL,
    reason text,
    error json
);

ALTER TABLE adm.job_log ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME adm.job_log_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE adm.key_domain (
    name text NOT NULL COLLATE pg_catalog."C",
    bytes smallint NOT NULL,
    key_map text NOT NULL,
    skipped int8multirange DEFAULT '{}'::int8multirange NOT NULL,
    indexed boolean DEFAULT false NOT NULL,
    erasure jsonb,
    unfinished text COLLATE pg_catalog."C",
    CONSTRAINT key_domain_bytes_check CHECK ((bytes = ANY (ARRAY[4, 8]))),
    CONSTRAINT key_domain_name_check CHECK ((name <> ''::text))
);

CREATE UNLOGGED TABLE adm.key_lock (
    table_name text NOT NULL COLLATE pg_catalog."C",
    bsk bigint NOT NULL
);

CREATE TABLE adm.keys_adm_code_cf56ab7c841dc5578186da78 (
    uid integer NOT NULL,
    alias boolean NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    long_key text COLLATE pg_catalog."C"
);
ALTER TABLE ONLY adm.keys_adm_code_cf56ab7c841dc5578186da78 ALTER COLUMN key SET STATISTICS 0;
ALTER TABLE ONLY adm.keys_adm_code_cf56ab7c841dc5578186da78 ALTER COLUMN long_key SET STATISTICS 0;

ALTER TABLE ONLY adm.keys_adm_code_cf56ab7c841dc5578186da78 REPLICA IDENTITY FULL;

CREATE SEQUENCE adm.keys_adm_code_cf56ab7c841dc5578186da78_seq
    START WITH 0
    INCREMENT BY 1
    MINVALUE 0
    NO MAXVALUE
    CACHE 1;

ALTER SEQUENCE adm.keys_adm_code_cf56ab7c841dc5578186da78_seq OWNED BY adm.keys_adm_code_cf56ab7c841dc5578186da78.uid;

CREATE TABLE adm.keys_product_a8792157cb4f27fb949c035f (
    uid integer NOT NULL,
    alias boolean NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    long_key text COLLATE pg_catalog."C"
);
ALTER TABLE ONLY adm.keys_product_a8792157cb4f27fb949c035f ALTER COLUMN key SET STATISTICS 0;
ALTER TABLE ONLY adm.keys_product_a8792157cb4f27fb949c035f ALTER COLUMN long_key SET STATISTICS 0;

ALTER TABLE ONLY adm.keys_product_a8792157cb4f27fb949c035f REPLICA IDENTITY FULL;

CREATE SEQUENCE adm.keys_product_a8792157cb4f27fb949c035f_seq
    START WITH 0
    INCREMENT BY 1
    MINVALUE 0
    NO MAXVALUE
    CACHE 1;

ALTER SEQUENCE adm.keys_product_a8792157cb4f27fb949c035f_seq OWNED BY adm.keys_product_a8792157cb4f27fb949c035f.uid;

CREATE TABLE adm.keys_table_customer_7b3417e1451402adac2ba825 (
    uid bigint NOT NULL,
    alias boolean NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    long_key text COLLATE pg_catalog."C"
);
ALTER TABLE ONLY adm.keys_table_customer_7b3417e1451402adac2ba825 ALTER COLUMN key SET STATISTICS 0;
ALTER TABLE ONLY adm.keys_table_customer_7b3417e1451402adac2ba825 ALTER COLUMN long_key SET STATISTICS 0;

ALTER TABLE ONLY adm.keys_table_customer_7b3417e1451402adac2ba825 REPLICA IDENTITY FULL;

CREATE SEQUENCE adm.keys_table_customer_7b3417e1451402adac2ba825_seq
    START WITH 0
    INCREMENT BY 1
    MINVALUE 0
    NO MAXVALUE
    CACHE 1;

ALTER SEQUENCE adm.keys_table_customer_7b3417e1451402adac2ba825_seq OWNED BY adm.keys_table_customer_7b3417e1451402adac2ba825.uid;

CREATE TABLE adm.keys_table_history_e3f408f1c634023ba0a99e32 (
    uid bigint NOT NULL,
    alias boolean NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    long_key text COLLATE pg_catalog."C"
);
ALTER TABLE ONLY adm.keys_table_history_e3f408f1c634023ba0a99e32 ALTER COLUMN key SET STATISTICS 0;
ALTER TABLE ONLY adm.keys_table_history_e3f408f1c634023ba0a99e32 ALTER COLUMN long_key SET STATISTICS 0;

ALTER TABLE ONLY adm.keys_table_history_e3f408f1c634023ba0a99e32 REPLICA IDENTITY FULL;

CREATE SEQUENCE adm.keys_table_history_e3f408f1c634023ba0a99e32_seq
    START WITH 0
    INCREMENT BY 1
    MINVALUE 0
    NO MAXVALUE
    CACHE 1;

ALTER SEQUENCE adm.keys_table_history_e3f408f1c634023ba0a99e32_seq OWNED BY adm.keys_table_history_e3f408f1c634023ba0a99e32.uid;

CREATE TABLE adm.landed_file (
    job text NOT NULL,
    name text NOT NULL,
    signature text NOT NULL,
    modified_at timestamp(3) with time zone NOT NULL,
    checksum text,
    business_date text,
    "position" text NOT NULL,
    status text NOT NULL,
    attempts integer NOT NULL,
    version integer NOT NULL,
    error json,
    CONSTRAINT landed_file_status_check CHECK ((status = ANY (ARRAY['loading'::text, 'done'::text, 'held'::text, 'failed'::text])))
);

CREATE SEQUENCE adm.last_token
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;

CREATE TABLE adm.layer (
    name text NOT NULL
);

CREATE UNLOGGED TABLE adm.lock_mark (
    lock bigint NOT NULL,
    slot integer NOT NULL
)
WITH (fillfactor='50');

CREATE TABLE adm.mart (
    name text NOT NULL,
    definition jsonb NOT NULL,
    refresh_run integer,
    basis jsonb
);

CREATE TABLE adm.mirror (
    name text NOT NULL,
    turn integer NOT NULL,
    "position" pg_lsn,
    last_commit text,
    "time" bigint,
    setup jsonb NOT NULL,
    health jsonb
);

CREATE TABLE adm.page_secret (
    secret text NOT NULL
);

CREATE TABLE adm.red_migration (
    component text NOT NULL,
    version integer NOT NULL,
    applied_at timestamp with time zone DEFAULT now() NOT NULL
);

CREATE TABLE adm.restricted_subject (
    table_name text NOT NULL,
    bsk bigint NOT NULL
);

CREATE TABLE adm.retention_rule (
    scope text NOT NULL,
    name text NOT NULL,
    live_days integer,
    history_days integer,
    hold_until date,
    CONSTRAINT retention_rule_scope_check CHECK ((scope = ANY (ARRAY['dataset'::text, 'table'::text, 'run log'::text])))
);

CREATE TABLE adm.run_dependency (
    run integer NOT NULL,
    on_group integer NOT NULL,
    standing_at_start integer
);

CREATE TABLE adm.run_group (
    id integer NOT NULL,
    file_key text COLLATE pg_catalog."C",
    file_name text,
    file_target text,
    business_date text COLLATE pg_catalog."C"
);

ALTER TABLE adm.run_group ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME adm.run_group_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

ALTER TABLE adm.run ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME adm.run_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE adm.run_log (
    run integer NOT NULL,
    "position" bigint NOT NULL,
    at timestamp(3) with time zone DEFAULT clock_timestamp() NOT NULL,
    level text NOT NULL,
    code text NOT NULL,
    message text NOT NULL,
    details json DEFAULT '{}'::json NOT NULL
);

ALTER TABLE adm.run_log ALTER COLUMN "position" ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME adm.run_log_position_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE adm.secured_query (
    schema_name text NOT NULL,
    view_name text NOT NULL,
    relation text NOT NULL,
    columns text[] NOT NULL,
    parameters_query text NOT NULL,
    rows_query text NOT NULL,
    reads_shards boolean NOT NULL,
    hides_errors boolean NOT NULL,
    search_path text NOT NULL
);

CREATE TABLE adm.secured_relation (
    relation text NOT NULL,
    indexed_filters text[] DEFAULT '{}'::text[] NOT NULL
);

CREATE TABLE adm.subject_link (
    relation regclass NOT NULL,
    subject text NOT NULL,
    link jsonb NOT NULL,
    parent regclass,
    via text DEFAULT ''::text NOT NULL
);

CREATE TABLE adm.table_definition (
    table_name text NOT NULL,
    version integer NOT NULL,
    definition jsonb NOT NULL,
    defined_at timestamp with time zone DEFAULT now() NOT NULL
);

CREATE TABLE adm.table_group (
    name text NOT NULL
);

CREATE TABLE adm.table_group_member (
    table_group text NOT NULL,
    relation text NOT NULL
);

CREATE TABLE adm.table_policy (
    table_name text NOT NULL,
    has_erased boolean DEFAULT false NOT NULL,
    has_restricted boolean DEFAULT false NOT NULL,
    horizon jsonb,
    held_keys int8multirange DEFAULT '{}'::int8multirange NOT NULL,
    rewritten_at timestamp with time zone
);

CREATE VIEW adm.table_retention AS
 SELECT named.table_name,
    COALESCE(max(own.live_days), max(COALESCE(shared.live_days, 1000000))) AS live_days,
    COALESCE(max(own.history_days), max(COALESCE(shared.history_days, 1000000))) AS history_days,
    GREATEST(max(own.hold_until), max(shared.hold_until)) AS hold_until
   FROM (((( SELECT dataset_table.table_name
           FROM adm.dataset_table
        UNION
         SELECT retention_rule.name
           FROM adm.retention_rule
          WHERE (retention_rule.scope = 'table'::text)) named
     LEFT JOIN adm.dataset_table member USING (table_name))
     LEFT JOIN adm.retention_rule shared ON (((shared.scope = 'dataset'::text) AND (shared.name = member.dataset))))
     LEFT JOIN adm.retention_rule own ON (((own.scope = 'table'::text) AND (own.name = named.table_name))))
  GROUP BY named.table_name;

CREATE TABLE adm.tracked_column (
    tracked integer NOT NULL,
    history_name text NOT NULL,
    history_type text NOT NULL,
    name text NOT NULL,
    type text NOT NULL,
    place text NOT NULL,
    key_position integer,
    dropped boolean NOT NULL,
    added_step bigint NOT NULL,
    retyped_step bigint NOT NULL,
    rewritten_steps bigint[] DEFAULT '{}'::bigint[] NOT NULL,
    altered_before jsonb DEFAULT '{}'::jsonb NOT NULL
);

CREATE TABLE adm.tracked_table (
    id integer NOT NULL,
    relation regclass NOT NULL,
    has_fields boolean DEFAULT false NOT NULL,
    has_history boolean DEFAULT false NOT NULL,
    history_name text,
    shape jsonb,
    first_step bigint DEFAULT 0 NOT NULL,
    expired_before timestamp with time zone,
    periods tstzmultirange DEFAULT '{}'::tstzmultirange NOT NULL,
    owns_fields boolean DEFAULT false NOT NULL,
    traces jsonb,
    attributed_in tstzmultirange,
    field_names jsonb DEFAULT '{"update_at": "update_at", "update_by": "update_by", "created_at": "created_at", "created_by": "created_by", "create_batch_id": "create_batch_id", "update_batch_id": "update_batch_id"}'::jsonb NOT NULL
);

ALTER TABLE adm.tracked_table ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME adm.tracked_table_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE adm.warehouse_definition (
    version integer NOT NULL,
    digest text NOT NULL,
    managed jsonb NOT NULL,
    job_log_days integer NOT NULL,
    author text,
    applied_at timestamp(3) with time zone DEFAULT clock_timestamp() NOT NULL
);

CREATE TABLE apb.balances (
    region text,
    total numeric
);

ALTER TABLE ONLY apb.balances REPLICA IDENTITY FULL;

CREATE VIEW apb.balances_sql AS
 SELECT m.region,
    m.total
   FROM ( SELECT customer.region,
            sum(customer.balance) AS total
           FROM psb.customer
          GROUP BY customer.region) m;

CREATE VIEW apb.regions AS
 SELECT m.region,
    m.origin
   FROM ( SELECT balances.region,
            'psb.customer'::text AS origin
           FROM apb.balances) m;

CREATE VIEW apv.balances WITH (security_barrier='true') AS
 SELECT seen.region,
    seen.total
   FROM ( SELECT granted.granted
           FROM psa.reader_rights((CURRENT_USER COLLATE "default"), NULL::jsonb, 'apv.balances'::text, '{region}'::text[], '{text}'::text[]) granted(granted)
          WHERE (granted.granted IS NOT NULL)
         OFFSET 0) rights(granted),
    LATERAL ( SELECT ((rights.granted #> ARRAY['any_value'::text, 'region'::text]))::boolean AS region
         OFFSET 0) any_value,
    LATERAL ( SELECT (rights.granted #> ARRAY['listed'::text, 'region'::text]) AS region
         OFFSET 0) listed,
    LATERAL ( SELECT ((rights.granted #>> ARRAY['mask'::text, 'total'::text]) = 'clear'::text) AS total
         OFFSET 0) revealed,
    LATERAL ( SELECT (rights.granted #>> ARRAY['mask'::text, 'total'::text]) AS total
         OFFSET 0) mask,
    LATERAL ( SELECT (rights.granted #> ARRAY['better'::text, (rights.granted #>> ARRAY['same_as'::text, 'total'::text])]) AS total
         OFFSET 0) better_mask,
    LATERAL ( SELECT v.region,
                CASE
                    WHEN revealed.total THEN v.total
                    ELSE
                    CASE COALESCE((better_mask.total ->> v.region), mask.total)
                        WHEN 'clear'::text THEN v.total
                        ELSE NULL::numeric
                    END
                END AS total
           FROM apb.balances v
          WHERE (((listed.region ? v.region) OR any_value.region) AND true)
         OFFSET 0) seen
 OFFSET 0;

CREATE VIEW apv.regions WITH (security_barrier='true') AS
 SELECT seen.region,
    seen.origin
   FROM ( SELECT granted.granted
           FROM psa.reader_rights((CURRENT_USER COLLATE "default"), NULL::jsonb, 'apv.regions'::text, '{region}'::text[], '{text}'::text[]) granted(granted)
          WHERE (granted.granted IS NOT NULL)
         OFFSET 0) rights(granted),
    LATERAL ( SELECT ((rights.granted #> ARRAY['any_value'::text, 'region'::text]))::boolean AS region
         OFFSET 0) any_value,
    LATERAL ( SELECT (rights.granted #> ARRAY['listed'::text, 'region'::text]) AS region
         OFFSET 0) listed,
    LATERAL ( SELECT v.region,
            v.origin
           FROM apb.mart_rows(NULL::apb.regions) v(region, origin)
          WHERE (((listed.region ? v.region) OR any_value.region) AND true)
         OFFSET 0) seen
 OFFSET 0;

CREATE TABLE history.ticket (
    history_step bigint NOT NULL,
    history_position bigint NOT NULL,
    history_at timestamp with time zone NOT NULL,
    history_began timestamp with time zone NOT NULL,
    history_transaction xid8 NOT NULL,
    history_batch integer,
    history_operation text NOT NULL,
    history_role text NOT NULL,
    history_user text,
    history_pending jsonb,
    id integer,
    old_dropped text,
    customer_id text,
    body text,
    create_batch_id integer,
    created_by text,
    created_at timestamp with time zone,
    update_batch_id integer,
    update_by text,
    update_at timestamp with time zone
);

ALTER TABLE ONLY history.ticket REPLICA IDENTITY FULL;

CREATE TABLE psa.customer_ctl (
    run integer NOT NULL,
    run_group integer NOT NULL,
    mode text NOT NULL,
    bdomain text NOT NULL,
    bdate date NOT NULL,
    tdate timestamp with time zone NOT NULL,
    definition_version integer NOT NULL,
    counts jsonb NOT NULL,
    missing integer NOT NULL,
    staged boolean NOT NULL,
    file_name text,
    reading json,
    cursor_name text,
    cursor_value text,
    forced text,
    author text,
    reason text,
    reverses integer,
    reversed_by integer,
    purged boolean DEFAULT false NOT NULL,
    rejects_removed integer DEFAULT 0 NOT NULL,
    touched_keys int8multirange NOT NULL,
    touched_first date NOT NULL,
    touched_last date NOT NULL,
    arrival text COLLATE pg_catalog."C",
    template jsonb,
    excluded_keys int8multirange,
    CONSTRAINT customer_ctl_mode_check CHECK ((mode = ANY (ARRAY['full'::text, 'delta'::text, 'correction'::text, 'edit'::text, 'reversal'::text, 'fusion'::text])))
);
ALTER TABLE ONLY psa.customer_ctl ALTER COLUMN cursor_value SET STATISTICS 0;
ALTER TABLE ONLY psa.customer_ctl ALTER COLUMN reason SET STATISTICS 0;
ALTER TABLE ONLY psa.customer_ctl ALTER COLUMN touched_keys SET STORAGE EXTERNAL;
ALTER TABLE ONLY psa.customer_ctl ALTER COLUMN template SET STATISTICS 0;
ALTER TABLE ONLY psa.customer_ctl ALTER COLUMN excluded_keys SET STORAGE EXTERNAL;

CREATE VIEW psa.customer_del AS
 SELECT v.bsk,
    v.bdomain,
    v.bdate_from,
    v.bdate_to,
    v.tdate_from,
    v.tdate_to,
    v.id,
    v.region,
    v.email,
    v.balance
   FROM ((psa.customer v
     JOIN adm.table_retention r ON ((r.table_name = 'customer'::text)))
     LEFT JOIN adm.table_policy p ON ((p.table_name = 'customer'::text)))
  WHERE (((v.bdate_to <= (((now() AT TIME ZONE 'UTC'::text))::date - r.history_days)) OR (v.tdate_to <= (now() - ((r.history_days)::double precision * '24:00:00'::interval)))) AND (((r.hold_until > ((now() AT TIME ZONE 'UTC'::text))::date) OR (p.held_keys @> v.bsk)) IS NOT TRUE));

CREATE VIEW psa.customer_dv AS
 SELECT d.opened_run,
    d.dv_change,
    d.bsk,
    d.bdomain,
    d.bdate_from,
    d.bdate_to,
    d.id,
    d.region,
    d.email,
    d.balance
   FROM ( SELECT v.opened_run,
            'added'::text AS dv_change,
            v.bsk,
            v.bdomain,
            lower(parts.part) AS bdate_from,
            upper(parts.part) AS bdate_to,
            v.id,
            v.region,
            v.email,
            v.balance
           FROM psa.customer v,
            LATERAL unnest((datemultirange(daterange(v.bdate_from, v.bdate_to)) - ( SELECT COALESCE(range_agg(daterange(o.bdate_from, o.bdate_to)), '{}'::datemultirange) AS "coalesce"
                   FROM psa.customer o
                  WHERE ((o.bsk = v.bsk) AND (o.bdomain = v.bdomain) AND (o.closed_run = v.opened_run))))) parts(part)
          WHERE (v.opened_run IS NOT NULL)
        UNION ALL
         SELECT v.closed_run AS opened_run,
            'deleted'::text AS dv_change,
            v.bsk,
            v.bdomain,
            lower(parts.part) AS bdate_from,
            upper(parts.part) AS bdate_to,
            v.id,
            v.region,
            v.email,
            v.balance
           FROM psa.customer v,
            LATERAL unnest((datemultirange(daterange(v.bdate_from, v.bdate_to)) - ( SELECT COALESCE(range_agg(daterange(o.bdate_from, o.bdate_to)), '{}'::datemultirange) AS "coalesce"
                   FROM psa.customer o
                  WHERE ((o.bsk = v.bsk) AND (o.bdomain = v.bdomain) AND (o.opened_run = v.closed_run))))) parts(part)
          WHERE (v.closed_run IS NOT NULL)
        UNION ALL
         SELECT v.opened_run,
            'changed'::text,
            v.bsk,
            v.bdomain,
            GREATEST(v.bdate_from, o.bdate_from) AS "greatest",
            LEAST(v.bdate_to, o.bdate_to) AS "least",
            v.id,
            v.region,
            v.email,
            v.balance
           FROM (psa.customer v
             JOIN psa.customer o ON (((o.bsk = v.bsk) AND (o.bdomain = v.bdomain) AND (o.closed_run = v.opened_run))))
          WHERE ((o.bdate_from < v.bdate_to) AND (v.bdate_from < o.bdate_to) AND ((((v.id IS DISTINCT FROM o.id) OR (v.region IS DISTINCT FROM o.region)) OR (v.email IS DISTINCT FROM o.email)) OR (v.balance IS DISTINCT FROM o.balance)))) d;

CREATE TABLE psa.customer_err (
    run integer NOT NULL,
    line integer NOT NULL,
    bsk bigint,
    bdomain text NOT NULL,
    bdate date NOT NULL,
    column_name text,
    code text NOT NULL,
    reason text NOT NULL,
    record text NOT NULL,
    fields json NOT NULL,
    mentions text[] NOT NULL,
    replayed_by integer
);
ALTER TABLE ONLY psa.customer_err ALTER COLUMN record SET STATISTICS 0;
ALTER TABLE ONLY psa.customer_err ALTER COLUMN fields SET STATISTICS 0;
ALTER TABLE ONLY psa.customer_err ALTER COLUMN mentions SET STATISTICS 0;

CREATE UNLOGGED TABLE psa.customer_fp (
    bdomain text NOT NULL,
    segment integer NOT NULL,
    run integer NOT NULL,
    seed bigint NOT NULL,
    signature text NOT NULL,
    entries bytea NOT NULL
);
ALTER TABLE ONLY psa.customer_fp ALTER COLUMN entries SET STATISTICS 0;
ALTER TABLE ONLY psa.customer_fp ALTER COLUMN entries SET STORAGE EXTERNAL;

CREATE VIEW psa.customer_fv AS
 SELECT f.bsk,
    f.entity_bsk
   FROM adm.fused_key f
  WHERE (f.table_name = 'customer'::text);

CREATE VIEW psa.customer_pv AS
 SELECT v.opened_run,
    v.bsk,
    v.bdomain,
    v.bdate_from,
    v.bdate_to,
    v.tdate_from,
    v.tdate_to,
    v.stated_run,
    v.stated_line,
    v.id,
    v.region,
    v.email,
    v.balance
   FROM psa.customer v;

CREATE TABLE psa.customer_st (
    bsk bigint NOT NULL,
    tdate_from timestamp with time zone NOT NULL,
    tdate_to timestamp with time zone DEFAULT '9999-12-31 00:00:00+00'::timestamp with time zone NOT NULL,
    bdate_from date NOT NULL,
    bdate_to date NOT NULL,
    opened_run integer NOT NULL,
    closed_run integer,
    stated_line integer,
    stated_date date NOT NULL,
    stated_sequence numeric,
    stated_kind text NOT NULL,
    bdomain text NOT NULL,
    id text,
    region text,
    email text,
    balance numeric,
    CONSTRAINT customer_st_stated_kind_check CHECK (((stated_kind = ANY (ARRAY['row'::text, 'absent'::text, 'silent'::text])) OR (stated_kind ~~ 'row %'::text)))
);

ALTER TABLE ONLY psa.customer_st REPLICA IDENTITY FULL;

CREATE TABLE psa.history_ctl (
    run integer NOT NULL,
    run_group integer NOT NULL,
    mode text NOT NULL,
    bdomain text NOT NULL,
    bdate timestamp with time zone NOT NULL,
    tdate timestamp with time zone NOT NULL,
    definition_version integer NOT NULL,
    counts jsonb NOT NULL,
    missing integer NOT NULL,
    staged boolean NOT NULL,
    file_name text,
    reading json,
    cursor_name text,
    cursor_value text,
    forced text,
    author text,
    reason text,
    reverses integer,
    reversed_by integer,
    purged boolean DEFAULT false NOT NULL,
    rejects_removed integer DEFAULT 0 NOT NULL,
    touched_keys int8multirange NOT NULL,
    touched_first timestamp with time zone NOT NULL,
    touched_last timestamp with time zone NOT NULL,
    arrival text COLLATE pg_catalog."C",
    template jsonb,
    excluded_keys int8multirange,
    CONSTRAINT history_ctl_mode_check CHECK ((mode = ANY (ARRAY['full'::text, 'delta'::text, 'correction'::text, 'edit'::text, 'reversal'::text, 'fusion'::text])))
);
ALTER TABLE ONLY psa.history_ctl ALTER COLUMN cursor_value SET STATISTICS 0;
ALTER TABLE ONLY psa.history_ctl ALTER COLUMN reason SET STATISTICS 0;
ALTER TABLE ONLY psa.history_ctl ALTER COLUMN touched_keys SET STORAGE EXTERNAL;
ALTER TABLE ONLY psa.history_ctl ALTER COLUMN template SET STATISTICS 0;
ALTER TABLE ONLY psa.history_ctl ALTER COLUMN excluded_keys SET STORAGE EXTERNAL;

CREATE TABLE psa.history_ht (
    bsk bigint NOT NULL,
    parent_bsk bigint NOT NULL,
    ht_reference text NOT NULL,
    customer_id text
);

ALTER TABLE ONLY psa.history_ht REPLICA IDENTITY FULL;

CREATE VIEW psa.history_hv AS
 SELECT r.bsk,
    r.bdomain,
    r.bdate_from,
    r.bdate_to,
    r.ht_reference,
    r.parent_bsk,
    r.entity_bsk,
    r.customer_id
   FROM ( SELECT v.bsk,
            v.bdomain,
            v.bdate_from,
            v.bdate_to,
            h.ht_reference,
            h.parent_bsk,
            COALESCE(f.entity_bsk, h.parent_bsk) AS entity_bsk,
            h.customer_id
           FROM ((psa.history v
             JOIN psa.history_ht h ON (((h.bsk = v.bsk) AND (h.ht_reference = 'customer_id'::text) AND (NOT (h.customer_id IS DISTINCT FROM v.customer_id)))))
             LEFT JOIN adm.fused_key f ON (((f.table_name = 'customer'::text) AND (f.bsk = h.parent_bsk))))
          WHERE (v.tdate_to = '9999-12-31 00:00:00+00'::timestamp with time zone)) r;

CREATE VIEW psa.history_cv AS
 SELECT r.bsk,
    r.bdomain,
    r.bdate_from,
    r.bdate_to,
    r.ht_reference,
    r.parent_bsk,
    r.entity_bsk,
    r.customer_id
   FROM psa.history_hv r
  WHERE false;

CREATE VIEW psa.history_cvr AS
 SELECT r.bsk,
    r.bdomain,
    r.bdate_from,
    r.bdate_to,
    r.ht_reference,
    r.parent_bsk,
    r.entity_bsk,
    r.customer_id
   FROM ( SELECT r_1.bsk,
            r_1.bdomain,
            r_1.bdate_from,
            r_1.bdate_to,
            r_1.ht_reference,
            r_1.parent_bsk,
            r_1.entity_bsk,
            r_1.customer_id
           FROM ((( SELECT v.bsk,
                    v.bdomain,
                    v.bdate_from,
                    v.bdate_to,
                    h.ht_reference,
                    h.parent_bsk,
                    COALESCE(f.entity_bsk, h.parent_bsk) AS entity_bsk,
                    h.customer_id
                   FROM ((psa.history v
                     JOIN psa.history_ht h ON (((h.bsk = v.bsk) AND (h.ht_reference = 'customer_id'::text) AND (NOT (h.customer_id IS DISTINCT FROM v.customer_id)))))
                     LEFT JOIN adm.fused_key f ON (((f.table_name = 'customer'::text) AND (f.bsk = h.parent_bsk))))
                  WHERE (v.tdate_to = '9999-12-31 00:00:00+00'::timestamp with time zone)) r_1
             LEFT JOIN ( SELECT p.bsk
                   FROM psa.customer p
                  WHERE (p.tdate_to = '9999-12-31 00:00:00+00'::timestamp with time zone)) own ON ((own.bsk = r_1.entity_bsk)))
             LEFT JOIN ( SELECT f.entity_bsk
                   FROM adm.fused_key f,
                    psa.customer p
                  WHERE ((p.tdate_to = '9999-12-31 00:00:00+00'::timestamp with time zone) AND (f.table_name = 'customer'::text) AND (p.bsk = f.bsk))) fused ON ((fused.entity_bsk = r_1.entity_bsk)))
          WHERE ((own.bsk IS NULL) AND (fused.entity_bsk IS NULL))) r;

CREATE VIEW psa.history_del AS
 SELECT v.bsk,
    v.bdomain,
    v.bdate_from,
    v.bdate_to,
    v.tdate_from,
    v.tdate_to,
    v.id,
    v.customer_id,
    v.at,
    v.day,
    v.weight,
    v.token,
    v.details,
    v.pieces
   FROM ((psa.history v
     JOIN adm.table_retention r ON ((r.table_name = 'history'::text)))
     LEFT JOIN adm.table_policy p ON ((p.table_name = 'history'::text)))
  WHERE (((v.bdate_to <= (now() - ((r.history_days)::double precision * '24:00:00'::interval))) OR (v.tdate_to <= (now() - ((r.history_days)::double precision * '24:00:00'::interval)))) AND (((r.hold_until > ((now() AT TIME ZONE 'UTC'::text))::date) OR (p.held_keys @> v.bsk)) IS NOT TRUE));

CREATE VIEW psa.history_dv AS
 SELECT d.opened_run,
    d.dv_change,
    d.bsk,
    d.bdomain,
    d.bdate_from,
    d.bdate_to,
    d.id,
    d.customer_id,
    d.at,
    d.day,
    d.weight,
    d.token,
    d.details,
    d.pieces
   FROM ( SELECT v.opened_run,
            'added'::text AS dv_change,
            v.bsk,
            v.bdomain,
            lower(parts.part) AS bdate_from,
            upper(parts.part) AS bdate_to,
            v.id,
            v.customer_id,
            v.at,
            v.day,
            v.weight,
            v.token,
            v.details,
            v.pieces
           FROM psa.history v,
            LATERAL unnest((tstzmultirange(tstzrange(v.bdate_from, v.bdate_to)) - ( SELECT COALESCE(range_agg(tstzrange(o.bdate_from, o.bdate_to)), '{}'::tstzmultirange) AS "coalesce"
                   FROM psa.history o
                  WHERE ((o.bsk = v.bsk) AND (o.bdomain = v.bdomain) AND (o.closed_run = v.opened_run))))) parts(part)
          WHERE (v.opened_run IS NOT NULL)
        UNION ALL
         SELECT v.closed_run AS opened_run,
            'deleted'::text AS dv_change,
            v.bsk,
            v.bdomain,
            lower(parts.part) AS bdate_from,
            upper(parts.part) AS bdate_to,
            v.id,
            v.customer_id,
            v.at,
            v.day,
            v.weight,
            v.token,
            v.details,
            v.pieces
           FROM psa.history v,
            LATERAL unnest((tstzmultirange(tstzrange(v.bdate_from, v.bdate_to)) - ( SELECT COALESCE(range_agg(tstzrange(o.bdate_from, o.bdate_to)), '{}'::tstzmultirange) AS "coalesce"
                   FROM psa.history o
                  WHERE ((o.bsk = v.bsk) AND (o.bdomain = v.bdomain) AND (o.opened_run = v.closed_run))))) parts(part)
          WHERE (v.closed_run IS NOT NULL)
        UNION ALL
         SELECT v.opened_run,
            'changed'::text,
            v.bsk,
            v.bdomain,
            GREATEST(v.bdate_from, o.bdate_from) AS "greatest",
            LEAST(v.bdate_to, o.bdate_to) AS "least",
            v.id,
            v.customer_id,
            v.at,
            v.day,
            v.weight,
            v.token,
            v.details,
            v.pieces
           FROM (psa.history v
             JOIN psa.history o ON (((o.bsk = v.bsk) AND (o.bdomain = v.bdomain) AND (o.closed_run = v.opened_run))))
          WHERE ((o.bdate_from < v.bdate_to) AND (v.bdate_from < o.bdate_to) AND ((((((((v.id IS DISTINCT FROM o.id) OR (v.customer_id IS DISTINCT FROM o.customer_id)) OR (v.at IS DISTINCT FROM o.at)) OR (v.day IS DISTINCT FROM o.day)) OR (v.weight IS DISTINCT FROM o.weight)) OR (v.token IS DISTINCT FROM o.token)) OR (v.details IS DISTINCT FROM o.details)) OR (v.pieces IS DISTINCT FROM o.pieces)))) d;

CREATE TABLE psa.history_err (
    run integer NOT NULL,
    line integer NOT NULL,
    bsk bigint,
    bdomain text NOT NULL,
    bdate timestamp with time zone NOT NULL,
    column_name text,
    code text NOT NULL,
    reason text NOT NULL,
    record text NOT NULL,
    fields json NOT NULL,
    mentions text[] NOT NULL,
    replayed_by integer
);
ALTER TABLE ONLY psa.history_err ALTER COLUMN record SET STATISTICS 0;
ALTER TABLE ONLY psa.history_err ALTER COLUMN fields SET STATISTICS 0;
ALTER TABLE ONLY psa.history_err ALTER COLUMN mentions SET STATISTICS 0;

CREATE UNLOGGED TABLE psa.history_fp (
    bdomain text NOT NULL,
    segment integer NOT NULL,
    run integer NOT NULL,
    seed bigint NOT NULL,
    signature text NOT NULL,
    entries bytea NOT NULL
);
ALTER TABLE ONLY psa.history_fp ALTER COLUMN entries SET STATISTICS 0;
ALTER TABLE ONLY psa.history_fp ALTER COLUMN entries SET STORAGE EXTERNAL;

CREATE VIEW psa.history_fv AS
 SELECT f.bsk,
    f.entity_bsk
   FROM adm.fused_key f
  WHERE (f.table_name = 'history'::text);

CREATE VIEW psa.history_pv AS
 SELECT v.opened_run,
    v.bsk,
    v.bdomain,
    v.bdate_from,
    v.bdate_to,
    v.tdate_from,
    v.tdate_to,
    v.stated_run,
    v.stated_line,
    v.id,
    v.customer_id,
    v.at,
    v.day,
    v.weight,
    v.token,
    v.details,
    v.pieces
   FROM psa.history v;

CREATE VIEW psa.history_pv2 AS
 SELECT v.opened_run,
    v.bsk,
    v.bdomain,
    v.bdate_from,
    v.bdate_to,
    v.tdate_from,
    v.tdate_to,
    v.stated_run,
    v.stated_line,
    v.id,
    v.customer_id,
    v.at,
    v.day,
    v.weight,
    v.token,
    v.details,
    v.pieces
   FROM psa.history v
  WHERE (v.stated_run = v.opened_run);

CREATE TABLE psa.history_st (
    bsk bigint NOT NULL,
    tdate_from timestamp with time zone NOT NULL,
    tdate_to timestamp with time zone DEFAULT '9999-12-31 00:00:00+00'::timestamp with time zone NOT NULL,
    bdate_from timestamp with time zone NOT NULL,
    bdate_to timestamp with time zone NOT NULL,
    opened_run integer NOT NULL,
    closed_run integer,
    stated_line integer,
    stated_date timestamp with time zone NOT NULL,
    stated_sequence numeric,
    stated_kind text NOT NULL,
    bdomain text NOT NULL,
    id bigint,
    customer_id text,
    at timestamp with time zone,
    day date,
    weight double precision,
    token uuid,
    details jsonb,
    pieces integer,
    CONSTRAINT history_st_stated_kind_check CHECK (((stated_kind = ANY (ARRAY['row'::text, 'absent'::text, 'silent'::text])) OR (stated_kind ~~ 'row %'::text)))
);

ALTER TABLE ONLY psa.history_st REPLICA IDENTITY FULL;

CREATE VIEW psb.customer_dim AS
 SELECT ((((v.bsk)::text || '/'::text) || to_char((v.bdate_from)::timestamp without time zone, 'YYYY-MM-DD'::text)) || COALESCE(('/'::text || NULLIF(v.bdomain, 'default'::text)), ''::text)) AS version_key,
    (true AND (v.bdate_from <= ( SELECT ((statement_timestamp() AT TIME ZONE 'UTC'::text))::date AS timezone)) AND (v.bdate_to > ( SELECT ((statement_timestamp() AT TIME ZONE 'UTC'::text))::date AS timezone))) AS is_current,
    v.bsk,
    v.bdomain,
    v.bdate_from,
    v.bdate_to,
    v.id,
    v.region,
    v.email,
    v.balance,
    v.in_debt
   FROM psb.customer_ta v;

CREATE VIEW psb.customer_dr AS
 SELECT v.bsk,
    v.bdomain,
    v.bdate_from,
    v.bdate_to,
    v.tdate_from,
    v.tdate_to,
    v.opened_run,
    v.closed_run,
    v.stated_run,
    v.id,
    v.region,
    v.email,
    v.balance,
    (v.balance < (0)::numeric) AS in_debt
   FROM psa.customer v
  WHERE true;

CREATE VIEW psb.history_dim AS
 SELECT ((((v.bsk)::text || '/'::text) || to_char((v.bdate_from AT TIME ZONE 'UTC'::text), 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'::text)) || COALESCE(('/'::text || NULLIF(v.bdomain, 'default'::text)), ''::text)) AS version_key,
    (true AND (v.bdate_from <= ( SELECT statement_timestamp() AS statement_timestamp)) AND (v.bdate_to > ( SELECT statement_timestamp() AS statement_timestamp))) AS is_current,
    v.bsk,
    v.bdomain,
    v.bdate_from,
    v.bdate_to,
    v.id,
    v.customer_id,
    v.at,
    v.day,
    v.weight,
    v.token,
    v.details,
    v.pieces
   FROM psb.history_ta v;

CREATE VIEW psb.history_dr AS
 SELECT v.bsk,
    v.bdomain,
    v.bdate_from,
    v.bdate_to,
    v.tdate_from,
    v.tdate_to,
    v.opened_run,
    v.closed_run,
    v.stated_run,
    v.id,
    v.customer_id,
    v.at,
    v.day,
    v.weight,
    v.token,
    v.details,
    v.pieces
   FROM psa.history v
  WHERE true;

CREATE VIEW psv.customer_dim WITH (security_barrier='true') AS
 SELECT ((((v.bsk)::text || '/'::text) || to_char((v.bdate_from)::timestamp without time zone, 'YYYY-MM-DD'::text)) || COALESCE(('/'::text || NULLIF(v.bdomain, 'default'::text)), ''::text)) AS version_key,
    (true AND (v.bdate_from <= ( SELECT ((statement_timestamp() AT TIME ZONE 'UTC'::text))::date AS timezone)) AND (v.bdate_to > ( SELECT ((statement_timestamp() AT TIME ZONE 'UTC'::text))::date AS timezone))) AS is_current,
    v.bsk,
    v.bdomain,
    v.bdate_from,
    v.bdate_to,
    v.id,
    v.region,
    v.email,
    v.balance,
    v.in_debt
   FROM ( SELECT v_1.bsk,
            v_1.bdomain,
            v_1.bdate_from,
            lead(v_1.tdate_from, 1, v_1.tdate_to) OVER (PARTITION BY v_1.bsk, v_1.bdomain, v_1.id ORDER BY v_1.bdate_from) AS bdate_to,
            v_1.id,
            v_1.region,
            v_1.email,
            v_1.balance,
            v_1.in_debt
           FROM ( SELECT v_2.bsk,
                    v_2.bdomain,
                    v_2.bdate_from,
                    v_2.id,
                    v_2.region,
                    v_2.email,
                    v_2.balance,
                    v_2.in_debt,
                    lag(v_2.bdate_to) OVER versions AS tdate_from,
                    last_value(v_2.bdate_to) OVER versions AS tdate_to,
                    (lag(ROW(v_2.region, v_2.email, v_2.balance, v_2.in_debt)) OVER versions IS DISTINCT FROM ROW(v_2.region, v_2.email, v_2.balance, v_2.in_debt)) AS dv_change
                   FROM psv.customer_ta v_2
                  WINDOW versions AS (PARTITION BY v_2.bsk, v_2.bdomain, v_2.id ORDER BY v_2.bdate_from ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)) v_1
          WHERE (v_1.dv_change OR (v_1.tdate_from <> v_1.bdate_from))) v;

CREATE VIEW psv.customer_dr WITH (security_barrier='true') AS
 SELECT seen.bsk,
    seen.bdomain,
    seen.bdate_from,
    seen.bdate_to,
    seen.tdate_from,
    seen.tdate_to,
    seen.opened_run,
    seen.closed_run,
    seen.stated_run,
    seen.id,
    seen.region,
    seen.email,
    seen.balance,
    seen.in_debt
   FROM ( SELECT granted.granted
           FROM psa.reader_rights((CURRENT_USER COLLATE "default"), NULL::jsonb, 'psv.customer'::text, '{1:region}'::text[], '{text}'::text[]) granted(granted)
          WHERE (granted.granted IS NOT NULL)
         OFFSET 0) rights(granted),
    LATERAL ( SELECT ((rights.granted #> ARRAY['any_value'::text, '1:region'::text]))::boolean AS region
         OFFSET 0) any_value,
    LATERAL ( SELECT (rights.granted #> ARRAY['listed'::text, '1:region'::text]) AS region
         OFFSET 0) listed,
    LATERAL ( SELECT ( SELECT range_agg(int8range(k.bsk, (k.bsk + 1))) AS range_agg
                   FROM adm.restricted_key k
                  WHERE (k.table_name = 'customer'::text)) AS restricted_keys,
            ((statement_timestamp() AT TIME ZONE 'UTC'::text))::date AS now,
            ( SELECT mask_secret.outer_key
                   FROM adm.mask_secret) AS outer_key,
            ( SELECT mask_secret.inner_key
                   FROM adm.mask_secret) AS inner_key
         OFFSET 0) query,
    LATERAL ( SELECT ((rights.granted #>> ARRAY['mask'::text, '1:email'::text]) = 'clear'::text) AS email,
            ((rights.granted #>> ARRAY['mask'::text, '1:balance'::text]) = 'clear'::text) AS balance
         OFFSET 0) revealed,
    LATERAL ( SELECT (rights.granted #>> ARRAY['mask'::text, '1:email'::text]) AS email,
            (rights.granted #>> ARRAY['mask'::text, '1:balance'::text]) AS balance
         OFFSET 0) mask,
    LATERAL ( SELECT (rights.granted #> ARRAY['better'::text, (rights.granted #>> ARRAY['same_as'::text, '1:email'::text])]) AS email,
            (rights.granted #> ARRAY['better'::text, (rights.granted #>> ARRAY['same_as'::text, '1:balance'::text])]) AS balance
         OFFSET 0) better_mask,
    LATERAL ( SELECT v.bsk,
            v.bdomain,
            v.bdate_from,
            v.bdate_to,
            v.tdate_from,
            v.tdate_to,
            v.opened_run,
            v.closed_run,
            v.stated_run,
            v.id,
            v.region,
                CASE
                    WHEN revealed.email THEN v.email
                    ELSE
                    CASE COALESCE((better_mask.email ->> v.region), mask.email)
                        WHEN 'clear'::text THEN v.email
                        WHEN 'partial'::text THEN ('****'::text || "right"(v.email, (4 * ((length(v.email) >= 8))::integer)))
                        WHEN 'hash'::text THEN encode(sha256((query.outer_key || sha256((query.inner_key || convert_to(v.email, 'UTF8'::name))))), 'hex'::text)
                        ELSE NULL::text
                    END
                END AS email,
                CASE
                    WHEN revealed.balance THEN v.balance
                    ELSE
                    CASE COALESCE((better_mask.balance ->> v.region), mask.balance)
                        WHEN 'clear'::text THEN v.balance
                        ELSE NULL::numeric
                    END
                END AS balance,
            psa.computed_b6c45863875e3448_e98c90da954c3185(ROW(v.balance)) AS in_debt
           FROM psa.customer v
          WHERE (((listed.region ? v.region) OR any_value.region) AND ((query.restricted_keys @> v.bsk) IS NOT TRUE) AND true)
         OFFSET 0) seen
 OFFSET 0;

CREATE TABLE public.ticket (
    id integer NOT NULL,
    customer_id text,
    body text,
    create_batch_id integer,
    created_by text,
    created_at timestamp with time zone,
    update_batch_id integer,
    update_by text,
    update_at timestamp with time zone
);

CREATE TABLE tsa.customer_st (
    run integer NOT NULL,
    line integer NOT NULL,
    bsk bigint NOT NULL,
    record text NOT NULL,
    mentions text[]
);
ALTER TABLE ONLY tsa.customer_st ALTER COLUMN record SET STATISTICS 0;
ALTER TABLE ONLY tsa.customer_st ALTER COLUMN mentions SET STATISTICS 0;

ALTER TABLE ONLY tsa.customer_st REPLICA IDENTITY FULL;

CREATE VIEW tsa.customer AS
 SELECT s.run,
    s.line,
    s.bsk,
    s.record,
    s.mentions
   FROM ( SELECT customer_st.run,
            customer_st.line,
            customer_st.bsk,
            customer_st.record,
            customer_st.mentions
           FROM tsa.customer_st
        UNION ALL
        ( WITH t AS MATERIALIZED (
                 SELECT customer_ctl.run,
                    (customer_ctl.excluded_keys + '{}'::int8multirange) AS excluded_keys,
                    (customer_ctl.template ->> 'format'::text) AS format,
                    (customer_ctl.template ->> 'delimiter'::text) AS delimiter,
                    (customer_ctl.template -> 'nulls'::text) AS nulls,
                    (ARRAY( SELECT jsonb_array_elements_text((customer_ctl.template -> 'quoted'::text)) AS jsonb_array_elements_text))::boolean[] AS quoted,
                    (customer_ctl.template -> 'patterns'::text) AS patterns,
                    (customer_ctl.template -> 'falses'::text) AS falses
                   FROM psa.customer_ctl
                  WHERE (customer_ctl.staged AND (customer_ctl.template IS NOT NULL))
                )
         SELECT t.run,
            v.stated_line AS line,
            v.bsk,
            format(t.format, VARIADIC ARRAY[
                CASE
                    WHEN (v.id IS NULL) THEN (t.nulls ->> 0)
                    WHEN (t.quoted[1] OR (strpos(v.id, t.delimiter) > 0) OR (v.id = ''::text) OR (strpos(v.id, '"'::text) > 0) OR (strpos(v.id, chr(10)) > 0) OR (strpos(v.id, chr(13)) > 0)) THEN (('"'::text || replace(v.id, '"'::text, '""'::text)) || '"'::text)
                    ELSE v.id
                END,
                CASE
                    WHEN (v.region IS NULL) THEN (t.nulls ->> 1)
                    WHEN (t.quoted[2] OR (strpos(v.region, t.delimiter) > 0) OR (v.region = ''::text) OR (strpos(v.region, '"'::text) > 0) OR (strpos(v.region, chr(10)) > 0) OR (strpos(v.region, chr(13)) > 0)) THEN (('"'::text || replace(v.region, '"'::text, '""'::text)) || '"'::text)
                    ELSE v.region
                END,
                CASE
                    WHEN (v.email IS NULL) THEN (t.nulls ->> 2)
                    WHEN (t.quoted[3] OR (strpos(v.email, t.delimiter) > 0) OR (v.email = ''::text) OR (strpos(v.email, '"'::text) > 0) OR (strpos(v.email, chr(10)) > 0) OR (strpos(v.email, chr(13)) > 0)) THEN (('"'::text || replace(v.email, '"'::text, '""'::text)) || '"'::text)
                    ELSE v.email
                END,
                CASE
                    WHEN (v.balance IS NULL) THEN (t.nulls ->> 3)
                    WHEN (t.quoted[4] OR (strpos((v.balance)::text, t.delimiter) > 0)) THEN (('"'::text || replace((v.balance)::text, '"'::text, '""'::text)) || '"'::text)
                    ELSE (v.balance)::text
                END]) AS record,
            NULL::text[] AS mentions
           FROM (t
             JOIN psa.customer v ON ((t.run =
                CASE
                    WHEN (v.stated_run = v.opened_run) THEN v.opened_run
                    ELSE NULL::integer
                END)))
          WHERE (NOT (t.excluded_keys @> v.bsk)))) s;

CREATE TABLE tsa.history_st (
    run integer NOT NULL,
    line integer NOT NULL,
    bsk bigint NOT NULL,
    record text NOT NULL,
    mentions text[]
);
ALTER TABLE ONLY tsa.history_st ALTER COLUMN record SET STATISTICS 0;
ALTER TABLE ONLY tsa.history_st ALTER COLUMN mentions SET STATISTICS 0;

ALTER TABLE ONLY tsa.history_st REPLICA IDENTITY FULL;

CREATE VIEW tsa.history AS
 SELECT s.run,
    s.line,
    s.bsk,
    s.record,
    s.mentions
   FROM ( SELECT history_st.run,
            history_st.line,
            history_st.bsk,
            history_st.record,
            history_st.mentions
           FROM tsa.history_st
        UNION ALL
        ( WITH t AS MATERIALIZED (
                 SELECT history_ctl.run,
                    (history_ctl.excluded_keys + '{}'::int8multirange) AS excluded_keys,
                    (history_ctl.template ->> 'format'::text) AS format,
                    (history_ctl.template ->> 'delimiter'::text) AS delimiter,
                    (history_ctl.template -> 'nulls'::text) AS nulls,
                    (ARRAY( SELECT jsonb_array_elements_text((history_ctl.template -> 'quoted'::text)) AS jsonb_array_elements_text))::boolean[] AS quoted,
                    (history_ctl.template -> 'patterns'::text) AS patterns,
                    (history_ctl.template -> 'falses'::text) AS falses
                   FROM psa.history_ctl
                  WHERE (history_ctl.staged AND (history_ctl.template IS NOT NULL))
                )
         SELECT t.run,
            v.stated_line AS line,
            v.bsk,
            format(t.format, VARIADIC ARRAY[
                CASE
                    WHEN (v.id IS NULL) THEN (t.nulls ->> 0)
                    WHEN (t.quoted[1] OR (strpos((v.id)::text, t.delimiter) > 0)) THEN (('"'::text || replace((v.id)::text, '"'::text, '""'::text)) || '"'::text)
                    ELSE (v.id)::text
                END,
                CASE
                    WHEN (v.customer_id IS NULL) THEN (t.nulls ->> 1)
                    WHEN (t.quoted[2] OR (strpos(v.customer_id, t.delimiter) > 0) OR (v.customer_id = ''::text) OR (strpos(v.customer_id, '"'::text) > 0) OR (strpos(v.customer_id, chr(10)) > 0) OR (strpos(v.customer_id, chr(13)) > 0)) THEN (('"'::text || replace(v.customer_id, '"'::text, '""'::text)) || '"'::text)
                    ELSE v.customer_id
                END,
                CASE
                    WHEN (v.at IS NULL) THEN (t.nulls ->> 2)
                    WHEN (t.quoted[3] OR (strpos(to_char(timezone('UTC'::text, v.at), (t.patterns ->> 2)), t.delimiter) > 0)) THEN (('"'::text || replace(to_char(timezone('UTC'::text, v.at), (t.patterns ->> 2)), '"'::text, '""'::text)) || '"'::text)
                    ELSE to_char(timezone('UTC'::text, v.at), (t.patterns ->> 2))
                END,
                CASE
                    WHEN (v.day IS NULL) THEN (t.nulls ->> 3)
                    WHEN (t.quoted[4] OR (strpos(to_char((v.day)::timestamp without time zone, 'YYYY-MM-DD'::text), t.delimiter) > 0)) THEN (('"'::text || replace(to_char((v.day)::timestamp without time zone, 'YYYY-MM-DD'::text), '"'::text, '""'::text)) || '"'::text)
                    ELSE to_char((v.day)::timestamp without time zone, 'YYYY-MM-DD'::text)
                END,
                CASE
                    WHEN (v.weight IS NULL) THEN (t.nulls ->> 4)
                    WHEN (t.quoted[5] OR (strpos(((v.weight)::numeric)::text, t.delimiter) > 0)) THEN (('"'::text || replace(((v.weight)::numeric)::text, '"'::text, '""'::text)) || '"'::text)
                    ELSE ((v.weight)::numeric)::text
                END,
                CASE
                    WHEN (v.token IS NULL) THEN (t.nulls ->> 5)
                    WHEN (t.quoted[6] OR (strpos((v.token)::text, t.delimiter) > 0)) THEN (('"'::text || replace((v.token)::text, '"'::text, '""'::text)) || '"'::text)
                    ELSE (v.token)::text
                END, (t.nulls ->> 6),
                CASE
                    WHEN (v.pieces IS NULL) THEN (t.nulls ->> 7)
                    WHEN (t.quoted[8] OR (strpos((v.pieces)::text, t.delimiter) > 0)) THEN (('"'::text || replace((v.pieces)::text, '"'::text, '""'::text)) || '"'::text)
                    ELSE (v.pieces)::text
                END]) AS record,
            NULL::text[] AS mentions
           FROM (t
             JOIN psa.history v ON ((t.run =
                CASE
                    WHEN (v.stated_run = v.opened_run) THEN v.opened_run
                    ELSE NULL::integer
                END)))
          WHERE (NOT (t.excluded_keys @> v.bsk)))) s;

ALTER TABLE ONLY adm.access_grant
    ADD CONSTRAINT access_grant_pkey PRIMARY KEY (id);

ALTER TABLE ONLY adm.closed_extract
    ADD CONSTRAINT closed_extract_pkey PRIMARY KEY (batch, tracked);

ALTER TABLE ONLY adm.code_change
    ADD CONSTRAINT code_change_pkey PRIMARY KEY ("position");

ALTER TABLE ONLY adm.dataset
    ADD CONSTRAINT dataset_pkey PRIMARY KEY (name);

ALTER TABLE ONLY adm.dataset_table
    ADD CONSTRAINT dataset_table_pkey PRIMARY KEY (dataset, table_name);

ALTER TABLE ONLY adm.entitlement
    ADD CONSTRAINT entitlement_pkey PRIMARY KEY (relation, grant_id);

ALTER TABLE ONLY adm.erased_key
    ADD CONSTRAINT erased_key_pkey PRIMARY KEY (table_name, bsk, subject_table, subject_bsk);

ALTER TABLE ONLY adm.erasure
    ADD CONSTRAINT erasure_pkey PRIMARY KEY (id);

ALTER TABLE ONLY adm.erasure_rule
    ADD CONSTRAINT erasure_rule_pkey PRIMARY KEY (table_name);

ALTER TABLE ONLY adm.fusion
    ADD CONSTRAINT fusion_pkey PRIMARY KEY (table_name, bsk, tdate_to);

ALTER TABLE ONLY adm.job_log
    ADD CONSTRAINT job_log_pkey PRIMARY KEY (id);

ALTER TABLE ONLY adm.job
    ADD CONSTRAINT job_pkey PRIMARY KEY (name);

ALTER TABLE ONLY adm.key_domain
    ADD CONSTRAINT key_domain_pkey PRIMARY KEY (name);

ALTER TABLE ONLY adm.key_lock
    ADD CONSTRAINT key_lock_pkey PRIMARY KEY (table_name, bsk);

ALTER TABLE ONLY adm.landed_file
    ADD CONSTRAINT landed_file_pkey PRIMARY KEY (job, name);

ALTER TABLE ONLY adm.layer
    ADD CONSTRAINT layer_pkey PRIMARY KEY (name);

ALTER TABLE ONLY adm.lock_mark
    ADD CONSTRAINT lock_mark_pkey PRIMARY KEY (lock, slot);

ALTER TABLE ONLY adm.mart
    ADD CONSTRAINT mart_pkey PRIMARY KEY (name);

ALTER TABLE ONLY adm.mirror
    ADD CONSTRAINT mirror_pkey PRIMARY KEY (name);

ALTER TABLE ONLY adm.page_secret
    ADD CONSTRAINT page_secret_pkey PRIMARY KEY (secret);

ALTER TABLE ONLY adm.red_migration
    ADD CONSTRAINT red_migration_pkey PRIMARY KEY (component, version);

ALTER TABLE ONLY adm.restricted_key
    ADD CONSTRAINT restricted_key_pkey PRIMARY KEY (table_name, bsk);

ALTER TABLE ONLY adm.restricted_subject
    ADD CONSTRAINT restricted_subject_pkey PRIMARY KEY (table_name, bsk);

ALTER TABLE ONLY adm.retention_rule
    ADD CONSTRAINT retention_rule_pkey PRIMARY KEY (scope, name);

ALTER TABLE ONLY adm.run_dependency
    ADD CONSTRAINT run_dependency_pkey PRIMARY KEY (run, on_group);

ALTER TABLE ONLY adm.run_group
    ADD CONSTRAINT run_group_pkey PRIMARY KEY (id);

ALTER TABLE ONLY adm.run_log
    ADD CONSTRAINT run_log_pkey PRIMARY KEY (run, "position");

ALTER TABLE ONLY adm.run
    ADD CONSTRAINT run_pkey PRIMARY KEY (id);

ALTER TABLE ONLY adm.secured_query
    ADD CONSTRAINT secured_query_pkey PRIMARY KEY (schema_name, view_name);

ALTER TABLE ONLY adm.secured_relation
    ADD CONSTRAINT secured_relation_pkey PRIMARY KEY (relation);

ALTER TABLE ONLY adm.subject_link
    ADD CONSTRAINT subject_link_pkey PRIMARY KEY (relation, subject, via);

ALTER TABLE ONLY adm.table_definition
    ADD CONSTRAINT table_definition_pkey PRIMARY KEY (table_name, version);

ALTER TABLE ONLY adm.table_group_member
    ADD CONSTRAINT table_group_member_pkey PRIMARY KEY (table_group, relation);

ALTER TABLE ONLY adm.table_group
    ADD CONSTRAINT table_group_pkey PRIMARY KEY (name);

ALTER TABLE ONLY adm.table_policy
    ADD CONSTRAINT table_policy_pkey PRIMARY KEY (table_name);

ALTER TABLE ONLY adm.tracked_column
    ADD CONSTRAINT tracked_column_pkey PRIMARY KEY (tracked, history_name);

ALTER TABLE ONLY adm.tracked_table
    ADD CONSTRAINT tracked_table_history_name_key UNIQUE (history_name);

ALTER TABLE ONLY adm.tracked_table
    ADD CONSTRAINT tracked_table_pkey PRIMARY KEY (id);

ALTER TABLE ONLY adm.tracked_table
    ADD CONSTRAINT tracked_table_relation_key UNIQUE (relation);

ALTER TABLE ONLY adm.warehouse_definition
    ADD CONSTRAINT warehouse_definition_pkey PRIMARY KEY (version);

ALTER TABLE ONLY psa.customer_ctl
    ADD CONSTRAINT customer_ctl_pkey PRIMARY KEY (run);

ALTER TABLE ONLY psa.customer_err
    ADD CONSTRAINT customer_err_pkey PRIMARY KEY (run, line);

ALTER TABLE ONLY psa.customer_fp
    ADD CONSTRAINT customer_fp_pkey PRIMARY KEY (bdomain, segment);

ALTER TABLE ONLY psa.history_ctl
    ADD CONSTRAINT history_ctl_pkey PRIMARY KEY (run);

ALTER TABLE ONLY psa.history_err
    ADD CONSTRAINT history_err_pkey PRIMARY KEY (run, line);

ALTER TABLE ONLY psa.history_fp
    ADD CONSTRAINT history_fp_pkey PRIMARY KEY (bdomain, segment);

ALTER TABLE ONLY public.ticket
    ADD CONSTRAINT ticket_pkey PRIMARY KEY (id);

CREATE INDEX access_grant_role_target_idx ON adm.access_grant USING btree (role, target);

CREATE INDEX batch_write_batch_idx ON adm.batch_write USING btree (batch);

CREATE INDEX code_change_category_position_idx ON adm.code_change USING btree (category, "position");

CREATE INDEX code_unmatched_category_idx ON adm.code_unmatched USING btree (category);

CREATE INDEX code_unmatched_run_idx ON adm.code_unmatched USING btree (run);

CREATE INDEX erased_key_subject_bsk_idx ON adm.erased_key USING btree (subject_bsk);

CREATE INDEX job_log_job_id_idx ON adm.job_log USING btree (job, id);

CREATE INDEX keys_adm_code_cf56ab7c841dc5578186da78_als ON adm.keys_adm_code_cf56ab7c841dc5578186da78 USING btree (uid) WHERE alias;

CREATE UNIQUE INDEX keys_adm_code_cf56ab7c841dc5578186da78_key ON adm.keys_adm_code_cf56ab7c841dc5578186da78 USING btree (key);

CREATE UNIQUE INDEX keys_adm_code_cf56ab7c841dc5578186da78_uid ON adm.keys_adm_code_cf56ab7c841dc5578186da78 USING btree (uid) WHERE (NOT alias);

CREATE INDEX keys_product_a8792157cb4f27fb949c035f_als ON adm.keys_product_a8792157cb4f27fb949c035f USING btree (uid) WHERE alias;

CREATE UNIQUE INDEX keys_product_a8792157cb4f27fb949c035f_key ON adm.keys_product_a8792157cb4f27fb949c035f USING btree (key);

CREATE UNIQUE INDEX keys_product_a8792157cb4f27fb949c035f_uid ON adm.keys_product_a8792157cb4f27fb949c035f USING btree (uid) WHERE (NOT alias);

CREATE INDEX keys_table_customer_7b3417e1451402adac2ba825_als ON adm.keys_table_customer_7b3417e1451402adac2ba825 USING btree (uid) WHERE alias;

CREATE UNIQUE INDEX keys_table_customer_7b3417e1451402adac2ba825_key ON adm.keys_table_customer_7b3417e1451402adac2ba825 USING btree (key);

CREATE UNIQUE INDEX keys_table_customer_7b3417e1451402adac2ba825_uid ON adm.keys_table_customer_7b3417e1451402adac2ba825 USING btree (uid) WHERE (NOT alias);

CREATE INDEX keys_table_history_e3f408f1c634023ba0a99e32_als ON adm.keys_table_history_e3f408f1c634023ba0a99e32 USING btree (uid) WHERE alias;

CREATE UNIQUE INDEX keys_table_history_e3f408f1c634023ba0a99e32_key ON adm.keys_table_history_e3f408f1c634023ba0a99e32 USING btree (key);

CREATE UNIQUE INDEX keys_table_history_e3f408f1c634023ba0a99e32_uid ON adm.keys_table_history_e3f408f1c634023ba0a99e32 USING btree (uid) WHERE (NOT alias);

CREATE INDEX run_checksum_idx ON adm.run USING hash (checksum);

CREATE INDEX run_dependency_on_group_idx ON adm.run_dependency USING btree (on_group);

CREATE INDEX run_done_in_idx ON adm.run USING btree (done_in) WHERE (done_in IS NOT NULL);

CREATE UNIQUE INDEX run_enters_once ON adm.run USING btree (run_group) WHERE ((status = 'done'::text) AND (kind <> 'reversal'::text));

CREATE UNIQUE INDEX run_group_file_key_business_date_idx ON adm.run_group USING btree (file_key, business_date) NULLS NOT DISTINCT WHERE (file_key IS NOT NULL);

CREATE INDEX run_group_file_name_idx ON adm.run_group USING hash (file_name);

CREATE INDEX run_id_idx ON adm.run USING btree (id) WHERE (status = 'running'::text);

CREATE INDEX run_parameters_idx ON adm.run USING gin (parameters jsonb_path_ops) WITH (fastupdate=off) WHERE (parameters <> '{}'::jsonb);

CREATE INDEX run_run_group_idx ON adm.run USING btree (run_group);

CREATE INDEX lookup_9c289958f1a81cabb47afafa ON apb.balances USING hash (region);

CREATE INDEX red_history_key_1 ON history.ticket USING btree (id, history_step);

CREATE INDEX red_history_time_1 ON history.ticket USING btree (history_at) WHERE (history_operation <> ALL (ARRAY['track'::text, 'untrack'::text]));

CREATE INDEX red_history_user_1 ON history.ticket USING btree (hashtextextended(history_user, (0)::bigint), history_at) WHERE ((history_user IS NOT NULL) AND (history_operation <> ALL (ARRAY['track'::text, 'untrack'::text])));

CREATE INDEX ticket_customer_id_idx ON history.ticket USING btree (customer_id) WHERE (customer_id IS NOT NULL);

CREATE INDEX customer_bsk_tdate_to_bdate_to_idx ON psa.customer USING btree (bsk, tdate_to, bdate_to);

CREATE INDEX customer_ctl_author_tdate_idx ON psa.customer_ctl USING btree (author, tdate) WHERE ((mode = 'edit'::text) AND (author IS NOT NULL));

CREATE INDEX customer_ctl_bdomain_bdate_idx ON psa.customer_ctl USING btree (bdomain, bdate) WHERE (mode = 'full'::text);

CREATE INDEX customer_ctl_bdomain_idx ON psa.customer_ctl USING btree (bdomain) WHERE (arrival IS NOT NULL);

CREATE INDEX customer_ctl_bdomain_tdate_idx ON psa.customer_ctl USING btree (bdomain, tdate) WHERE (mode = 'reversal'::text);

CREATE INDEX customer_ctl_cursor_name_tdate_idx ON psa.customer_ctl USING btree (cursor_name, tdate) WHERE (cursor_name IS NOT NULL);

CREATE INDEX customer_ctl_tdate_idx ON psa.customer_ctl USING btree (tdate) WHERE staged;

CREATE INDEX customer_ctl_tdate_idx1 ON psa.customer_ctl USING btree (tdate);

CREATE INDEX customer_ctl_tdate_idx2 ON psa.customer_ctl USING btree (tdate) WHERE (mode = 'edit'::text);

CREATE UNIQUE INDEX customer_ctl_timezone_idx ON psa.customer_ctl USING btree (((tdate AT TIME ZONE 'UTC'::text))) WHERE (mode <> 'edit'::text);

CREATE INDEX customer_err_bsk_idx ON psa.customer_err USING btree (bsk);

CREATE INDEX customer_err_mentions_idx ON psa.customer_err USING gin (mentions);

CREATE INDEX customer_st_bsk_stated_date_idx ON psa.customer_st USING btree (bsk, stated_date);

CREATE INDEX history_bsk_tdate_to_bdate_to_idx ON psa.history USING btree (bsk, tdate_to, bdate_to);

CREATE INDEX history_ctl_author_tdate_idx ON psa.history_ctl USING btree (author, tdate) WHERE ((mode = 'edit'::text) AND (author IS NOT NULL));

CREATE INDEX history_ctl_bdomain_bdate_idx ON psa.history_ctl USING btree (bdomain, bdate) WHERE (mode = 'full'::text);

CREATE INDEX history_ctl_bdomain_idx ON psa.history_ctl USING btree (bdomain) WHERE (arrival IS NOT NULL);

CREATE INDEX history_ctl_bdomain_tdate_idx ON psa.history_ctl USING btree (bdomain, tdate) WHERE (mode = 'reversal'::text);

CREATE INDEX history_ctl_cursor_name_tdate_idx ON psa.history_ctl USING btree (cursor_name, tdate) WHERE (cursor_name IS NOT NULL);

CREATE INDEX history_ctl_tdate_idx ON psa.history_ctl USING btree (tdate) WHERE staged;

CREATE INDEX history_ctl_tdate_idx1 ON psa.history_ctl USING btree (tdate);

CREATE INDEX history_ctl_tdate_idx2 ON psa.history_ctl USING btree (tdate) WHERE (mode = 'edit'::text);

CREATE UNIQUE INDEX history_ctl_timezone_idx ON psa.history_ctl USING btree (((tdate AT TIME ZONE 'UTC'::text))) WHERE (mode <> 'edit'::text);

CREATE INDEX history_err_bsk_idx ON psa.history_err USING btree (bsk);

CREATE INDEX history_err_mentions_idx ON psa.history_err USING gin (mentions);

CREATE INDEX history_ht_bsk_idx ON psa.history_ht USING btree (bsk);

CREATE INDEX history_ht_parent_bsk_idx ON psa.history_ht USING btree (parent_bsk);

CREATE INDEX history_st_bsk_stated_date_idx ON psa.history_st USING btree (bsk, stated_date);

CREATE INDEX lookup_b588e141d0b375a383717245 ON psa.customer USING hash (id);

CREATE INDEX customer_st_run_idx ON tsa.customer_st USING btree (run) WHERE (line <= 5000);

CREATE INDEX customer_st_run_line_bsk_idx ON tsa.customer_st USING brin (run, line, bsk) WITH (autosummarize='on');

CREATE INDEX "history idx" ON tsa.history_st USING gin (mentions) WHERE (mentions IS NOT NULL);

CREATE INDEX history_st_run_idx ON tsa.history_st USING btree (run) WHERE (line <= 5000);

CREATE INDEX history_st_run_line_bsk_idx ON tsa.history_st USING brin (run, line, bsk) WITH (autosummarize='on');

CREATE TRIGGER red_delete AFTER DELETE ON public.ticket REFERENCING OLD TABLE AS red_old FOR EACH STATEMENT EXECUTE FUNCTION adm.capture_1();

CREATE TRIGGER red_insert AFTER INSERT ON public.ticket REFERENCING NEW TABLE AS red_new FOR EACH STATEMENT EXECUTE FUNCTION adm.capture_1();

CREATE TRIGGER red_needs_audit_fields AFTER UPDATE OF create_batch_id, created_by, created_at, update_batch_id, update_by, update_at ON public.ticket FOR EACH STATEMENT WHEN (false) EXECUTE FUNCTION adm.stamp_1();

ALTER TABLE public.ticket DISABLE TRIGGER red_needs_audit_fields;

CREATE TRIGGER red_needs_no_parent AFTER DELETE ON public.ticket REFERENCING OLD TABLE AS red_old FOR EACH ROW WHEN (false) EXECUTE FUNCTION adm.capture_1();

ALTER TABLE public.ticket DISABLE TRIGGER red_needs_no_parent;

CREATE TRIGGER red_update AFTER UPDATE ON public.ticket REFERENCING OLD TABLE AS red_old NEW TABLE AS red_new FOR EACH STATEMENT EXECUTE FUNCTION adm.capture_1();

CREATE TRIGGER zz_red_stamp BEFORE INSERT OR UPDATE ON public.ticket FOR EACH ROW EXECUTE FUNCTION adm.stamp_1();

CREATE TRIGGER zz_red_truncate BEFORE TRUNCATE ON public.ticket FOR EACH STATEMENT EXECUTE FUNCTION adm.capture_1();

ALTER TABLE ONLY adm.batch_write
    ADD CONSTRAINT batch_write_batch_fkey FOREIGN KEY (batch) REFERENCES adm.run_group(id) ON DELETE CASCADE;

ALTER TABLE ONLY adm.closed_extract
    ADD CONSTRAINT closed_extract_batch_fkey FOREIGN KEY (batch) REFERENCES adm.run_group(id) ON DELETE CASCADE;

ALTER TABLE ONLY adm.code_unmatched
    ADD CONSTRAINT code_unmatched_run_fkey FOREIGN KEY (run) REFERENCES adm.run(id) ON DELETE CASCADE;

ALTER TABLE ONLY adm.dataset_table
    ADD CONSTRAINT dataset_table_dataset_fkey FOREIGN KEY (dataset) REFERENCES adm.dataset(name) ON DELETE CASCADE;

ALTER TABLE ONLY adm.entitlement
    ADD CONSTRAINT entitlement_grant_id_fkey FOREIGN KEY (grant_id) REFERENCES adm.access_grant(id);

ALTER TABLE ONLY adm.entitlement
    ADD CONSTRAINT entitlement_relation_fkey FOREIGN KEY (relation) REFERENCES adm.secured_relation(relation) ON DELETE CASCADE;

ALTER TABLE ONLY adm.erased_key
    ADD CONSTRAINT erased_key_erasure_fkey FOREIGN KEY (erasure) REFERENCES adm.erasure(id);

ALTER TABLE ONLY adm.key_domain
    ADD CONSTRAINT finish_the_key_writer_before_commit FOREIGN KEY (unfinished) REFERENCES adm.key_domain(name) DEFERRABLE INITIALLY DEFERRED;

ALTER TABLE ONLY adm.run_dependency
    ADD CONSTRAINT run_dependency_run_fkey FOREIGN KEY (run) REFERENCES adm.run(id) ON DELETE CASCADE;

ALTER TABLE ONLY adm.run_log
    ADD CONSTRAINT run_log_run_fkey FOREIGN KEY (run) REFERENCES adm.run(id) ON DELETE CASCADE;

ALTER TABLE ONLY adm.run
    ADD CONSTRAINT run_run_group_fkey FOREIGN KEY (run_group) REFERENCES adm.run_group(id);

ALTER TABLE ONLY adm.subject_link
    ADD CONSTRAINT subject_link_parent_fkey FOREIGN KEY (parent) REFERENCES adm.tracked_table(relation) ON UPDATE CASCADE;

ALTER TABLE ONLY adm.subject_link
    ADD CONSTRAINT subject_link_relation_fkey FOREIGN KEY (relation) REFERENCES adm.tracked_table(relation) ON UPDATE CASCADE;

ALTER TABLE ONLY adm.table_group_member
    ADD CONSTRAINT table_group_member_relation_fkey FOREIGN KEY (relation) REFERENCES adm.secured_relation(relation) ON DELETE CASCADE;

ALTER TABLE ONLY adm.table_group_member
    ADD CONSTRAINT table_group_member_table_group_fkey FOREIGN KEY (table_group) REFERENCES adm.table_group(name) ON DELETE CASCADE;

ALTER TABLE ONLY adm.tracked_column
    ADD CONSTRAINT tracked_column_tracked_fkey FOREIGN KEY (tracked) REFERENCES adm.tracked_table(id) ON DELETE CASCADE;

GRANT USAGE ON SCHEMA apv TO reader;

GRANT USAGE ON SCHEMA psv TO reader;

REVOKE ALL ON FUNCTION adm.capture_1() FROM PUBLIC;

REVOKE ALL ON FUNCTION adm.capture_statement(relation regclass, history text, kept jsonb, operation text, old_rows text, new_rows text, step text, batch text, nested text) FROM PUBLIC;

REVOKE ALL ON FUNCTION adm.close_batch(batch integer, status text) FROM PUBLIC;

REVOKE ALL ON FUNCTION adm.close_extract(batch integer, relation regclass) FROM PUBLIC;

REVOKE ALL ON FUNCTION adm.columns_of(relation regclass) FROM PUBLIC;

REVOKE ALL ON FUNCTION adm.converts_exactly(query text, type text) FROM PUBLIC;

REVOKE ALL ON FUNCTION adm.count_batch(batch integer) FROM PUBLIC;

REVOKE ALL ON FUNCTION adm.count_write(batch integer, tracked integer, inserted bigint, updated bigint, deleted bigint) FROM PUBLIC;

REVOKE ALL ON FUNCTION adm.create_batch(dataset text, user_name text) FROM PUBLIC;

REVOKE ALL ON FUNCTION adm.exact_text(value anyelement) FROM PUBLIC;

REVOKE ALL ON FUNCTION adm.find_natural_keys(key_map regclass, uids bigint[]) FROM PUBLIC;

REVOKE ALL ON FUNCTION adm.find_uids(key_map regclass, keys text, key_count integer, OUT uids text, OUT unknown bigint) FROM PUBLIC;

REVOKE ALL ON FUNCTION adm.fused_keys() FROM PUBLIC;

REVOKE ALL ON FUNCTION adm.guard_history() FROM PUBLIC;

REVOKE ALL ON FUNCTION adm.hold_batch(batch integer, alone boolean) FROM PUBLIC;

REVOKE ALL ON FUNCTION adm.index_key_map(domain_name text) FROM PUBLIC;

REVOKE ALL ON FUNCTION adm.index_table(name text) FROM PUBLIC;

REVOKE ALL ON FUNCTION adm.mark_lock(key bigint, shared boolean) FROM PUBLIC;

REVOKE ALL ON FUNCTION adm.note_alterations(tracked integer) FROM PUBLIC;

REVOKE ALL ON FUNCTION adm.origin() FROM PUBLIC;

REVOKE ALL ON FUNCTION adm.reads_history() FROM PUBLIC;

REVOKE ALL ON FUNCTION adm.renew_statistics(relation regclass, columns name[]) FROM PUBLIC;

REVOKE ALL ON FUNCTION adm.run_batch(steps text[]) FROM PUBLIC;

REVOKE ALL ON FUNCTION adm.stamp_1() FROM PUBLIC;

REVOKE ALL ON FUNCTION adm.sum_batch(batch integer, done boolean) FROM PUBLIC;

REVOKE ALL ON FUNCTION adm.use_batch(batch integer) FROM PUBLIC;

REVOKE ALL ON FUNCTION adm.was_rewritten(relation regclass) FROM PUBLIC;

REVOKE ALL ON FUNCTION apb.mart_rows(sample anyelement) FROM PUBLIC;
GRANT ALL ON FUNCTION apb.mart_rows(sample anyelement) TO reader;

REVOKE ALL ON FUNCTION psa.act_as(reader text) FROM PUBLIC;

REVOKE ALL ON FUNCTION psa.await_workers(awaited text) FROM PUBLIC;

REVOKE ALL ON FUNCTION psa.computed_b6c45863875e3448_e98c90da954c3185("all inputs" record) FROM PUBLIC;
GRANT ALL ON FUNCTION psa.computed_b6c45863875e3448_e98c90da954c3185("all inputs" record) TO reader;

REVOKE ALL ON FUNCTION psa.has_missed_run(of_table text, known_at timestamp with time zone, earlier pg_snapshot) FROM PUBLIC;

REVOKE ALL ON FUNCTION psa.hash_mask(value text) FROM PUBLIC;

REVOKE ALL ON FUNCTION psa.newer_secured_rows(of_schema text, of_view text, reader text, wanted jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION psa.reader_rights(database_role name, reader jsonb, of_relation text, filter_ids text[], filter_types text[]) FROM PUBLIC;
GRANT ALL ON FUNCTION psa.reader_rights(database_role name, reader jsonb, of_relation text, filter_ids text[], filter_types text[]) TO reader;

REVOKE ALL ON FUNCTION psa.rows_as_text(query text, path text, rights jsonb, stamp timestamp with time zone) FROM PUBLIC;

REVOKE ALL ON FUNCTION psa.rows_from_own_session(query text, path text, rights jsonb, stamp timestamp with time zone) FROM PUBLIC;

REVOKE ALL ON FUNCTION psa.secured_rows(of_schema text, of_view text, reader text, wanted jsonb) FROM PUBLIC;
GRANT ALL ON FUNCTION psa.secured_rows(of_schema text, of_view text, reader text, wanted jsonb) TO reader;

REVOKE ALL ON FUNCTION psb.check_columns(of_table text, given text[], known text[]) FROM PUBLIC;

REVOKE ALL ON FUNCTION psb.check_date(of_table text, moment anyelement) FROM PUBLIC;

REVOKE ALL ON FUNCTION psb.check_known_at(of_table text, known_at timestamp with time zone) FROM PUBLIC;

REVOKE ALL ON FUNCTION psb.customer_changes(old_date date, new_date date, old_known_at timestamp with time zone, new_known_at timestamp with time zone) FROM PUBLIC;

REVOKE ALL ON FUNCTION psb.customer_on(on_date date) FROM PUBLIC;

REVOKE ALL ON FUNCTION psb.customer_on(on_date date, known_at timestamp with time zone) FROM PUBLIC;

REVOKE ALL ON FUNCTION psb.customer_periods(columns text[], known_at timestamp with time zone) FROM PUBLIC;

REVOKE ALL ON FUNCTION psb.history_changes(old_date timestamp with time zone, new_date timestamp with time zone, old_known_at timestamp with time zone, new_known_at timestamp with time zone) FROM PUBLIC;

REVOKE ALL ON FUNCTION psb.history_on(on_date timestamp with time zone) FROM PUBLIC;

REVOKE ALL ON FUNCTION psb.history_on(on_date timestamp with time zone, known_at timestamp with time zone) FROM PUBLIC;

REVOKE ALL ON FUNCTION psb.history_periods(columns text[], known_at timestamp with time zone) FROM PUBLIC;

REVOKE ALL ON FUNCTION psv.check_columns(of_table text, given text[], known text[]) FROM PUBLIC;
GRANT ALL ON FUNCTION psv.check_columns(of_table text, given text[], known text[]) TO reader;

REVOKE ALL ON FUNCTION psv.check_date(of_table text, moment anyelement) FROM PUBLIC;
GRANT ALL ON FUNCTION psv.check_date(of_table text, moment anyelement) TO reader;

REVOKE ALL ON FUNCTION psv.check_known_at(of_table text, known_at timestamp with time zone) FROM PUBLIC;
GRANT ALL ON FUNCTION psv.check_known_at(of_table text, known_at timestamp with time zone) TO reader;

REVOKE ALL ON FUNCTION psv.customer_changes(old_date date, new_date date, old_known_at timestamp with time zone, new_known_at timestamp with time zone) FROM PUBLIC;
GRANT ALL ON FUNCTION psv.customer_changes(old_date date, new_date date, old_known_at timestamp with time zone, new_known_at timestamp with time zone) TO reader;

GRANT SELECT ON TABLE psv.customer TO reader;

REVOKE ALL ON FUNCTION psv.customer_on(on_date date) FROM PUBLIC;
GRANT ALL ON FUNCTION psv.customer_on(on_date date) TO reader;

REVOKE ALL ON FUNCTION psv.customer_on(on_date date, known_at timestamp with time zone) FROM PUBLIC;
GRANT ALL ON FUNCTION psv.customer_on(on_date date, known_at timestamp with time zone) TO reader;

GRANT SELECT ON TABLE psv.customer_ta TO reader;

REVOKE ALL ON FUNCTION psv.customer_periods(columns text[], known_at timestamp with time zone) FROM PUBLIC;
GRANT ALL ON FUNCTION psv.customer_periods(columns text[], known_at timestamp with time zone) TO reader;

REVOKE ALL ON FUNCTION psv.lookup(sample anyelement, wanted jsonb) FROM PUBLIC;
GRANT ALL ON FUNCTION psv.lookup(sample anyelement, wanted jsonb) TO reader;

REVOKE ALL ON FUNCTION psv.lookup_as_text(relation regclass, wanted jsonb) FROM PUBLIC;
GRANT ALL ON FUNCTION psv.lookup_as_text(relation regclass, wanted jsonb) TO reader;

GRANT SELECT ON TABLE apv.balances TO reader;

GRANT SELECT ON TABLE apv.regions TO reader;

GRANT SELECT ON TABLE psv.customer_dim TO reader;

GRANT SELECT ON TABLE psv.customer_dr TO reader;
