import { Entities } from '../history/entities.js';
import type { VersionQuery } from '../model/records/version-query.js';
import type { KeyedVersion } from '../store/ports/history-store.js';
import type { ReadScope } from './with-table.js';

export type Place = Pick<KeyedVersion, 'bsk' | 'domain'>;

export function placeName({ bsk, domain }: Place): string {
  return `${bsk} ${domain}`;
}

interface FusedQuery {
  /** It asks for enough rows to fill its limit after some are left out. */
  readonly query: VersionQuery;
  /** False for a key for whose entity another key stands. */
  stands(place: Place): boolean;
}

/** What a query for one moment needs in order to give one row for each entity. */
export async function fusedQuery({ stores }: ReadScope, query: VersionQuery): Promise<FusedQuery> {
  const { domain, on, knownAt, limit } = query;
  const entities = new Entities(await stores.fusions.list(knownAt));
  const members = await stores.history.selectKeys({ domain, on, knownAt, keys: entities.allMembers() });
  const present = new Set(members.map(placeName));
  return {
    query: { ...query, limit: limit === undefined ? undefined : limit + members.length },
    stands: (place) =>
      !present.has(placeName(place)) ||
      entities.membersOf(place.bsk).find((bsk) => present.has(placeName({ ...place, bsk }))) === place.bsk,
  };
}

export async function selectAt(
  scope: ReadScope,
  query: VersionQuery,
  fused: boolean | undefined,
): Promise<KeyedVersion[]> {
  const { select } = scope.stores.history;
  if (!fused) return select(query);
  const entities = await fusedQuery(scope, query);
  return (await select(entities.query)).filter(entities.stands).slice(0, query.limit);
}
