import { trackedTables } from '@red/audit';
import { type Database, migrate, transact } from '@red/core';
import { isPersonal, keyDomainOf, storageOf, storedLinks } from '@red/historisation/internal';
import { listDatasets } from '@red/registry';
import { martInventory } from '@red/security-views';
import { gdprFormat } from '../format/gdpr-format.js';
import { retentionOf } from '../retention/retention-rules.js';

/** One personal column in the result of `inventory`. */
export interface InventoryEntry {
  readonly table: string;
  readonly column: string;
  readonly kind: 'historised' | 'tracked' | 'mart';
  /** The objects that hold its values, with `tsa.t` for all of staging. Other views only show them, and are not listed. */
  readonly storedIn: readonly string[];
  /** The tables of subjects to which its rows refer. */
  readonly refersTo: readonly string[];
  /** Unset days mean that it is kept. A mart's values last until its next refresh. */
  readonly liveDays?: number | undefined;
  readonly historyDays?: number | undefined;
  readonly stagingDays?: number | undefined;
  readonly holdUntil?: string | undefined;
}

/** Every personal column, with where it is stored and for how long. */
export async function inventory(db: Database): Promise<InventoryEntry[]> {
  await migrate(db, gdprFormat);
  const datasets = await listDatasets(db);
  const tracked = db.kind === 'memory' ? [] : await trackedTables(db);
  const at = (layer: 'psa' | 'tsa' | 'apb', name: string): string =>
    `${db.kind === 'memory' ? layer : db.schema(layer)}.${name}`;

  return transact(db, async (tx) => {
    const { catalog, retention } = storageOf(tx);
    const rules = await retention.rules();
    const definitions = await catalog.definitions();
    const entries: InventoryEntry[] = [];

    for (const { name: table, columns, key, references, stagingDays, events } of definitions) {
      const { liveDays, ...kept } = retentionOf(table, rules, datasets);
      const days = { ...kept, ...(events && { liveDays }), stagingDays };
      const refersTo = [...new Set(references.map((reference) => reference.table))];
      for (const { name: column } of columns.filter(isPersonal)) {
        const parents = references.flatMap((each) => (each.columns.includes(column) ? each.table : []));
        const suffixes = ['', '_st', '_err', ...(parents.length > 0 ? ['_ht'] : [])];
        const keyMaps = key.includes(column) ? [table, ...parents] : parents;
        const storedIn = [
          ...suffixes.map((suffix) => at('psa', table + suffix)),
          at('tsa', table),
          ...keyMaps.map((name) => `key domain ${keyDomainOf(name)}`),
        ];
        entries.push({ table, column, kind: 'historised', storedIn, refersTo, ...days });
      }
    }
    const links = await storedLinks(tx);
    for (const table of new Set(links.map((link) => link.table))) {
      const own = links.filter((link) => link.table === table);
      const refersTo = [...new Set(own.flatMap(({ subject, isSubject }) => (isSubject ? [] : subject)))];
      const history = tracked.find((each) => each.table === table)?.historyTable;
      const storedIn = history ? [table, history] : [table];
      const days = retentionOf(table, rules, datasets);
      const erased = own.flatMap(({ personal, undeclared, rule }) =>
        rule.action === 'detach' ? personal : [...personal, ...undeclared],
      );
      for (const column of new Set(erased))
        entries.push({ table, column, kind: 'tracked', storedIn, refersTo, ...days });
    }
    for (const { name: table, materialised, personal, subject } of await martInventory(tx)) {
      const refersTo = subject ? [subject.table] : [];
      for (const column of materialised ? personal : [])
        entries.push({ table, column, kind: 'mart', storedIn: [at('apb', table)], refersTo });
    }
    return entries;
  });
}
