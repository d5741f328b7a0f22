import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { rangesOf } from '../../model/timeline/touched-keys.js';
import { queryRecords } from '../../views/sql/query-records.js';
import { multirange } from '../../views/sql/relations.js';
import type { RetentionStore } from '../ports/privacy-stores.js';

const ruleColumns = sql`
  scope, name, live_days as "liveDays", history_days as "historyDays", hold_until as "holdUntil"`;

/** Sets one column of a table's row in `adm.table_policy`. */
export function setPolicy(tx: SqlTransaction, table: string, column: Fragment, value: string | null): void {
  tx.query(sql`
    insert into ${tx.db.name('adm', 'table_policy')} (table_name, ${column}) values (${table}, ${value})
    on conflict (table_name) do update set ${column} = excluded.${column}`);
}

export function postgresRetention(tx: SqlTransaction): RetentionStore {
  const rules = tx.db.name('adm', 'retention_rule');
  return {
    rules: () => queryRecords(tx, sql`select ${ruleColumns} from ${rules}`),

    set({ scope, name, liveDays = null, historyDays = null, holdUntil = null }) {
      tx.query(sql`
        insert into ${rules} values (${scope}, ${name}, ${liveDays}, ${historyDays}, ${holdUntil})
        on conflict (scope, name) do update
        set (live_days, history_days, hold_until) = (excluded.live_days, excluded.history_days, excluded.hold_until)`);
    },

    setHorizon: (table, horizon) =>
      setPolicy(tx, table, sql`horizon`, horizon ? JSON.stringify(horizon) : null),
    setHeld: (table, keys) => setPolicy(tx, table, sql`held_keys`, multirange(rangesOf(keys))),
  };
}
