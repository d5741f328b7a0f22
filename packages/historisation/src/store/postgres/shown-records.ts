import { type Fragment, type SqlTransaction, sql } from '@red/core';
import type { RecordTemplate } from '../../model/records/record-template.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import type { KeyRanges } from '../../model/timeline/touched-keys.js';
import { multirange, relationsOf } from '../../views/sql/relations.js';
import { storedTemplate } from '../../views/sql/stored-template.js';
import { shownRecords } from '../../views/table-views/staging-view.js';
import { forChanging, forReading } from './citus/shards.js';

// A run's `template` and `excluded_keys` in CTL say which of its records TSA shows from history.

/** The keys of the selected rows, as a multirange. */
export const keysAsRanges: Fragment = sql`range_agg(int8range(bsk, bsk + 1))`;

/** Makes TSA show the records of a new run that opened a version and were not stored. */
export function startShowing(
  tx: SqlTransaction,
  table: StoredTable,
  run: number,
  template: RecordTemplate,
  touched: KeyRanges,
): void {
  const { control, storedRecords } = relationsOf(tx.db, table);
  // Other keys need not be excluded. But Citus would write the long list out again for each shard.
  const isTouched = table.distributed ? sql`true` : sql`bsk <@ ${multirange(touched)}::int8multirange`;
  forReading(tx, table).query(sql`
    update ${control} set template = ${JSON.stringify(storedTemplate(template))}, excluded_keys = coalesce(stored.keys, '{}')
    from (select ${keysAsRanges} as keys from ${storedRecords}
          where run = ${run} and ${isTouched}) stored
    where run = ${run}`);
}

/** Copies the shown records that meet the condition to the stored ones. Until they are excluded, TSA has them twice. */
export function storeShown(tx: SqlTransaction, table: StoredTable, condition: Fragment): void {
  forChanging(tx, table).query(sql`
    insert into ${relationsOf(tx.db, table).storedRecords} (run, line, bsk, record)
    select run, line, bsk, record from ${shownRecords(tx.db, table)} s where ${condition}`);
}

/** Makes the runs that meet the condition show nothing from history any more. */
export function dropTemplates(tx: SqlTransaction, table: StoredTable, condition: Fragment): void {
  tx.query(sql`
    update ${relationsOf(tx.db, table).control} set template = null, excluded_keys = null
    where staged and template is not null and ${condition}`);
}

/** Stores all shown records, before a change after which their versions may no longer have the delivered text. */
export function storeAllShown(tx: SqlTransaction, table: StoredTable): void {
  storeShown(tx, table, sql`true`);
  dropTemplates(tx, table, sql`true`);
}
