import {
  droppedHistories,
  hasChangedHands,
  hasEntriesBefore,
  hasHadOtherKey,
  isLive,
  type OpenTable,
  type Owner,
  owning,
  textOf,
  writtenAsOwn,
} from '@red/audit/internal';
import { type SqlTransaction, sql, type Transaction } from '@red/core';
import { tablesBelow } from '../../model/privacy/subject-links.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import type { LinkedRows } from './find-linked.js';

/** A table that may still have data of the person's, which could not be told from other people's. */
export interface Remainder {
  readonly table: string;
  readonly reason: string;
}

/** What an erasure leaves because a key or a row has changed hands. */
export function sharedRemainders(
  { links, rows, given }: LinkedRows<Owner>,
  definitions: readonly StoredTable[],
): Remainder[] {
  const found = new Map<string, Remainder>();
  const add = (table: string, reason: string): unknown => found.set(table + reason, { table, reason });
  const own = links.find(({ stored }) => stored.isSubject);
  const keys = (own && given.get(own)) ?? [];
  const unshared = new Set(keys.flatMap(({ key, ranges }) => (ranges ? [] : textOf(key))));
  for (const { key, ranges } of keys) {
    if (!own || !ranges || unshared.has(textOf(key)) || ranges.at(-1)?.until === Number.POSITIVE_INFINITY)
      continue;
    add(
      own.table,
      ranges.length === 0
        ? 'The row with this key has got another key. Erase the person under that one.'
        : "An earlier key of the person's is another row's too. It stays as a user's name, in text and in historised rows.",
    );
  }
  const passedOn = new Set<string>();
  for (const matched of rows.filter(hasChangedHands)) {
    const { row, matches, spans } = matched;
    const last = spans.at(-1);
    if (!last || owning(matches.get(last.state)).length > 0) continue;
    if (writtenAsOwn(matched).some(isLive))
      add(
        row.table,
        "Present rows that were written in the person's time now belong to another person's row.",
      );
    passedOn.add(links.find(({ table }) => table === row.table)?.name ?? row.table);
  }
  for (const name of passedOn) {
    for (const child of tablesBelow([name], definitions).filter((each) => definitions.includes(each)))
      add(child.name, `It can refer to rows of ${name} that were the person's and are now another's.`);
  }
  return [...found.values()];
}

/** What an erasure cannot reach because a primary key or a link's column has been replaced. */
export async function migrationRemainders(
  tx: SqlTransaction,
  { tables, links }: LinkedRows<Owner>,
): Promise<Remainder[]> {
  const found = new Map<string, string>();
  for (const { table, columns, distance } of tables.size > 0 ? links : []) {
    const open = tables.get(table) as OpenTable;
    if (distance < 0 && hasHadOtherKey(open))
      found.set(table, 'Its history has entries from before its primary key was replaced.');
    else if (await hasEntriesBefore(tx, open, columns))
      found.set(table, `Its history has entries from before it had ${columns.join(', ')}.`);
  }
  return [...found].map(([table, reason]) => ({ table, reason }));
}

/** What an erasure cannot reach because a table has been dropped. */
export async function droppedRemainders(
  tx: Transaction,
  links: LinkedRows<Owner>['links'],
): Promise<Remainder[]> {
  if (tx.kind === 'memory') return [];
  const stored = tx.db.name('adm', 'subject_link');
  const searched = links.map(({ table }) => table);
  const subjects = links.flatMap(({ table, distance }) => (distance < 0 ? table : []));
  const rows = await tx.query<{ name: string; is_orphan: string }>(sql`
    with dropped as (${droppedHistories(tx.db)}),
    link as (select relation, parent, link from ${stored})
    select history::text as name, false as is_orphan from dropped
    where history::text <> all(${searched}::text[]) and relation not in (select relation from link)
    union
    select coalesce(own.history, l.relation)::text, true
    from link l left join dropped own using (relation) left join dropped above on above.relation = l.parent
    where l.parent is not null and not exists (select from pg_class where oid = l.parent)
      and exists (select from pg_class where oid = coalesce(own.history, l.relation))
      and (above.history is null or above.history::text = any(${searched}::text[]))
      -- A subject's key needs no parent row to lead to the person.
      and not (coalesce(above.history::text = any(${subjects}::text[]), false) and (own.history is not null or exists (
        select from link again
        where again.relation = l.relation and again.link -> 'columns' = l.link -> 'columns'
          and again.parent::text = any(${subjects}::text[]) and again.parent <> l.parent)))
    order by 1`);
  return rows.map(({ name, is_orphan }) => ({
    table: name,
    reason:
      is_orphan === 't'
        ? 'It was linked to a table that has been dropped, so some of its rows may no longer lead to their owner.'
        : 'It is the history of a dropped table that had no link, so only its users were searched.',
  }));
}
