import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { isoInstant } from '@red/core/internal';
import { bySubject } from '../../model/privacy/ledger-entries.js';
import type { ErasedKey, Erasure, OwnershipPeriods } from '../../model/records/privacy-records.js';
import { isAmong } from '../../views/sql/relations.js';
import type { LedgerStore } from '../ports/privacy-stores.js';
import { setPolicy } from './postgres-retention.js';

export function postgresLedger(tx: SqlTransaction): LedgerStore {
  const [erasures, erased] = [tx.db.name('adm', 'erasure'), tx.db.name('adm', 'erased_key')];
  const erasureJson = sql`
    json_build_object('id', e.id, 'table', e.table_name, 'at', ${isoInstant(sql`e.erased_at`)}, 'rules', e.rules)`;
  const rules = tx.db.name('adm', 'erasure_rule');

  async function selectEntries(condition: Fragment): Promise<ErasedKey[]> {
    const rows = await tx.query(sql`
      select table_name, (select ${erasureJson} from ${erasures} e where e.id = k.erasure) as erasure,
             json_agg(json_build_array(bsk, subject_bsk, pseudonym, tenure)) as keys
      from ${erased} k where ${condition}
      group by table_name, k.erasure`);
    const entries = rows.flatMap((row) => {
      const [table, erasure] = [row.table_name as string, JSON.parse(row.erasure as string) as Erasure];
      const found: [number, number, string | null, OwnershipPeriods | null][] = JSON.parse(
        row.keys as string,
      );
      return found.map(([bsk, subjectBsk, pseudonym, periods]) => ({
        table,
        bsk,
        erasure,
        subjectBsk,
        pseudonym: pseudonym ?? undefined,
        periods: periods ?? undefined,
      }));
    });
    return entries.sort(bySubject);
  }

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

    add(entries) {
      if (entries.length === 0) return;
      const rows = entries.map((entry) => ({
        ...entry,
        erasure: entry.erasure.id,
        root: entry.erasure.table,
      }));
      tx.query(sql`
        insert into ${erased}
        select distinct on ("table", bsk, root, "subjectBsk") * from json_to_recordset(${JSON.stringify(rows)})
          as given ("table" text, bsk bigint, erasure uuid, root text, "subjectBsk" bigint, pseudonym text, periods json)
        on conflict (table_name, bsk, subject_table, subject_bsk)
        do update set (erasure, pseudonym, tenure) = (excluded.erasure, excluded.pseudonym, excluded.tenure)`);
      for (const table of new Set(entries.map((entry) => entry.table)))
        setPolicy(tx, table, sql`has_erased`, 't');
    },

    find: async (table, keys) =>
      keys.length > 0 ? selectEntries(sql`table_name = ${table} and ${isAmong(keys)}`) : [],

    async subjectsOf({ id, table }) {
      const rows = await tx.query(
        sql`select bsk from ${erased} where table_name = ${table} and erasure = ${id} order by bsk`,
      );
      return rows.map(({ bsk }) => Number(bsk));
    },

    dependantsOf: (table, subjects) =>
      selectEntries(
        sql`subject_bsk = any(${subjects}::bigint[]) and subject_table = ${table} and table_name <> ${table}`,
      ),

    lift(table, subjects) {
      tx.query(
        sql`delete from ${erased} where subject_bsk = any(${subjects}::bigint[]) and subject_table = ${table}`,
      );
    },

    async rules() {
      const rows = await tx.query(sql`select table_name, rule from ${rules}`);
      return new Map(rows.map((row) => [row.table_name as string, JSON.parse(row.rule as string)]));
    },

    setRule(table, rule) {
      tx.query(sql`
        insert into ${rules} values (${table}, ${JSON.stringify(rule)})
        on conflict (table_name) do update set rule = excluded.rule`);
    },
  };
}
