import { type Fragment, identifier, type SqlTransaction, sql } from '@red/core';
import { join } from '@red/core/internal';
import { Entities } from '../model/records/entities.js';
import type { VersionQuery } from '../model/records/version-query.js';
import type { KeyedVersion } from '../store/ports/history-store.js';
import { FieldReader, forEachPart } from '../store/postgres/copy-lines.js';
import { readPlace } from '../store/postgres/history-lines.js';
import { versionClauses } from '../store/postgres/version-select.js';
import { buildQuery } from './build-query.js';
import { settledStamp, stampForOneStatement } from './known-at.js';
import type { ReadOptions } from './read-options.js';
import type { RowShape } from './row-shape.js';
import type { ReadScope } from './with-table.js';

export type Row = Record<string, unknown>;
type KeyInDomain = Pick<KeyedVersion, 'bsk' | 'domain'>;

/** Turns a part of a read's result into rows. Parts must be given in order. */
export type PartDecoder = (lines: readonly string[]) => Row[];

/** Runs a read as one statement. `take` gets the result in parts, and may decode them later. */
export async function selectRows(
  scope: ReadScope,
  options: ReadOptions,
  take: (lines: string[], decode: PartDecoder) => void,
): Promise<void> {
  const { knownAt, fused, withDomain = false } = options;
  const query = {
    ...(await buildQuery(scope, options)),
    knownAt: await (fused ? settledStamp : stampForOneStatement)(scope, knownAt),
  };
  const entities = fused ? await fusedQuery(scope, query) : undefined;
  const withKey = fused || withDomain;
  const decode: PartDecoder = withKey
    ? keyedDecoder(scope.shape, options, entities?.represents)
    : (lines) => lines.map((line) => scope.shape.row(line));
  await scope.stores.history.selectRows(entities?.query ?? query, withKey, (lines) => take(lines, decode));
}

/** A decoder for lines that start with `bsk` and the domain. */
function keyedDecoder(
  shape: RowShape,
  { limit, withDomain }: Pick<ReadOptions, 'limit' | 'withDomain'>,
  represents: (key: KeyInDomain) => boolean = () => true,
): PartDecoder {
  let left = limit ?? Number.POSITIVE_INFINITY;
  return (lines) => {
    const rows: Row[] = [];
    for (const line of lines) {
      const fields = new FieldReader(line);
      const key = readPlace(fields);
      if (represents(key) && left-- > 0) rows.push(shape.shown(fields.rest(), key.domain, withDomain));
    }
    return rows;
  };
}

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

/** Applies a read's filters, order and limit to a query with `bsk`, the domain and the table's columns. */
export async function selectFrom(
  tx: SqlTransaction,
  { layout: { table }, shape }: Pick<ReadScope, 'layout' | 'shape'>,
  seen: Fragment,
  filter: VersionQuery,
  options: Pick<ReadOptions, 'withDomain'> = {},
): Promise<Row[]> {
  const list = join(table.columns.map(({ name }) => identifier(name)));
  const clauses = versionClauses(table, { ...filter, knownAt: 'ever' });
  const decode = keyedDecoder(shape, options);
  const parts: Row[][] = [];
  const select = sql`select bsk, bdomain, ${list} from (${seen}) seen ${clauses}`;
  await forEachPart(tx, select, (lines) => parts.push(decode(lines)));
  return parts.flat();
}
