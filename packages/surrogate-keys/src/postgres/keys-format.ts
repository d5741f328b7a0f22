import { type Format, type SqlTransaction, sql } from '@red/core';

async function createCatalogue(tx: SqlTransaction): Promise<void> {
  const catalogue = tx.db.name('adm', 'key_domain');
  await tx.script(sql`
    create table ${catalogue} (
      name text collate "C" primary key check (name <> ''),
      bytes smallint not null check (bytes in (4, 8)),
      key_map text not null,
      indexed boolean not null default false,
      -- Names no domain while a map holds rows but no index, so that such a map cannot be committed.
      unfinished text collate "C"
        constraint finish_the_key_writer_before_commit references ${catalogue} deferrable initially deferred
    );

    -- A function, for its settings: they force the index whatever the statistics say, and end with the call.
    -- Each key ends with a line break. An unknown key gives 0; "unknown" counts each such key once.
    create function ${tx.db.name('adm', 'find_keys')} (
      key_map regclass, keys text, key_count integer, out uids text, out unknown bigint
    ) language plpgsql stable
      set enable_seqscan = off set enable_bitmapscan = off set jit = off set work_mem = '32MB'
      set search_path = pg_catalog, pg_temp
    as $body$ begin
      execute format($query$
        select array_to_string(array_agg(uid order by place), ',', '0'),
               count(distinct key) filter (where uid is null)
        from (
          select place, key, (select uid from %s map where map.key = asked.key) as uid
          from string_to_table($1 collate "C", chr(10)) with ordinality asked (key, place)
          limit $2
        ) found$query$, key_map)
      into uids, unknown using keys, key_count;
    end $body$`);
}

export const keysFormat: Format = { component: 'surrogate-keys', migrations: [createCatalogue] };
