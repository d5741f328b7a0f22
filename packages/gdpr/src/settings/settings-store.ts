import { type MemoryTransaction, type SqlTransaction, sql, type Transaction } from '@red/core';
import type { ErasureRule } from '@red/historisation/lifecycle';

/** A tracked table whose rows belong to the subjects of a historised one. */
export interface StoredLink {
  /** Qualified, and quoted where SQL needs it. */
  readonly table: string;
  readonly subject: string;
  readonly columns: readonly string[];
  readonly personal: readonly string[];
  readonly rule: ErasureRule;
}

export interface SettingsStore {
  rules(): Promise<Map<string, Partial<ErasureRule>>>;
  setRule(table: string, rule: Partial<ErasureRule>): void;
  /** Of tables that still exist, by name. */
  links(): Promise<StoredLink[]>;
  restricted(): Promise<Map<string, number[]>>;
  setRestricted(table: string, keys: readonly number[], restricted: boolean): void;
}

export function settingsOf(tx: Transaction): SettingsStore {
  return tx.kind === 'memory' ? memorySettings(tx) : postgresSettings(tx);
}

function memorySettings(tx: MemoryTransaction): SettingsStore {
  const state = tx.db.slot('gdpr', () => ({
    rules: new Map<string, Partial<ErasureRule>>(),
    restricted: new Map<string, number[]>(),
  }));
  function change(next: Partial<typeof state>): void {
    const before = { ...state };
    Object.assign(state, next);
    tx.onRollback(() => Object.assign(state, before));
  }
  return {
    rules: async () => new Map(state.rules),
    setRule: (table, rule) => change({ rules: new Map(state.rules).set(table, rule) }),
    links: async () => [],
    restricted: async () => state.restricted,
    setRestricted(table, keys, restricted) {
      const next = new Set(state.restricted.get(table));
      for (const bsk of keys) next[restricted ? 'add' : 'delete'](bsk);
      change({ restricted: new Map(state.restricted).set(table, [...next]) });
    },
  };
}

function postgresSettings(tx: SqlTransaction): SettingsStore {
  const [rules, restrictions] = [tx.db.name('adm', 'erasure_rule'), tx.db.name('adm', 'restricted_subject')];
  const byTable = async <Value>(query: Parameters<SqlTransaction['query']>[0]): Promise<Map<string, Value>> =>
    new Map((await tx.query(query)).map((row) => [row.table_name as string, JSON.parse(row.json as string)]));
  return {
    rules: () => byTable(sql`select table_name, rule as json from ${rules}`),
    setRule(table, rule) {
      tx.query(sql`
        insert into ${rules} values (${table}, ${JSON.stringify(rule)})
        on conflict (table_name) do update set rule = excluded.rule`);
    },
    async links() {
      const rows = await tx.query(sql`
        select relation, subject, link from ${tx.db.name('adm', 'subject_link')}
        where exists (select from pg_class where oid = relation)
        order by relation::text collate "C"`);
      return rows.map(({ relation, subject, link }) => ({
        ...JSON.parse(link as string),
        table: relation,
        subject,
      }));
    },
    restricted: () =>
      byTable(sql`select table_name, json_agg(bsk) as json from ${restrictions} group by table_name`),
    setRestricted(table, keys, restricted) {
      tx.query(
        restricted
          ? sql`insert into ${restrictions} select ${table}, unnest(${keys}::bigint[]) on conflict do nothing`
          : sql`delete from ${restrictions} where table_name = ${table} and bsk = any(${keys}::bigint[])`,
      );
    },
  };
}
