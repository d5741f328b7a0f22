import { type Fragment, type SqlDatabase, sql } from '@red/core';
import { join, raw, withLiterals } from '@red/core/internal';
import type { CheckedReader } from '../../model/access/reader.js';
import type { VersionQuery } from '../../model/records/version-query.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import { readerOf, rightsOf, textOf } from '../../views/secured/reader-rights.js';
import { inheritedRolesQuery, orphanedGrantsQuery } from '../../views/secured/role-binding.js';
import { selectWithRights } from '../../views/secured/secured-select.js';
import type { SecuredSource } from '../../views/secured/secured-source.js';
import { readAsSource } from '../../views/secured-tables/secured-table-source.js';
import {
  type CheckedDefinition,
  definitionOutdated,
  type Fields,
  type KeySelect,
  readDefinition,
  wantedBsk,
} from './key-select.js';
import { versionCondition } from './version-select.js';

/** A reader's rights as JSON, and the grants that they were computed from. */
interface Rights {
  readonly grants: string;
  readonly json: string | null;
}

/** A handle remembers this many characters of rights for a table, and then starts anew. */
const maxRemembered = 2 ** 22;

/**
 * Gives the domain and the columns of a key's rows, as this reader sees them. It gives nothing if the key itself may be
 * masked for them, because a filter on it then means the masked value.
 */
export type SecuredKeySelect = (
  key: string,
  reader: CheckedReader,
  query: VersionQuery,
  signal: AbortSignal | undefined,
) => ReturnType<KeySelect>;

/** Gives nothing for a table whose grants look into shards. */
export async function openSecuredKeySelect(
  db: SqlDatabase,
  table: StoredTable,
  select: KeySelect,
  signal: AbortSignal | undefined,
): Promise<SecuredKeySelect | undefined> {
  const parents = await readParents(db, table, signal);
  const tables = [table, ...parents.flatMap(({ stored }) => stored ?? [])];
  const source = readAsSource(db, table, tables, sql`v.bsk = ${wantedBsk}`);
  if (source.readsShards) return undefined;

  const constant = (fragment: Fragment): Fragment => raw(withLiterals(fragment));
  const rights = raw('reader.rights');
  const keyIsClear = source.columns
    .filter((column) => column.inKey && column.protected)
    .map(({ id }) => sql`${textOf(rights, 'mask', id)} = 'clear'`);
  const allOf = (conditions: Fragment[]): Fragment => constant(join([raw('true'), ...conditions], ' and '));
  const checks = join([allOf(parents.map(({ isUnchanged }) => isUnchanged)), allOf(keyIsClear)]);
  // This ends in its WHERE clause, to which each read adds its times.
  const seen = constant(selectWithRights(db, source, rights));
  const heldGrants = constant(grantsOf(db, source, raw('roles.held')));
  const computed = constant(rightsOf(db, source, { reader: raw('identity') }));
  const inherited = inheritedRolesQuery(raw('asked.roles'));

  const remembered = new Map<string, Rights>();
  let size = 0;
  function remember(reader: string, rights: Rights): void {
    size += reader.length + rights.grants.length + (rights.json?.length ?? 0);
    if (size <= maxRemembered) remembered.set(reader, rights);
    else {
      remembered.clear();
      size = 0;
    }
  }

  return async (key, asking, query, signal) => {
    const reader = readerOf(source, asking);
    const last = remembered.get(reader);
    // Each OFFSET 0 has its values computed once. It also hides the parameters, so that one plan serves all readers.
    const rows = sql`
      select reader.grants, case when reader.changed then reader.rights end, ${checks}, seen.*
      from (
        select grants, changed, case when changed then (select granted from ${computed} rights (granted))
                                     else last_rights end as rights
        from (
          select *, grants is distinct from last_grants as changed
          from (
            select *, ${heldGrants} as grants
            from (
              select *, asked.roles || array(${inherited}) as held
              from (select ${asking.roles}::text[] as roles, ${reader}::text as identity, ${last?.grants ?? null}::text as last_grants,
                           ${last?.json ?? null}::jsonb as last_rights offset 0) asked
              offset 0) roles
            offset 0) granted) compared
        offset 0) reader
      left join lateral (${seen} and ${rights} is not null and ${versionCondition(table, query)} offset 0) seen on true`;
    // The masks call functions, which another role could replace through a schema on the connection's search path.
    const found = await select(key, rows, { signal, withSettings: true });
    if (!found) return undefined;

    const [grants, json = null, parentsUnchanged, isClear, bsk] = found.rows[0] as Fields;
    if (parentsUnchanged !== 't') throw definitionOutdated(table.name);
    if (grants !== last?.grants) remember(reader, { grants: grants as string, json });
    if (isClear !== 't') return undefined;
    return { horizon: found.horizon, rows: bsk === null ? [] : found.rows.map((fields) => fields.slice(5)) };
  };
}

/**
 * A text that changes whenever the rights of these roles do, and costs far less than the rights. An entitlement gets a
 * new id with each change. `xmin` also tells of an id that is used again, as after a restore.
 */
function grantsOf(db: SqlDatabase, { relation }: SecuredSource, roles: Fragment): Fragment {
  return sql`array(
    select row(e.id, e.xmin, (${orphanedGrantsQuery(db)} and g.id = e.grant_id)) from ${db.name('adm', 'entitlement')} e
    where e.relation = ${relation} and e.role = any(${roles}) order by e.grant_id)::text`;
}

/** The tables that this one refers to, directly or through others. They decide what is protected, and what is joined. */
export async function readParents(
  db: SqlDatabase,
  table: StoredTable,
  signal: AbortSignal | undefined,
): Promise<CheckedDefinition[]> {
  const parents: CheckedDefinition[] = [];
  const names = new Set([table.name, ...table.references.map((reference) => reference.table)]);
  // The loop also visits the names that it adds.
  for (const name of names) {
    if (name === table.name) continue;
    const parent = await readDefinition(db, name, signal);
    parents.push(parent);
    for (const reference of parent.stored?.references ?? []) names.add(reference.table);
  }
  return parents;
}
