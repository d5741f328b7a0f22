/**
 * The usual generic history trigger: one PL/pgSQL function for any table, fired for each row, that keeps the old and
 * the new row as JSON. Like RED's, it runs as its owner, skips updates that change nothing and indexes the key.
 */
export function genericHistory(table: string): string {
  return `
    create table ${table}_history (
      id bigint generated always as identity,
      row_id text not null,
      operation text not null,
      changed_at timestamptz not null,
      transaction xid8 not null,
      changed_by text not null,
      batch integer,
      old_row jsonb,
      new_row jsonb
    );
    create index on ${table}_history (row_id);

    create function ${table}_write_history() returns trigger
    language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
    declare
      old_row jsonb := to_jsonb(old);
      new_row jsonb := to_jsonb(new);
    begin
      if old_row = new_row then return null; end if;
      insert into public.${table}_history
        (row_id, operation, changed_at, transaction, changed_by, batch, old_row, new_row)
      values (coalesce(old_row, new_row)->>tg_argv[0], tg_op, clock_timestamp(), pg_current_xact_id(), session_user,
              nullif(current_setting('app.batch', true), '')::integer, old_row, new_row);
      return null;
    end $$;
    create trigger history after insert or update or delete on ${table}
      for each row execute function ${table}_write_history('id')`;
}

/** The usual trigger for audit fields. */
export function genericFields(table: string): string {
  return `
    alter table ${table}
      add create_batch_id integer, add created_by text, add created_at timestamptz,
      add update_batch_id integer, add update_by text, add update_at timestamptz;

    create function ${table}_stamp() returns trigger language plpgsql as $$
    begin
      if tg_op = 'INSERT' then
        new.create_batch_id := nullif(current_setting('app.batch', true), '')::integer;
        new.created_by := session_user;
        new.created_at := clock_timestamp();
      elsif new is distinct from old then
        new.update_batch_id := nullif(current_setting('app.batch', true), '')::integer;
        new.update_by := session_user;
        new.update_at := clock_timestamp();
      end if;
      return new;
    end $$;
    create trigger stamp before insert or update on ${table} for each row execute function ${table}_stamp()`;
}
