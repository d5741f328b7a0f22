import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { isoInstant, raw, type TextRow } from '@red/core/internal';
import { orphanedGrants, securedRelations } from '@red/historisation/internal';
import type { GrantRecord, SecurityStore } from '../security-store.js';
import { admitRole, secureRelations } from './secured-objects.js';
import { padded } from './security-format.js';

const grantColumns = sql`
  id, role, target, terms, author, reason, revoked_author, revoked_reason,
  ${isoInstant(raw('granted_at'))} as granted_at, ${isoInstant(raw('revoked_at'))} as revoked_at`;

function grantOf(row: TextRow): GrantRecord {
  const revokedBy = { author: row.revoked_author ?? undefined, reason: row.revoked_reason ?? undefined };
  return {
    id: Number(row.id),
    role: row.role as string,
    target: row.target as string,
    terms: JSON.parse(row.terms as string),
    grantedAt: row.granted_at as string,
    author: row.author ?? undefined,
    reason: row.reason ?? undefined,
    revoked: row.revoked_at ? { at: row.revoked_at, ...revokedBy } : undefined,
  };
}

export function postgresStore(tx: SqlTransaction): SecurityStore {
  const adm = (name: string): Fragment => tx.db.name('adm', name);
  const [grants, entitlements] = [adm('access_grant'), adm('entitlement')];
  const matches = (column: string, value: string | undefined): Fragment =>
    value === undefined ? raw('true') : sql`${raw(column)} = ${value}`;

  return {
    secured: () => securedRelations(tx),
    secure: (relations) => secureRelations(tx, relations),

    async grants({ role, target, standing }) {
      const rows = await tx.query(sql`
        select ${grantColumns} from ${grants}
        where ${matches('role', role)} and ${matches('target', target)}
          and ${raw(standing ? 'revoked_at is null' : 'true')}
        order by id`);
      return rows.map(grantOf);
    },

    async addGrant({ role, target, terms, author, reason }) {
      const [row] = await tx.query(sql`
        insert into ${grants} (role, target, terms, author, reason)
        values (${role}, ${target}, ${JSON.stringify(terms)}, ${author ?? null}, ${reason ?? null})
        returning ${grantColumns}`);
      return grantOf(row as TextRow);
    },

    async endGrants(ids, { author, reason }) {
      await tx.query(sql`delete from ${entitlements} where grant_id = any(${ids}::int[])`);
      await tx.query(sql`
        update ${grants}
        set revoked_at = clock_timestamp(), revoked_author = ${author ?? null}, revoked_reason = ${reason ?? null}
        where id = any(${ids}::int[])`);
    },

    async orphanedGrants() {
      return new Set((await tx.query(orphanedGrants(tx.db))).map(({ id }) => Number(id)));
    },

    async entitlements(relation) {
      const rows = await tx.query<{ entitlement: string }>(sql`
        select json_build_object('grant', grant_id, 'role', role, 'relation', relation,
                                 'filters', filters, 'sights', sights) as entitlement
        from ${entitlements} where ${matches('relation', relation)} order by grant_id`);
      return rows.map(({ entitlement }) => JSON.parse(entitlement));
    },

    async entitle({ id, role }, given) {
      await tx.query(sql`
        insert into ${entitlements} (relation, grant_id, role, filters, sights)
        select relation, ${id}::int, ${role}::text, filters, sights
        from jsonb_to_recordset(${JSON.stringify(given)}) as given (relation text, filters jsonb, sights jsonb)
        on conflict (relation, grant_id) do update
        set id = default, filters = excluded.filters, sights = excluded.sights`);
      await admitRole(
        tx,
        role,
        given.map(({ relation }) => relation),
      );
    },

    async disentitle(grant, relations) {
      await tx.query(
        sql`delete from ${entitlements} where grant_id = ${grant} and relation = any(${relations}::text[])`,
      );
    },

    async groups() {
      const rows = await tx.query<{ name: string; relations: string }>(sql`
        select name, to_json(array(select relation from ${adm('table_group_member')} where table_group = name)) as relations
        from ${adm('table_group')}`);
      return new Map(rows.map(({ name, relations }) => [name, JSON.parse(relations)]));
    },

    async setGroup(name, relations) {
      await tx.query(sql`delete from ${adm('table_group')} where name = ${name}`);
      if (!relations) return;
      await tx.query(sql`insert into ${adm('table_group')} values (${name})`);
      await tx.query(
        sql`insert into ${adm('table_group_member')} select ${name}::text, unnest(${relations}::text[])`,
      );
    },

    async rolesHeldBy(roles) {
      const inherited = await tx.query<{ name: string }>(sql`
        select held.rolname as name from pg_roles reader, pg_roles held
        where reader.rolname = any(${roles}::name[]) and pg_has_role(reader.oid, held.oid, 'usage')`);
      return [...new Set([...roles, ...inherited.map(({ name }) => name)])];
    },

    async secret() {
      const [row] = await tx.query(sql`select encode(inner_key, 'hex') as key from ${adm('mask_secret')}`);
      return padded(Buffer.from(row?.key as string, 'hex'), 'inner');
    },
  };
}
