import { Entities } from '../model/records/entities.js';
import type { VersionQuery } from '../model/records/version-query.js';
import type { KeyedVersion } from '../store/ports/history-store.js';
import type { ReadScope } from './with-table.js';

export type KeyInDomain = Pick<KeyedVersion, 'bsk' | 'domain'>;

export function keyInDomain({ bsk, domain }: KeyInDomain): string {
  return `${bsk} ${domain}`;
}

interface FusedQuery {
  /** Its limit is raised, so that enough rows remain after those of fused keys are left out. */
  readonly query: VersionQuery;
  /** True if this key gives the row of its entity: it is not fused, or it is the entity's first key that has a row. */
  represents(key: KeyInDomain): boolean;
}

/** Prepares a query for `fused: true`, which gives one row for each entity. */
export async function fusedQuery({ stores }: ReadScope, query: VersionQuery): Promise<FusedQuery> {
  const { domain, on, knownAt, limit } = query;
  const entities = new Entities(await stores.fusions.list(knownAt));
  const members = await stores.history.selectKeys({ domain, on, knownAt, keys: entities.allMembers() });
  const present = new Set(members.map(keyInDomain));
  return {
    query: { ...query, limit: limit === undefined ? undefined : limit + members.length },
    represents: (key) =>
      !present.has(keyInDomain(key)) ||
      entities.membersOf(key.bsk).find((bsk) => present.has(keyInDomain({ ...key, bsk }))) === key.bsk,
  };
}
