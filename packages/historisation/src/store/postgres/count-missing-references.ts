import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { keyMapRelation } from '@red/surrogate-keys';
import { keyDomainOf, type StoredTable } from '../../model/table/stored-table.js';
import { openStamp, relationsOf } from '../../views/sql/relations.js';
import { forReading } from './citus/shards.js';
import { queryKeys } from './copy-lines.js';

/** Beyond this many parents without a version, all children are read instead of being found by index. */
const maxCandidates = 10_000;

/** By domain, the number of rows of the views CV and CVR. `tables` are all stored tables. */
export async function countMissingInViews(
  tx: SqlTransaction,
  table: StoredTable,
  tables: readonly StoredTable[],
): Promise<Map<string, number>> {
  const candidates = await parentsWithoutVersion(tx, table, tables);
  if (candidates?.length === 0) return new Map();
  const filter = candidates ? sql`where parent_bsk = any(${candidates}::bigint[])` : sql``;
  const from = (suffix: string): Fragment =>
    sql`select bdomain from ${tx.db.name('psa', table.name + suffix)} ${filter}`;
  const rows = await forReading(tx, table).query<{ domain: string; missing: string }>(sql`
    select bdomain as domain, count(*) as missing from (${from('_cv')} union all ${from('_cvr')}) missing group by bdomain`);
  return new Map(rows.map(({ domain, missing }) => [domain, Number(missing)]));
}

/**
 * A child's reference enters its parent's key map, so each missing parent is a key there without a version. Parents are
 * usually far fewer than their children. It gives nothing where that does not narrow the search.
 */
async function parentsWithoutVersion(
  tx: SqlTransaction,
  { references }: StoredTable,
  tables: readonly StoredTable[],
): Promise<number[] | undefined> {
  let found: number[] = [];
  for (const name of new Set(references.map(({ table }) => table))) {
    const parent = tables.find((each) => each.name === name);
    if (!parent || parent.distributed) return undefined;
    const query = sql`
      select uid as bsk from ${await keyMapRelation(tx, keyDomainOf(name))} known
      except select bsk from ${relationsOf(tx.db, parent).versions} where tdate_to = ${openStamp}
      limit ${maxCandidates + 1}`;
    found = found.concat(await queryKeys(tx, query));
    if (found.length > maxCandidates) return undefined;
  }
  return found;
}
