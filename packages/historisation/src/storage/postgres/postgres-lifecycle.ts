import { type Fragment, isoInstant, type SqlTransaction, sql } from '@red/core';
import { rangesOf } from '../../timeline/footprint.js';
import type { Erasure, LedgerStore, Lifecycle, RetentionStore } from '../lifecycle-stores.js';
import { isAmong, multirange } from './relations.js';

export function postgresLifecycle(tx: SqlTransaction): Lifecycle {
  return { ledger: postgresLedger(tx), retention: postgresRetention(tx) };
}

function setPolicy(tx: SqlTransaction, table: string, column: Fragment, value: string | null): void {
  tx.query(sql`
    insert into ${tx.db.name('adm', 'table_policy')} (table_name, ${column}) values (${table}, ${value})
    on conflict (table_name) do update set ${column} = excluded.${column}`);
}

function postgresLedger(tx: SqlTransaction): LedgerStore {
  const [erasures, erased] = [tx.db.name('adm', 'erasure'), tx.db.name('adm', 'erased_key')];
  const erasureJson = sql`
    json_build_object('id', e.id, 'table', e.table_name, 'at', ${isoInstant(sql`e.erased_at`)}, 'rules', e.rules)`;
  return {
    save({ id, table, at, rules }) {
      tx.query(sql`
        insert into ${erasures} values (${id}, ${table}, ${at}, ${JSON.stringify(rules)})
        on conflict (id) do update set rules = excluded.rules`);
    },

    async erasures() {
      const rows = await tx.query(
        sql`select ${erasureJson} as erasure from ${erasures} e order by erased_at, id`,
      );
      return rows.map(({ erasure }) => JSON.parse(erasure as string));
    },

    add(keys, present) {
      if (keys.length === 0) return;
      const rows = keys.map((key) => ({ ...key, erasure: key.erasure.id }));
      const update = sql`update set (erasure, subject_bsk, pseudonym) =
        (excluded.erasure, excluded.subject_bsk, excluded.pseudonym)`;
      tx.query(sql`
        insert into ${erased}
        select * from json_to_recordset(${JSON.stringify(rows)})
          as given ("table" text, bsk bigint, erasure uuid, "subjectBsk" bigint, pseudonym text)
        on conflict (table_name, bsk) do ${present === 'keep' ? sql`nothing` : update}`);
      for (const table of new Set(keys.map((key) => key.table))) setPolicy(tx, table, sql`has_erased`, 't');
    },

    async find(table, keys) {
      if (keys.length === 0) return [];
      const rows = await tx.query(sql`
        select (select ${erasureJson} from ${erasures} e where e.id = k.erasure) as erasure,
               json_agg(json_build_array(bsk, subject_bsk, pseudonym)) as keys
        from ${erased} k where table_name = ${table} and ${isAmong(keys)}
        group by k.erasure`);
      return rows.flatMap((row) => {
        const erasure: Erasure = JSON.parse(row.erasure as string);
        const found: [number, number, string | null][] = JSON.parse(row.keys as string);
        return found.map(([bsk, subjectBsk, name]) => ({
          table,
          bsk,
          erasure,
          subjectBsk,
          pseudonym: name ?? undefined,
        }));
      });
    },

    async subjectsOf({ id, table }) {
      const rows = await tx.query(
        sql`select bsk from ${erased} where table_name = ${table} and erasure = ${id} order by bsk`,
      );
      return rows.map(({ bsk }) => Number(bsk));
    },

    async dependantsOf(table, subjects) {
      const rows = await tx.query(sql`
        select table_name, bsk from ${erased}
        where subject_bsk = any(${subjects}::bigint[]) and table_name <> ${table}
          and erasure in (select id from ${erasures} where table_name = ${table})`);
      return rows.map((row) => ({ table: row.table_name as string, bsk: Number(row.bsk) }));
    },

    lift(table, subjects) {
      tx.query(sql`
        delete from ${erased}
        where subject_bsk = any(${subjects}::bigint[])
          and erasure in (select id from ${erasures} where table_name = ${table})`);
    },
  };
}

function postgresRetention(tx: SqlTransaction): RetentionStore {
  const rules = tx.db.name('adm', 'retention_rule');
  return {
    async rules() {
      const rows = await tx.query(sql`
        select json_strip_nulls(json_build_object(
          'scope', scope, 'name', name, 'liveDays', live_days, 'historyDays', history_days, 'holdUntil', hold_until
        )) as rule from ${rules}`);
      return rows.map(({ rule }) => JSON.parse(rule as string));
    },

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
