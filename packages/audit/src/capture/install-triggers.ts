import { type Fragment, identifier, type SqlTransaction, sql } from '@red/core';
import { hasCitus, join, raw } from '@red/core/internal';
import { makePrivate } from '../storage/make-private.js';
import { adm } from '../storage/names.js';
import type { TrackedRelation } from '../storage/tracked-table.js';
import { captureFunction } from './capture-function.js';
import { stampBody } from './stamp-function.js';

export const captureName = (id: number): string => `capture_${id}`;
export const stampName = (id: number): string => `stamp_${id}`;
export const truncateTrigger = 'zz_red_truncate';

/** Replaces a table's triggers with those that its tracking needs, which may be none. */
export async function installTriggers(tx: SqlTransaction, found: TrackedRelation): Promise<void> {
  if (!(await hasCitus(tx))) return replaceTriggers(tx, found);
  // Citus's workers have no use for the functions, and it refuses to change them there once an erasure has read shards.
  await tx.script(sql`set local citus.enable_ddl_propagation = off`);
  await replaceTriggers(tx, found);
  await tx.script(sql`set local citus.enable_ddl_propagation = on`);
}

async function replaceTriggers(tx: SqlTransaction, found: TrackedRelation): Promise<void> {
  const { relation, tracked } = found;
  const capture = adm(tx.db, captureName(tracked.id));
  const stamp = adm(tx.db, stampName(tracked.id));
  // The cascade drops the triggers too, even those of partitions that have been detached.
  await tx.script(sql`drop function if exists ${capture}, ${stamp} cascade`);
  if (!tracked.hasFields && !tracked.hasHistory) return;

  async function createFunction(name: Fragment, definition: Fragment): Promise<void> {
    await tx.script(sql`create function ${name} ${definition}`);
    await makePrivate(tx, 'function', [name]);
    // A new partition gets copies of the triggers, for which its creator needs this right.
    if (relation.partitioned)
      await tx.script(sql`grant execute on function ${name} to ${raw(relation.owner)}`);
  }

  await createFunction(capture, await captureFunction(tx, found));
  const table = raw(relation.label);
  const run = sql`execute function ${capture}()`;
  // Postgres copies row triggers to every partition, present and future. It does not copy statement triggers.
  const rowTrigger = sql`create trigger red_write after insert or update or delete on ${table} for each row ${run}`;
  tx.script(relation.partitioned ? rowTrigger : statementTriggers(table, run));
  for (const part of [relation.label, ...relation.partitions]) {
    tx.script(sql`create trigger ${identifier(truncateTrigger)} before truncate on ${raw(part)} ${run}`);
  }
  if (!tracked.hasFields) return tx.settle();

  const body = stampBody(tx.db, relation, tracked.fieldNames);
  await createFunction(stamp, sql`() returns trigger language plpgsql as ${body}`);
  const fields = Object.values(tracked.fieldNames).map((name) => identifier(name));
  // Triggers fire in order of name: `zz_` lets the stamp see what the application's triggers did to the row.
  // `red_needs_audit_fields` never fires. It only makes Postgres refuse to drop an audit field.
  await tx.script(sql`
    create trigger zz_red_stamp before insert or update on ${table} for each row execute function ${stamp}();
    create trigger red_needs_audit_fields after update of ${join(fields)} on ${table}
      when (false) execute function ${stamp}();
    alter table only ${table} disable trigger red_needs_audit_fields`);
}

/**
 * `red_needs_no_parent` never fires. It makes Postgres refuse to attach the table to a parent, whose statements would
 * not fire these triggers.
 */
function statementTriggers(table: Fragment, run: Fragment): Fragment {
  return sql`
    create trigger red_insert after insert on ${table} referencing new table as red_new ${run};
    create trigger red_update after update on ${table} referencing old table as red_old new table as red_new ${run};
    create trigger red_delete after delete on ${table} referencing old table as red_old ${run};
    create trigger red_needs_no_parent after delete on ${table} referencing old table as red_old
      for each row when (false) ${run};
    alter table ${table} disable trigger red_needs_no_parent`;
}
