import { Entities } from '../references/entities.js';
import type { PlacedVersion } from '../storage/stores.js';
import type { VersionQuery } from '../storage/version-query.js';
import type { ReadScope } from './with-table.js';

export type Place = Pick<PlacedVersion, 'bsk' | 'domain'>;

export function placeName({ bsk, domain }: Place): string {
  return `${bsk} ${domain}`;
}

/** Runs a query for one moment. With `fused`, it leaves out keys for whose entity another key stands. */
export async function selectAt<Found extends Place>(
  { stores }: ReadScope,
  query: VersionQuery,
  fused: boolean | undefined,
  select: (query: VersionQuery) => Promise<Found[]>,
): Promise<Found[]> {
  if (!fused) return select(query);
  const { domain, on, knownAt, limit } = query;
  const entities = new Entities(await stores.fusions.list(knownAt));
  const members = await stores.history.selectPlaces({ domain, on, knownAt, keys: entities.allMembers() });
  const present = new Set(members.map(placeName));
  const stands = (place: Place): boolean =>
    !present.has(placeName(place)) ||
    entities.membersOf(place.bsk).find((bsk) => present.has(placeName({ ...place, bsk }))) === place.bsk;
  const found = await select({ ...query, limit: limit === undefined ? undefined : limit + members.length });
  return found.filter(stands).slice(0, limit);
}
