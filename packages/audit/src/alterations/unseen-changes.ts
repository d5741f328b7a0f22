import { type Fragment, type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import { join, raw } from '@red/core/internal';
import { entriesOf } from '../storage/entries.js';
import { adm, stepSequence } from '../storage/names.js';
import { queryJson } from '../storage/query-value.js';
import type { Relation } from '../storage/relation.js';
import type { CatalogSnapshot, TrackedRelation } from '../storage/tracked-table.js';
import { keyChecksums } from './rewritten-key.js';

// Some changes to rows fire no trigger: ALTER TABLE … USING, and attaching or dropping a partition. RED finds them by
// comparing Postgres's catalog with the snapshot that it stored when it last looked.

export interface UnseenChanges {
  readonly now: CatalogSnapshot;
  /** Postgres has rewritten the table's files, or that cannot be ruled out. */
  readonly isRewritten: boolean;
  /** The numbers of the columns whose values an ALTER TABLE may have replaced. */
  readonly rewritten: readonly string[];
  /** Rows have come or gone with a partition. */
  readonly rowsMoved: boolean;
}

/** An expression for the `CatalogSnapshot` of a table. */
export function snapshotOf(db: SqlDatabase, relation: Fragment): Fragment {
  const leaves = sql`
    from pg_class leaf where leaf.relkind <> 'p'
      and leaf.oid = any(array(select ${relation}::oid union select relid from pg_partition_tree(${relation})))`;
  return sql`jsonb_build_object(
    'origin', ${adm(db, 'origin')}(),
    'files', coalesce((select jsonb_object_agg(leaf.oid, relfilenode::text) ${leaves}), '{}'),
    'partitionNames', array(select leaf.oid::regclass::text ${leaves} and relispartition order by 1),
    'alteredBy', (select jsonb_object_agg(attnum, xmin::text) from pg_attribute where attrelid = ${relation} and attnum > 0),
    'step', coalesce(pg_sequence_last_value(${stepSequence(db)}), 0)::text)`;
}

export async function findUnseenChanges(tx: SqlTransaction, found: TrackedRelation): Promise<UnseenChanges> {
  const { relation, tracked } = found;
  const snapshot = snapshotOf(tx.db, sql`${relation.oid}::oid::regclass`);
  const now = await queryJson<CatalogSnapshot>(tx, sql`select ${snapshot}`);
  const before = tracked.snapshot;
  if (!before || !tracked.hasHistory) return { now, isRewritten: true, rewritten: [], rowsMoved: false };
  if (before.origin !== now.origin) {
    const rowsMoved = before.partitionNames.some((name) => !now.partitionNames.includes(name));
    return { now, isRewritten: true, rewritten: [], rowsMoved };
  }

  // Values were replaced only if both the files and a column changed. VACUUM FULL changes only the files, and SET NOT
  // NULL only the column.
  const isRewritten = Object.entries(before.files).some(([leaf, file]) => (now.files[leaf] ?? file) !== file);
  // A change of type also updates the catalog rows of later columns, so only the first column of a command counts.
  const altered = isRewritten
    ? await tx.query(sql`
        select min(attnum) as number from pg_attribute where attrelid = ${relation.oid}::oid and attnum > 0
        group by xmin::text, cmin::text`)
    : [];
  const rewritten = altered
    .map(({ number }) => number as string)
    .filter((number) => before.alteredBy[number] !== now.alteredBy[number]);
  // A later command may have overwritten the catalog row of a column that was noted.
  if (isRewritten)
    rewritten.push(...Object.keys(before.alterationsSeen ?? {}).map((key) => key.split(':')[0] as string));
  const rowsMoved = Object.keys(before.files).some(
    (leaf) => !(leaf in now.files) && !before.empty?.includes(leaf),
  );
  return { now, isRewritten, rewritten, rowsMoved };
}

/** Adds the key checksums and the empty partitions. If one of those is dropped, history knows all its rows. */
export async function snapshotToStore(
  tx: SqlTransaction,
  relation: Relation,
  catalog: CatalogSnapshot,
): Promise<CatalogSnapshot> {
  const { partitions } = relation;
  const now = { ...catalog, keyChecksums: await keyChecksums(tx, relation) };
  if (partitions.length === 0) return now;
  const tests = partitions.map(
    (name) => sql`select ${name}::regclass::oid where not exists (select from ${raw(name)})`,
  );
  tx.script(sql`set local row_security = off`);
  const empty = await tx.query<{ oid: string }>(join(tests, ' union all '));
  return { ...now, empty: empty.map(({ oid }) => oid) };
}

/**
 * Whether a partition was attached with rows in it, or was attached and dropped again with rows, since the stored
 * snapshot. The history table must already have the table's columns.
 */
export async function hasUnrecordedRows(
  tx: SqlTransaction,
  found: TrackedRelation,
  now: CatalogSnapshot,
): Promise<boolean> {
  const { relation, tracked } = found;
  const before = tracked.snapshot;
  if (!relation.partitioned || !before || !tracked.hasHistory) return false;
  const { entries, rows, rowsWhere, keyList } = entriesOf(tx.db, found);
  const attached =
    before.origin === now.origin ? Object.keys(now.files).filter((leaf) => !(leaf in before.files)) : [];
  const [answer] = await tx.query(sql`
    with inserted as (
      select ${keyList}, sum(gain) as gain, bool_or(gain = 1) as ever from ${entries} as entry
      where step > ${before.step} group by ${keyList})
    select exists (select from inserted left join (select ${keyList}, true as alive from ${rows} as live) as live using (${keyList})
                   where gain > 0 and alive is null)
        or exists (select ${keyList} from ${rowsWhere(sql`r.tableoid = any(${attached}::oid[])`)} as live
                   except select ${keyList} from inserted where ever) as found`);
  return answer?.found === 't';
}
