import { type Fragment, identifier, type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import {
  fixedStatement,
  ifOwnerElseCall,
  isCommittedRow,
  isJoined,
  raw,
  withLiterals,
} from '@red/core/internal';
import type { DomainDefinition } from '../model/domain-definition.js';
import type { DomainSecret, StoredSecret } from '../model/erasure-secret.js';
import { domainObjects } from './map-table.js';

export interface StoredDomain extends DomainDefinition {
  /** While this is false the map is empty, except to the transaction that is filling it. */
  readonly indexed: boolean;
}

/** The domains whose map this handle has seen indexed and committed. Nothing in their entry changes again. */
export function indexedDomains(db: SqlDatabase): Map<string, StoredDomain> {
  return db.slot('surrogate-keys/indexed-domains', () => new Map<string, StoredDomain>(), { shared: true });
}

export async function readDomain(tx: SqlTransaction, name: string): Promise<StoredDomain | undefined> {
  const remembered = indexedDomains(tx.db).get(name);
  if (remembered) return remembered;
  const [row] = await tx.query(sql`
    select bytes, indexed, ${isCommittedRow} as committed from ${tx.db.name('adm', 'key_domain')} where name = ${name}`);
  if (!row) return undefined;
  const domain: StoredDomain = { name, bytes: row.bytes === '4' ? 4 : 8, indexed: row.indexed === 't' };
  if (domain.indexed && row.committed === 't') indexedDomains(tx.db).set(name, domain);
  return domain;
}

export async function postgresSecrets(tx: SqlTransaction): Promise<DomainSecret[]> {
  const build = (): Fragment =>
    sql`select name, erasure from ${tx.db.name('adm', 'key_domain')} order by name`;
  const rows = await tx.query(fixedStatement(tx.db, 'surrogate-keys/secrets', build));
  return rows.map(({ name, erasure }) => ({ name: name as string, secret: parseSecret(erasure) }));
}

/** The domain's secret as a subquery. Added to a statement that is sent anyway, it costs no round trip. */
export function secretOf(db: SqlDatabase, domain: string): Fragment {
  return sql`(select erasure from ${db.name('adm', 'key_domain')} where name = ${domain})`;
}

export function parseSecret(json: string | null | undefined): StoredSecret | undefined {
  return json ? JSON.parse(json) : undefined;
}

/** The sequence's `last_value` is the last UID given out. */
export function createPostgresDomain(tx: SqlTransaction, { name, bytes }: DomainDefinition): Promise<void> {
  const { map, mapName, sequence } = domainObjects(tx.db, name);
  return tx.script(sql`
    insert into ${tx.db.name('adm', 'key_domain')} (name, bytes, key_map) values (${name}, ${bytes}, ${mapName});
    create table ${map} (
      uid ${raw(bytes === 4 ? 'integer' : 'bigint')} not null,
      alias boolean not null,
      key text collate "C" not null,
      long_key text collate "C"
    );
    -- Lookups are forced through the index, and statistics would keep erased keys.
    alter table ${map} alter key set statistics 0, alter long_key set statistics 0;
    alter table ${map} replica identity full;
    create index ${identifier(`${mapName}_als`)} on ${map} (uid) where alias;
    create sequence ${sequence} minvalue 0 owned by ${map}.uid`);
}

/** Makes the commit fail, through a deferred foreign key, until `indexMap` has run. */
export function markUnfinished(tx: SqlTransaction, name: string): Promise<void> {
  // An application's transaction may have made all constraints immediate.
  return tx.script(sql`
    set constraints ${tx.db.name('adm', 'finish_the_key_writer_before_commit')} deferred;
    update ${tx.db.name('adm', 'key_domain')} set unfinished = '' where name = ${name}`);
}

/** Plain indexes, not constraints: adding a constraint would lock readers out. */
function createIndexes(map: Fragment, keyIndex: Fragment, uidIndex: Fragment): Fragment {
  return sql`
    create unique index ${keyIndex} on ${map} (key);
    create unique index ${uidIndex} on ${map} (uid) where not alias`;
}

function markIndexed(db: SqlDatabase, name: Fragment): Fragment {
  return sql`update ${db.name('adm', 'key_domain')} set indexed = true, unfinished = null where name = ${name}`;
}

export async function indexMap(tx: SqlTransaction, domain: DomainDefinition): Promise<void> {
  const { db } = tx;
  const { map, mapName } = domainObjects(db, domain.name);
  const create = createIndexes(map, identifier(`${mapName}_key`), identifier(`${mapName}_uid`));
  const name = sql`${domain.name}`;
  const call = sql`${db.name('adm', 'index_key_map')}(${name})`;
  await tx.script(ifOwnerElseCall(map, sql`${create}; ${markIndexed(db, name)}`, call));
  // A joined handle is not told whether its transaction commits.
  if (!isJoined(db)) tx.onCommit(() => indexedDomains(db).set(domain.name, { ...domain, indexed: true }));
}

/**
 * Only a table's owner can index it. This function does so for a writer that owns nothing, once for each domain. Its
 * argument only picks a row of the catalogue, in which such a writer cannot change the name of the map.
 */
export function createIndexFunction(tx: SqlTransaction): Promise<void> {
  const { db } = tx;
  const create = createIndexes(raw('%1$I.%2$I'), raw('%3$I'), raw('%4$I'));
  const body = sql`
    declare map text;
    begin
      ${markIndexed(db, raw('domain_name'))} and not indexed returning key_map into map;
      if found then
        execute format(${withLiterals(create)}, ${db.schema('adm')}, map, map || '_key', map || '_uid');
      end if;
    end`;
  return tx.script(sql`
    create function ${db.name('adm', 'index_key_map')}(domain_name text) returns void
    language plpgsql security definer set search_path = pg_catalog, pg_temp as ${withLiterals(body)}`);
}
