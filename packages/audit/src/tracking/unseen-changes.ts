import { type Fragment, type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import { join, raw, withLiterals } from '@red/core/internal';
import { isSameColumn, type KeptColumn, numberOf } from '../columns/match-columns.js';
import { entriesOf } from '../reading/entries.js';
import { adm } from '../storage/names.js';
import { historyOf, liveColumns, type Traces, type Tracked } from '../storage/tracked-table.js';
import type { TrackedRelation } from './apply-tracking.js';
import type { Relation } from './find-relation.js';
import { keyChecksums } from './rewritten-key.js';

// ALTER TABLE … USING, and partitions that come or go, change rows and fire no trigger. They do leave traces in the
// catalog, which are compared with those of the last time that RED looked.

export interface UnseenChanges {
  readonly now: Traces;
  /** The table has been written anew, or nothing rules that out. */
  readonly isRewritten: boolean;
  /** The numbers of the columns whose values an ALTER TABLE may have replaced. */
  readonly rewritten: readonly string[];
  /** Rows have come or gone with a partition. */
  readonly rowsMoved: boolean;
}

/** An expression for the `Traces` of a table. */
export function tracesOf(db: SqlDatabase, relation: Fragment): Fragment {
  const leaves = sql`
    from pg_class leaf where leaf.relkind <> 'p'
      and leaf.oid = any(array(select ${relation}::oid union select relid from pg_partition_tree(${relation})))`;
  return sql`jsonb_build_object(
    'origin', ${adm(db, 'origin')}(),
    'files', coalesce((select jsonb_object_agg(leaf.oid, relfilenode::text) ${leaves}), '{}'),
    'partitionNames', array(select leaf.oid::regclass::text ${leaves} and relispartition order by 1),
    'alteredBy', (select jsonb_object_agg(attnum, xmin::text) from pg_attribute where attrelid = ${relation} and attnum > 0),
    'step', coalesce(pg_sequence_last_value(${withLiterals(adm(db, 'history_step'))}), 0)::text)`;
}

export async function findUnseenChanges(tx: SqlTransaction, found: TrackedRelation): Promise<UnseenChanges> {
  const { relation, tracked } = found;
  const [row] = await tx.query(sql`select ${tracesOf(tx.db, sql`${relation.oid}::oid::regclass`)} as traces`);
  const now: Traces = JSON.parse(row?.traces as string);
  const before = tracked.traces;
  if (!before || !tracked.hasHistory) return { now, isRewritten: true, rewritten: [], rowsMoved: false };
  if (before.origin !== now.origin) {
    const rowsMoved = before.partitionNames.some((name) => !now.partitionNames.includes(name));
    return { now, isRewritten: true, rewritten: [], rowsMoved };
  }

  // VACUUM FULL rewrites without altering, and SET NOT NULL alters without rewriting.
  const isRewritten = Object.entries(before.files).some(([leaf, file]) => (now.files[leaf] ?? file) !== file);
  // A change of type also touches the catalog rows of the columns after it, all in one command.
  const altered = isRewritten
    ? await tx.query(sql`
        select min(attnum) as number from pg_attribute where attrelid = ${relation.oid}::oid and attnum > 0
        group by xmin::text, cmin::text`)
    : [];
  const rewritten = altered
    .map(({ number }) => number as string)
    .filter((number) => before.alteredBy[number] !== now.alteredBy[number]);
  const rowsMoved = Object.keys(before.files).some(
    (leaf) => !(leaf in now.files) && !before.empty?.includes(leaf),
  );
  return { now, isRewritten, rewritten, rowsMoved };
}

/** The traces as they are stored. A partition that is empty now can later take only rows that history knows of. */
export async function tracesToKeep(tx: SqlTransaction, relation: Relation, catalog: Traces): Promise<Traces> {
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
 * Whether a partition that was attached since has brought rows, or one that came and went again has taken some.
 * The history must be in line with the table's columns.
 */
export async function hasUnrecordedRows(
  tx: SqlTransaction,
  found: TrackedRelation,
  now: Traces,
): Promise<boolean> {
  const { relation, tracked } = found;
  const before = tracked.traces;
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

/** Notes in the aligned columns where an ALTER TABLE may have replaced their values. */
export async function withRewrites(
  tx: SqlTransaction,
  before: Tracked,
  columns: readonly KeptColumn[],
  { isRewritten, rewritten, now }: UnseenChanges,
): Promise<KeptColumn[]> {
  const noted: KeptColumn[] = [];
  for (const column of columns) {
    const earlier = liveColumns(before).find((each) => isSameColumn(each, column));
    const isRetyped = earlier !== undefined && earlier.retypedStep !== column.retypedStep;
    // The triggers see a new type from the next write on, which tells the step.
    const steps = isRetyped && isRewritten ? [column.retypedStep] : [];
    if (!column.dropped && rewritten.includes(numberOf(column))) {
      const last = await stepsOfRewrite(tx, before, column, now);
      // The rewrite may be the very change that added or retyped the column.
      const known = earlier ? (isRetyped ? column.retypedStep : '0') : column.addedStep;
      if (BigInt(last[0] as string) > BigInt(known)) steps.push(...last);
    }
    noted.push({
      ...column,
      retypedStep: steps.at(-1) ?? column.retypedStep,
      rewrittenSteps: [...column.rewrittenSteps, ...steps],
    });
  }
  return noted;
}

/**
 * The steps before which a column was rewritten. Transactions are numbered about in the order in which they wrote,
 * and the one that altered the column may have written on either side of that.
 */
async function stepsOfRewrite(
  tx: SqlTransaction,
  tracked: Tracked,
  column: KeptColumn,
  now: Traces,
): Promise<string[]> {
  const altering = sql`age(${now.alteredBy[numberOf(column)] ?? '2'}::text::xid)`;
  const firstStep = (comparison: string): Fragment => sql`
    coalesce(min(history_step) filter (where age(history_transaction::xid) ${raw(comparison)} ${altering}),
             ${now.step}::bigint + 1)`;
  const [row] = await tx.query<{ own: string; later: string }>(sql`
    select ${firstStep('<=')} as own, ${firstStep('<')} as later
    from ${historyOf(tx.db, tracked)} where history_step > ${tracked.traces?.step ?? '0'}`);
  return [...new Set(Object.values(row ?? {}))];
}
