import { type Fragment, identifier, type SqlTransaction, sql } from '@red/core';
import { belongs, keyTextsOf, type OpenTable } from './owned-rows.js';
import { rowKeyOf } from './read-states.js';
import { type KeyEvent, keysOfPerson, livesByKey, type PersonKey } from './rules/key-changes.js';
import { textOf, type Values } from './rules/row-states.js';

/** A change of key is a delete and an insert with one step and position. This lets either lead to the other. */
export async function indexKeyChanges(tx: SqlTransaction, { history, tracked }: OpenTable): Promise<void> {
  const name = `red_history_moves_${tracked.id}`;
  const exists = sql`select to_regclass(format('%I.%I', ${tx.db.schema('history')}::text, ${name}::text)) as id`;
  if (!history || (await tx.query(exists))[0]?.id) return;
  tx.limitLockWaits();
  await tx.script(sql`
    create index ${identifier(name)} on ${history} (history_step, history_position)
    where history_operation in ('insert', 'delete')`);
}

/** By the text of each of these primary keys that an update has given or taken, all the keys of its person. */
export async function readKeyChanges(
  tx: SqlTransaction,
  open: OpenTable,
  keys: readonly Values[],
): Promise<Map<string, PersonKey[]>> {
  if (!open.history) return new Map();
  const asked = keys.flatMap((key) => textOf(key) ?? []);
  const seen = new Set(asked);
  let events: KeyEvent[] = [];
  for (let next = [...seen]; next.length > 0; ) {
    const found = await readEvents(tx, open, next);
    events = events.concat(found);
    next = found.flatMap(({ otherKey }) => (otherKey && seen.size < seen.add(otherKey).size ? otherKey : []));
  }
  const changed = new Set(events.flatMap(({ key, otherKey }) => (otherKey ? key : [])));
  const lives = livesByKey(events);
  return new Map(asked.filter((key) => changed.has(key)).map((key) => [key, keysOfPerson(lives, key)]));
}

async function readEvents(tx: SqlTransaction, open: OpenTable, keys: readonly string[]): Promise<KeyEvent[]> {
  const history = open.history as Fragment;
  const sought = { columns: rowKeyOf(open), keys: keys.map((key) => JSON.parse(key)) };
  const rows = await tx.query<{ event: string }>(sql`
    select json_build_object(
      'key', array[${keyTextsOf(open, 'h')}], 'step', history_step,
      'begins', history_operation in ('insert', 'track'), 'transaction', concat(history_transaction, history_began),
      'otherKey', (select array[${keyTextsOf(open, 'h', 'other')}] from ${history} other
                   where (other.history_step, other.history_position) = (h.history_step, h.history_position)
                     and other.history_operation in ('insert', 'delete') and other.history_operation <> h.history_operation
                   limit 1)) as event
    from ${history} h
    where ${belongs(open, 'h', sought)} and history_operation not in ('update', 'untrack')
    order by history_step, history_operation = 'insert'`);
  return rows.map(({ event }) => {
    const { key, otherKey, ...rest } = JSON.parse(event);
    return { ...rest, key: textOf(key), otherKey: (otherKey && textOf(otherKey)) ?? null };
  });
}
