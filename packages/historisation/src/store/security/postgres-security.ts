import { isDeepStrictEqual } from 'node:util';
import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { isoInstant, raw } from '@red/core/internal';
import { asText, asUser, changeableColumns, redactColumns, withKind } from '@red/surrogate-keys/internal';
import { type Entitlement, isAttribute } from '../../model/access/entitlement.js';
import { securedName } from '../../model/table/secured-table.js';
import { installSecuredMart } from '../../views/marts/install-mart.js';
import { storedMarts } from '../../views/marts/stored-mart.js';
import { bindGrants, orphanedGrantsQuery } from '../../views/secured/role-binding.js';
import { securedRelations, securityIsInstalled } from '../../views/secured/secured-relations.js';
import { installSecuredViews } from '../../views/secured-tables/secured-views.js';
import { queryRecords, withoutNulls } from '../../views/sql/query-records.js';
import { storedDefinitions } from '../../views/sql/stored-definitions.js';
import type { GrantRecord, SecurityStore } from './security-store.js';
import { padded } from './security-tables.js';

const grantColumns = sql`
  id, role, target, terms, ${isoInstant(raw('granted_at'))} as "grantedAt", author, reason,
  case when revoked_at is not null then json_build_object(
    'at', ${isoInstant(raw('revoked_at'))}, 'author', revoked_author, 'reason', revoked_reason) end as revoked`;

/** Indexes the filters for which an entitlement names an attribute, and makes the views use them. They stay indexed. */
async function indexAttributeFilters(
  tx: SqlTransaction,
  { relation, filters }: Entitlement & { relation: string },
): Promise<void> {
  const ids = Object.entries(filters).flatMap(([id, accepted]) => (isAttribute(accepted) ? id : []));
  if (ids.length === 0) return;
  const changed = await tx.query(sql`
    update ${tx.db.name('adm', 'secured_relation')}
    set indexed_filters = array(select distinct unnest(indexed_filters || ${ids}::text[]) order by 1)
    where relation = ${relation} and not indexed_filters @> ${ids}::text[] returning 1`);
  if (changed.length === 0) return;
  const tables = await storedDefinitions(tx);
  await installSecuredViews(
    tx,
    tables.filter(({ name }) => securedName(name) === relation),
    tables,
  );
  for (const mart of await storedMarts(tx))
    if (`apv.${mart.name}` === relation) await installSecuredMart(tx, mart);
}

