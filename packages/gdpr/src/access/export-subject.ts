import { openTracked, ownedStates } from '@red/audit/lifecycle';
import {
  checkInput,
  type Database,
  decodeFields,
  migrate,
  type Table,
  type Transaction,
  transact,
} from '@red/core';
import type { StoredTable } from '@red/historisation';
import {
  checkTable,
  followSubjects,
  isOwned,
  keyDomainOf,
  parentageOf,
  RowLayout,
} from '@red/historisation/lifecycle';
import { isErasedName, keyNames } from '@red/surrogate-keys/erasure';
import { z } from 'zod';
import { gdprFormat } from '../settings/gdpr-format.js';
import { settingsOf } from '../settings/settings-store.js';
import { encodeSubjects, knownSubjects, type SubjectKey, signalOption, storedReach } from '../subjects.js';
import { exportAsCsv } from './export-as-csv.js';
import { exportTable, type Row, type TableExport } from './export-table.js';

/** Plain JSON. */
export interface SubjectExport {
  readonly table: string;
  /** The subject's key, its aliases and the keys fused with it. */
  readonly keys: Row[];
  readonly tables: Record<string, TableExport>;
  readonly tracked: Record<string, Awaited<ReturnType<typeof ownedStates>>>;
}

export interface ExportOptions {
  readonly format?: 'json' | 'csv' | undefined;
  readonly signal?: AbortSignal | undefined;
}

/**
 * All that is held on a person, with its history: as an object, or as CSV text.
 *
 * @example JSON.stringify(await exportSubject(db, customer, { id: 'C7' }));
 */
export function exportSubject<T extends Table>(
  db: Database,
  table: T,
  key: SubjectKey<T>,
  options: ExportOptions & { format: 'csv' },
): Promise<string>;
export function exportSubject<T extends Table>(
  db: Database,
  table: T,
  key: SubjectKey<T>,
  options?: ExportOptions & { format?: 'json' },
): Promise<SubjectExport>;
export async function exportSubject(
  db: Database,
  table: Table,
  key: object,
  options: ExportOptions = {},
): Promise<SubjectExport | string> {
  checkTable(table);
  const schema = z.strictObject({ format: z.enum(['json', 'csv']).optional(), signal: signalOption });
  const { format, signal } = checkInput(schema, options, 'The options of the export');
  await migrate(db, gdprFormat);
  const found = await transact(db, (tx) => collect(tx, table, key), { signal });
  return format === 'csv' ? exportAsCsv(found) : found;
}

/** Notes which of these keys are wholly the subject's, and gives those that are new. */
async function addOwned(
  tx: Transaction,
  table: StoredTable,
  keys: readonly number[],
  owned: ReadonlyMap<string, Set<number>>,
): Promise<number[]> {
  const known = owned.get(table.name) as Set<number>;
  const references = table.references.filter((reference) => owned.has(reference.table));
  const parents = new Map(references.map((reference) => [reference.name, owned.get(reference.table)]));
  const open = keys.filter((bsk) => !known.has(bsk));
  const parentage = await parentageOf(tx, new RowLayout(table), references, open);
  const fresh = open.filter((bsk) =>
    isOwned(parentage.get(bsk) ?? [], (link) => parents.get(link.reference)?.has(link.parentBsk) ?? false),
  );
  for (const bsk of fresh) known.add(bsk);
  return fresh;
}

async function collect(tx: Transaction, table: Table, key: object): Promise<SubjectExport> {
  const tables = await storedReach(tx, table.name);
  const [root] = tables;
  const given = encodeSubjects(table, root, [key]);
  const rules = await settingsOf(tx).rules();
  const follows = (name: string): boolean => name === root.name || rules.get(name)?.action !== 'detach';
  const subjects = await knownSubjects(tx, root, given);
  const owned = new Map(tables.map(({ name }) => [name, new Set(name === root.name ? subjects : [])]));
  const keys = await followSubjects(tx, tables, subjects, follows, (child, found) =>
    addOwned(tx, child, found, owned),
  );

  const names = new Map<string, string[]>();
  for (const name of keys.keys()) {
    const bsks = owned.get(name) ?? [];
    const all = [...(await keyNames(tx, keyDomainOf(name)).of([...bsks])).values()].flat();
    names.set(name, [
      ...new Set([...(name === root.name ? given : []), ...all.filter((each) => !isErasedName(each))]),
    ]);
  }
  const exported = new Map<string, TableExport>();
  for (const each of tables.filter(({ name }) => follows(name)))
    exported.set(
      each.name,
      await exportTable(tx, each, each === root, [...(keys.get(each.name) ?? [])], owned, names),
    );

  const own = (names.get(root.name) ?? []).map(decodeFields);
  const tracked = new Map<string, SubjectExport['tracked'][string]>();
  for (const { table, subject, columns, rule } of await settingsOf(tx).links()) {
    if (tx.kind === 'memory' || subject !== root.name || rule.action === 'detach') continue;
    tracked.set(table, await ownedStates(tx, await openTracked(tx, table, columns), { columns, keys: own }));
  }
  return {
    table: root.name,
    keys: own.map((parts) => Object.fromEntries(root.key.map((name, index) => [name, parts[index]]))),
    tables: Object.fromEntries(exported),
    tracked: Object.fromEntries(tracked),
  };
}
