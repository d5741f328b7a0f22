import { randomBytes } from 'node:crypto';
import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { ensureLayer } from '@red/core/internal';

/** XORs an HMAC key with one of HMAC's two pads. Doing it twice gives the key back. */
export function padded(key: Uint8Array, pad: 'inner' | 'outer'): Buffer {
  return Buffer.from(key.map((byte) => byte ^ (pad === 'inner' ? 0x36 : 0x5c)));
}

/** Part of the released first migration of the `security` format, so its SQL must not change. */
export async function createSecurityTables(tx: SqlTransaction): Promise<void> {
  for (const layer of ['psv', 'apb', 'apv'] as const) await ensureLayer(tx, layer);
  const adm = (name: string): Fragment => tx.db.name('adm', name);
  await tx.script(sql`
    create table ${adm('secured_relation')} (relation text primary key);

    -- What was granted, in the words of the time. A row is closed, never deleted.
    create table ${adm('access_grant')} (
      id integer generated always as identity primary key,
      role text not null,
      -- The database role of that name, and a mark of the copy of this table in which it had that OID.
      role_oid oid,
      bound_in oid,
      target text not null,
      terms jsonb not null,
      granted_at timestamptz(3) not null default clock_timestamp(),
      author text,
      reason text,
      revoked_at timestamptz(3),
      revoked_author text,
      revoked_reason text
    );
    create index on ${adm('access_grant')} (role, target);

    -- What the standing grants give in each relation, by ids that outlast renames. The views read this.
    create table ${adm('entitlement')} (
      -- A new one for every change, by which a view knows that its plan is out of date.
      id bigint generated always as identity,
      relation text not null references ${adm('secured_relation')} on delete cascade,
      grant_id integer not null references ${adm('access_grant')},
      role text not null,
      filters jsonb not null,
      sights jsonb not null,
      primary key (relation, grant_id)
    );

    create table ${adm('table_group')} (name text primary key);
    create table ${adm('table_group_member')} (
      table_group text not null references ${adm('table_group')} on delete cascade,
      relation text not null references ${adm('secured_relation')} on delete cascade,
      primary key (table_group, relation)
    );

    -- What the secured views of distributed tables run. A view has no other way to name its query.
    create table ${adm('shard_query')} (
      id text primary key,
      relation text not null references ${adm('secured_relation')} on delete cascade,
      view_name text not null,
      columns text[] not null,
      parameters_query text not null,
      rows_query text not null,
      search_path text not null
    );

    create table ${adm('mask_secret')} (inner_key bytea not null, outer_key bytea not null);

    create table ${adm('mart')} (
      name text primary key,
      definition jsonb not null,
      refresh_run integer,
      -- The state of everything that the refresh read.
      basis jsonb
    )`);
  const key = randomBytes(64);
  await tx.query(sql`
    insert into ${adm('mask_secret')}
    values (decode(${padded(key, 'inner').toString('hex')}, 'hex'), decode(${padded(key, 'outer').toString('hex')}, 'hex'))`);
  // Views join it, so the planner must know that it has one row.
  await tx.script(sql`analyze ${adm('mask_secret')}`);
}
