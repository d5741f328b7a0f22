import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { isoInstant } from '@red/core/internal';
import { bySubject } from '../../model/privacy/ledger-entries.js';
import type { ErasedKey, OwnershipPeriods } from '../../model/records/privacy-records.js';
import { queryRecords } from '../../views/sql/query-records.js';
import { isAmong } from '../../views/sql/relations.js';
import type { LedgerStore } from '../ports/privacy-stores.js';
import { queryKeys } from './copy-lines.js';
import { setPolicy } from './postgres-retention.js';

/** The entries of one table and erasure. They come as one row, so that the erasure's rules are sent once. */
interface EntryGroup extends Pick<ErasedKey, 'table' | 'erasure'> {
  keys: [bsk: number, subjectBsk: number, pseudonym: string | null, periods: OwnershipPeriods | null][];
}

export function postgresLedger(tx: SqlTransaction): LedgerStore {
  const [erasures, erased] = [tx.db.name('adm', 'erasure'), tx.db.name('adm', 'erased_key')];
  const selectErasures = sql`
    select id, table_name as "table", ${isoInstant(sql`erased_at`)} as at, rules from ${erasures}`;
  const [rules, policy] = [tx.db.name('adm', 'erasure_rule'), tx.db.name('adm', 'table_policy')];
  const ownedBy = (table: string, subjects: readonly number[]): Fragment =>
    sql`subject_bsk = any(${subjects}::bigint[]) and subject_table = ${table}`;

  async function selectEntries(condition: Fragment): Promise<ErasedKey[]> {
    const query = sql`
      select table_name as "table", (select to_json(e) from (${selectErasures}) e where e.id = k.erasure) as erasure,
             json_agg(json_build_array(bsk, subject_bsk, pseudonym, tenure)) as keys
      from ${erased} k where ${condition}
      group by table_name, k.erasure`;
    const entries = (await queryRecords<EntryGroup>(tx, query)).flatMap(({ table, erasure, keys }) =>
      keys.map(([bsk, subjectBsk, pseudonym, periods]) => ({
        table,
        bsk,
        erasure,
        subjectBsk,
        pseudonym: pseudonym ?? undefined,
        periods: periods ?? undefined,
      })),
    );
    return entries.sort(bySubject);
  }

  return {
    save({ id, table, at, rules }) {
      tx.query(sql`
        insert into ${erasures} values (${id}, ${table}, ${at}, ${JSON.stringify(rules)})
        on conflict (id) do update set rules = excluded.rules`);
    },

    addRules(table, added) {
      tx.query(sql`
        update ${erasures} set rules = ${JSON.stringify(added)}::jsonb || rules
        where table_name = ${table} and not rules ?& ${Object.keys(added)}::text[]`);
    },

    async erasedTables() {
      const rows = await tx.query(sql`select table_name from ${policy} where has_erased`);
      return rows.map((row) => row.table_name as string);
    },

    markRewritten(table) {
      tx.query(sql`
        insert into ${policy} as known (table_name, rewritten_at) values (${table}, clock_timestamp())
        on conflict (table_name) do update
        set rewritten_at = greatest(excluded.rewritten_at, known.rewritten_at + interval '1 microsecond')`);
    },

    async rewrittenAt(table) {
      const [row] = await tx.query(sql`select rewritten_at from ${policy} where table_name = ${table}`);
      return row?.rewritten_at ?? undefined;
    },

    erasures: () => queryRecords(tx, sql`${selectErasures} order by erased_at, id`),

    add(entries) {
      if (entries.length === 0) return;
      const rows = entries.map(({ erasure, ...rest }) => ({
        ...rest,
        erasure: erasure.id,
        root: erasure.table,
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

    subjectsOf: ({ id, table }) =>
      queryKeys(tx, sql`select bsk from ${erased} where table_name = ${table} and erasure = ${id}`),

    dependantsOf: (table, subjects) =>
      selectEntries(sql`${ownedBy(table, subjects)} and table_name <> ${table}`),
    lift: (table, subjects) => tx.query(sql`delete from ${erased} where ${ownedBy(table, subjects)}`),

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
