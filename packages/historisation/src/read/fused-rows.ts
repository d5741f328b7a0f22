import { Entities } from '../model/records/entities.js';
import type { VersionQuery } from '../model/records/version-query.js';
import type { KeyedVersion, RowSource } from '../store/ports/history-store.js';
import { splitLine } from './list-rows.js';
import type { ReadScope } from './with-table.js';

type KeyInDomain = Pick<KeyedVersion, 'bsk' | 'domain'>;

export function keyInDomain({ bsk, domain }: KeyInDomain): string {
  return `${bsk} ${domain}`;
}

interface Fused {
  /** The keys that are fused, and have a row. */
  readonly members: readonly KeyInDomain[];
  /** Raises the limit, so that enough rows remain after those of fused keys are left out. */
  widen(query: VersionQuery): VersionQuery;
  /** True if this key gives the row of its entity: it is not fused, or it is the entity's first key that has a row. */
  represents(key: KeyInDomain): boolean;
}

/** Prepares for `fused: true`, which gives one row for each entity. */
export async function fusedKeys(
  { stores }: ReadScope,
  { domain, on, knownAt }: VersionQuery,
): Promise<Fused> {
  const entities = new Entities(await stores.fusions.list(knownAt));
  const members = await stores.history.selectKeys({ domain, on, knownAt, keys: entities.allMembers() });
  const present = new Set(members.map(keyInDomain));
  return {
    members,
    widen: (query) => ({
      ...query,
      limit: query.limit === undefined ? undefined : query.limit + members.length,
    }),
    represents: (key) =>
      !present.has(keyInDomain(key)) ||
      entities.membersOf(key.bsk).find((bsk) => present.has(keyInDomain({ ...key, bsk }))) === key.bsk,
  };
}

/** A table's rows with one for each entity, at the times of this query. */
export async function fusedRows(scope: ReadScope, times: VersionQuery): Promise<RowSource> {
  const { history } = scope.stores;
  const { members, widen, represents } = await fusedKeys(scope, times);
  return {
    selectRows(query, keyed, take) {
      let left = query.limit ?? Number.POSITIVE_INFINITY;
      return history.selectRows(widen(query), true, (lines) => {
        const kept = lines.filter((line) => represents(splitLine(line)) && left-- > 0);
        if (kept.length > 0) take(keyed ? kept : kept.map((line) => splitLine(line).row));
      });
    },

    async countRows(query) {
      const keys = members.map(({ bsk }) => bsk);
      const [all, matching] = await Promise.all([
        history.countRows(query),
        history.selectKeys({ ...query, keys, order: undefined, limit: undefined }),
      ]);
      return all - matching.filter((key) => !represents(key)).length;
    },
  };
}
