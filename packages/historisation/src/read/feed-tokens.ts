import { createHash } from 'node:crypto';
import { timestampToIso } from '@red/core/internal';
import type { Entitlement } from '../model/access/entitlement.js';
import type { CheckedReader } from '../model/access/reader.js';
import { securedTable, type TableFilter } from '../model/table/secured-table.js';
import { neverKnown } from '../model/timeline/business-time.js';
import { securityIsInstalled } from '../views/secured/secured-relations.js';
import { heldEntitlements } from './secured/held-entitlements.js';
import { readerIdentity } from './secured/reader-identity.js';
import { seenDigest } from './seen-digest.js';
import type { ReadScope } from './with-table.js';

// A purge, an erasure, a dropped column and a retype rewrite the past, and new rights change what a reader sees of it. No
// run shows any of that. So a token is a `knownAt` with a digest of all such events, and is refused once that has changed.

/** Makes and checks the tokens of a table, for the owner or one reader. */
export interface FeedTokens {
  tokenOf(stamp: string): string;
  /** False if the token is from before a rewrite or a change of rights, or is not from this table and reader. */
  isCurrent(token: string, stamp: string): boolean;
  /** The check for a bare technical time. It cannot notice a change of rights. */
  isRewrittenAfter(stamp: string): boolean;
}

/** The `knownAt` in a token. It is unset for any other text. */
export function timeInToken(text: string): string | undefined {
  return /^(.+Z)_[\da-f]{16}$/.exec(text)?.[1];
}

export async function feedTokens(scope: ReadScope, reader: CheckedReader | undefined): Promise<FeedTokens> {
  const { name } = scope.layout.table;
  const purges = await readPurges(scope);
  // The first stamp tells the table from an earlier one of its name, and from one in another warehouse.
  const [rewrittenAt, firstStamp] = await Promise.all([
    scope.storage.ledger.rewrittenAt(name),
    scope.stores.control.firstStamp(),
  ]);
  const { rights, protections = [], seenUpTo } = (reader && (await readRights(scope, reader))) ?? {};
  const common = createHash('sha256').update(JSON.stringify([name, rewrittenAt, rights]));
  const hadRuns = (stamp: string): boolean => firstStamp !== undefined && firstStamp <= stamp;

  function tokenOf(stamp: string, columnCount = protections.length): string {
    // A run that came after the stamp may be purged freely.
    const purged = purges.filter((purge) => purge.stamp <= stamp).length;
    const own = JSON.stringify([
      purged,
      hadRuns(stamp) && firstStamp,
      protections.slice(0, columnCount),
      seenUpTo?.(stamp).toString(),
    ]);
    return `${timestampToIso(stamp)}_${common.copy().update(own).digest('hex').slice(0, 16)}`;
  }

  return {
    tokenOf,
    isCurrent(token, stamp) {
      // Columns that were added after the token come last, and change nothing that its copy has.
      for (let columnCount = protections.length; columnCount >= 0; columnCount--)
        if (tokenOf(stamp, columnCount) === token) return true;
      return false;
    },
    isRewrittenAfter: (stamp) =>
      purges.some((purge) => purge.stamp <= stamp && purge.purgedAt > stamp) ||
      (hadRuns(stamp) && (rewrittenAt ?? neverKnown) > stamp),
  };
}

/** The stamp of each purged run, and that of the run that purged it. */
async function readPurges({ stores }: ReadScope): Promise<{ stamp: string; purgedAt: string }[]> {
  const reversals = await stores.control.list({ reversalsAfter: neverKnown });
  const reversedAt = new Map(reversals.map(({ reverses = 0, stamp }) => [reverses, stamp]));
  return (await stores.control.list({ runs: [...reversedAt.keys()] }))
    .filter(({ purged }) => purged)
    .map(({ run, stamp }) => ({ stamp, purgedAt: reversedAt.get(run) as string }));
}

/** All that decides what a reader sees. */
interface Rights {
  readonly rights: unknown;
  /** It has an entry for each stored column. */
  readonly protections: readonly string[];
  /** Set if a grant filters through a reference, because a change of the parent then changes what the reader sees. */
  readonly seenUpTo: ((stamp: string) => bigint) | undefined;
}

async function readRights(scope: ReadScope, reader: CheckedReader): Promise<Rights | undefined> {
  const { tx, storage, layout } = scope;
  if (tx.kind !== 'memory' && !(await securityIsInstalled(tx))) return undefined;
  const { table } = layout;
  const secured = securedTable(table, await storage.catalog.definitions());
  const columns = secured.columns.slice(0, table.columns.length);
  const entitlements = await heldEntitlements(tx, reader.roles, secured.relation);
  const filtersOf = ({ filters }: Entitlement): (TableFilter | undefined)[] =>
    Object.keys(filters).map((id) => secured.filters.find((filter) => filter.id === id));

  // A grant has lapsed if one of its filters is gone.
  const grants = entitlements.map((each) => JSON.stringify([each, filtersOf(each).includes(undefined)]));
  const followsParents = entitlements.flatMap(filtersOf).some((filter) => filter?.hops.length);
  const masked = columns.flatMap((column, position) => (column.protected ? position : []));
  return {
    rights: [readerIdentity(reader), grants.sort(), await storage.restriction.hidden(table.name)],
    protections: columns.map((column) =>
      column.hidden ? 'hidden' : column.protected ? 'protected' : 'open',
    ),
    seenUpTo: followsParents ? await seenDigest(scope, reader, masked) : undefined,
  };
}
