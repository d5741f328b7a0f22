import { type Format, type SqlTransaction, sql } from '@red/core';
import { createIndexFunction } from './domain-catalogue.js';

async function createCatalogue(tx: SqlTransaction): Promise<void> {
  const catalogue = tx.db.name('adm', 'key_domain');
  await tx.script(sql`
    create table ${catalogue} (
      name text collate "C" primary key check (name <> ''),
      bytes smallint not null check (bytes in (4, 8)),
      key_map text not null,
      skipped int8multirange not null default '{}',
      indexed boolean not null default false,
      -- Set once a key has been erased: the secret of the digests, or only what recognises it.
      erasure jsonb,
      -- Names no domain while a map holds rows but no index, so that such a map cannot be committed.
      unfinished text collate "C"
        constraint finish_the_key_writer_before_commit references ${catalogue} deferrable initially deferred
    )`);
}

// Lookups are SQL functions so that they can have these settings, which force the use of the index and end with the
// call.
const byIndex = sql`
  language plpgsql stable
  set enable_seqscan = off set enable_bitmapscan = off set jit = off set work_mem = '32MB'
  set search_path = pg_catalog, pg_temp`;

/** In `find_uids` each key ends with a line break. An unknown key gives 0, and counts once in `unknown`. */
async function createLookups(tx: SqlTransaction): Promise<void> {
  await tx.script(sql`
    create function ${tx.db.name('adm', 'find_uids')} (
      key_map regclass, keys text, key_count integer, out uids text, out unknown bigint
    ) ${byIndex} as $body$ begin
      execute format($query$
        select array_to_string(array_agg(uid order by place), ',', '0'),
               count(distinct key) filter (where uid is null)
        from (
          select place, key, (select uid from %s map where map.key = asked.key) as uid
          from string_to_table($1 collate "C", chr(10)) with ordinality asked (key, place)
          limit $2
        ) found$query$, key_map)
      into uids, unknown using keys, key_count;
    end $body$;

    create function ${tx.db.name('adm', 'find_natural_keys')} (key_map regclass, uids bigint[])
    returns table (uid bigint, natural_key text) ${byIndex} as $body$ begin
      return query execute format($query$
        select uid::bigint, coalesce(long_key, key) collate "default" from %s
        where uid = any($1) and not alias$query$, key_map)
      using uids;
    end $body$`);
}

/** The tables and functions of key domains. Pass it to `migrate` before you use `ensureKeyDomain` or a key writer. */
export const keysFormat: Format = {
  component: 'surrogate-keys',
  migrations: [(tx) => createCatalogue(tx).then(() => createLookups(tx)), createIndexFunction],
};