export function postgresSecurity(tx: SqlTransaction): SecurityStore {
  const adm = (name: string): Fragment => tx.db.name('adm', name);
  const [grants, entitlements] = [adm('access_grant'), adm('entitlement')];
  const members = adm('table_group_member');
  const matches = (column: string, value: string | undefined): Fragment =>
    value === undefined ? raw('true') : sql`${raw(column)} = ${value}`;

  return {
    secured: () => securedRelations(tx),

    async secure(relations) {
      const secured = await securedRelations(tx);
      const added = relations.filter((relation) => !secured.has(relation));
      if (added.length === 0) return;
      await tx.query(sql`insert into ${adm('secured_relation')} select unnest(${added}::text[])`);
      const tables = await storedDefinitions(tx);
      const addedTables = tables.filter(({ name }) => added.includes(securedName(name)));
      await installSecuredViews(tx, addedTables, tables);
    },

    async forget(relation) {
      if (!(await securityIsInstalled(tx))) return;
      await tx.script(sql`
        delete from ${adm('secured_query')} where relation = ${relation};
        delete from ${adm('secured_relation')} where relation = ${relation};
        update ${grants} set revoked_at = clock_timestamp() where target = ${relation} and revoked_at is null`);
    },

    async grants({ role, target, active }) {
      const query = sql`
        select ${grantColumns} from ${grants}
        where ${matches('role', role)} and ${matches('target', target)}
          and ${raw(active ? 'revoked_at is null' : 'true')}
        order by id`;
      const found = await queryRecords<GrantRecord>(tx, query);
      return found.map((grant) => ({ ...grant, revoked: grant.revoked && withoutNulls(grant.revoked) }));
    },

    async addGrant({ role, target, terms, author, reason }) {
      const insert = sql`
        insert into ${grants} (role, target, terms, author, reason)
        values (${role}, ${target}, ${JSON.stringify(terms)}, ${author ?? null}, ${reason ?? null})
        returning ${grantColumns}`;
      return (await queryRecords<GrantRecord>(tx, insert))[0] as GrantRecord;
    },

    async endGrants(ids, { author, reason }) {
      await tx.query(sql`delete from ${entitlements} where grant_id = any(${ids}::int[])`);
      await tx.query(sql`
        update ${grants}
        set revoked_at = clock_timestamp(), revoked_author = ${author ?? null}, revoked_reason = ${reason ?? null}
        where id = any(${ids}::int[])`);
    },

    orphanedGrants: async () =>
      new Set((await tx.query(orphanedGrantsQuery(tx.db))).map(({ id }) => Number(id))),

    entitlements(relation) {
      const query = sql`
        select grant_id as "grant", role, relation, filters, sights
        from ${entitlements} where ${matches('relation', relation)} order by grant_id`;
      return queryRecords(tx, query);
    },

    async entitle({ id, role }, given, removed) {
      await tx.query(sql`
        insert into ${entitlements} (relation, grant_id, role, filters, sights)
        select relation, ${id}::int, ${role}::text, filters, sights
        from jsonb_to_recordset(${JSON.stringify(given)}) as given (relation text, filters jsonb, sights jsonb)
        on conflict (relation, grant_id) do update
        set id = default, filters = excluded.filters, sights = excluded.sights`);
      tx.query(
        sql`delete from ${entitlements} where grant_id = ${id} and relation = any(${removed}::text[])`,
      );
      await bindGrants(tx, role);
      for (const entitlement of given) await indexAttributeFilters(tx, entitlement);
    },

    async groups() {
      const rows = await tx.query<{ name: string; relations: string }>(sql`
        select name, to_json(array(select relation from ${members} where table_group = name)) as relations
        from ${adm('table_group')}`);
      return new Map(rows.map(({ name, relations }) => [name, JSON.parse(relations)]));
    },

    async setGroup(name, relations) {
      await tx.query(sql`delete from ${adm('table_group')} where name = ${name}`);
      if (!relations) return;
      await tx.query(sql`insert into ${adm('table_group')} values (${name})`);
      await tx.query(sql`insert into ${members} select ${name}::text, unnest(${relations}::text[])`);
    },

    async secret() {
      const [row] = await tx.query(sql`select encode(inner_key, 'hex') as key from ${adm('mask_secret')}`);
      return padded(Buffer.from(row?.key as string, 'hex'), 'inner');
    },

    async redact(redactor, tables, keptValues) {
      if ((await changeableColumns(tx, grants)).size === 0) return [];
      const listed = await tx.query<{ id: string; place: string; relations: string; lists: string }>(sql`
        select id, 'grant' as place, terms -> 'rows' as lists,
               to_json(array(select target union select relation from ${members}
                             where 'group.' || table_group = target)) as relations
        from ${grants} where terms ->> 'rows' ~* ${redactor.pattern}
        union all
        select id, 'entitlement', filters, json_build_array(relation) from ${entitlements}
        where filters::text ~* ${redactor.pattern}`);
      const changed = new Set<string>();
      for (const { id, place, relations, lists } of listed) {
        const kept = await keptValues(JSON.parse(relations), JSON.parse(lists));
        if (isDeepStrictEqual(kept, JSON.parse(lists))) continue;
        changed.add(place);
        const json = JSON.stringify(kept);
        await tx.query(
          place === 'grant'
            ? sql`update ${grants} set terms = jsonb_set(terms, '{rows}', ${json}::jsonb) where id = ${id}`
            : sql`update ${entitlements} set id = default, filters = ${json}::jsonb where id = ${id}`,
        );
      }

      const about = sql`substr(target, 5) = any(${tables}::text[])`;
      const notes = { author: asUser, reason: asText, revoked_author: asUser, revoked_reason: asText };
      // An active grant must keep the name of its database role.
      const roles = { where: sql`revoked_at is not null`, columns: { role: withKind('shared', asText) } };
      return [
        { relation: grants, changed: changed.has('grant') },
        { relation: entitlements, changed: changed.has('entitlement') },
        ...(await redactColumns(tx, { relation: grants, about, columns: notes }, redactor)),
        ...(await redactColumns(tx, { relation: grants, ...roles }, redactor)),
      ];
    },
  };
}
