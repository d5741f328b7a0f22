import { openTracked, ownedStates } from '@red/audit/lifecycle';
import {
  checkInput,
  compareText,
  type Database,
  decodeFields,
  migrate,
  type Table,
  type Transaction,
  timestampToIso,
  transact,
} from '@red/core';
import type { Reject, StoredTable } from '@red/historisation';
import {
  checkTable,
  followSubjects,
  keyDomainOf,
  mentionOf,
  parentKeyReader,
  RowLayout,
  RowShape,
  readHistories,
  showReject,
  storageOf,
  storedDomains,
} from '@red/historisation/lifecycle';
import { lookupEncodedKeys } from '@red/surrogate-keys';
import { isErasedName, keyNames } from '@red/surrogate-keys/erasure';
import { z } from 'zod';
import { gdprFormat } from '../settings/gdpr-format.js';
import { settingsOf } from '../settings/settings-store.js';
import { encodeSubjects, knownSubjects, type SubjectKey, signalOption, storedReach } from '../subjects.js';
import { exportAsCsv } from './export-as-csv.js';

type Row = Record<string, unknown>;

interface Dated {
  readonly row: Row;
  readonly domain: string;
  readonly from: string;
  readonly to: string;
  readonly knownFrom: string;
  readonly knownTo: string;
  readonly run: number;
}

interface TableExport {
  /** On both time axes. */
  readonly versions: Dated[];
  /** Delivered rows that are kept beside the versions, and that those may never have shown. */
  readonly statements: Dated[];
  readonly rejects: Reject[];
  readonly staged: { run: number; line: number; record: string }[];
}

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

async function collect(tx: Transaction, table: Table, key: object): Promise<SubjectExport> {
  const tables = await storedReach(tx, table.name);
  const [root] = tables;
  const given = encodeSubjects(table, root, [key]);
  const rules = await settingsOf(tx).rules();
  const follows = (name: string): boolean => name === root.name || rules.get(name)?.action !== 'detach';
  const keys = await followSubjects(tx, tables, await knownSubjects(tx, root, given), follows);

  const names = new Map<string, string[]>();
  for (const [name, bsks] of keys) {
    const all = [...(await keyNames(tx, keyDomainOf(name)).of([...bsks])).values()].flat();
    names.set(name, [
      ...new Set([...(name === root.name ? given : []), ...all.filter((each) => !isErasedName(each))]),
    ]);
  }
  const exported = new Map<string, TableExport>();
  for (const each of tables.filter(({ name }) => follows(name)))
    exported.set(each.name, await exportTable(tx, each, each === root, keys, names));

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

/** A key may have passed from one person to another, so each row is tested. The other's must not be given out. */
async function exportTable(
  tx: Transaction,
  table: StoredTable,
  isRoot: boolean,
  keys: ReadonlyMap<string, ReadonlySet<number>>,
  names: ReadonlyMap<string, readonly string[]>,
): Promise<TableExport> {
  const [layout, shape, stores] = [
    new RowLayout(table),
    new RowShape(table, table),
    storageOf(tx).table(table),
  ];
  const bsks = [...(keys.get(table.name) ?? [])];
  const stored = [];
  for (const domain of storedDomains(layout)) {
    for (const [bsk, { versions, evidence }] of await readHistories(layout, stores, domain, bsks)) {
      for (const item of versions) stored.push({ ...item, bsk, domain, part: 'versions' as const });
      for (const { row, ...item } of evidence)
        if (row) stored.push({ ...item, row, bsk, domain, part: 'statements' as const });
    }
  }

  const own = new Set(isRoot ? stored : []);
  const references = isRoot ? [] : table.references.filter((reference) => keys.has(reference.table));
  for (const reference of references) {
    const parentKeyOf = parentKeyReader(layout, reference);
    const parents = await lookupEncodedKeys(
      tx,
      keyDomainOf(reference.table),
      stored.map(({ row }) => parentKeyOf(row.split('\t')) ?? '\\N'),
    );
    for (const [index, item] of stored.entries())
      if (keys.get(reference.table)?.has(parents[index] ?? 0)) own.add(item);
  }
  const shared = new Set(stored.filter((item) => !own.has(item)).map(({ bsk }) => bsk));
  const whole = bsks.filter((bsk) => !shared.has(bsk));

  const dated = (part: 'versions' | 'statements'): Dated[] =>
    [...own]
      .filter((item) => item.part === part)
      .sort((a, b) => a.bsk - b.bsk || compareText(a.knownFrom, b.knownFrom) || compareText(a.from, b.from))
      .map((item) => ({
        row: shape.row(item.row),
        domain: item.domain,
        from: layout.time.show(item.from),
        to: layout.time.show(item.to),
        knownFrom: timestampToIso(item.knownFrom),
        knownTo: timestampToIso(item.knownTo),
        run: item.openedRun,
      }));

  const mentions = references.flatMap(({ table }) =>
    (names.get(table) ?? []).map((name) => mentionOf(table, name)),
  );
  const found = await stores.disposal.rejectsOf(whole, mentions);
  // What a ragged record seems to mention may be any of its fields, so that alone does not make it this person's.
  const isOwn = ({ bsk, code, mentions: held }: (typeof found)[number]): boolean =>
    code === 'FIELD_COUNT'
      ? whole.includes(bsk ?? 0)
      : isRoot || held.length === 0 || held.some((each) => mentions.includes(each));
  const staged = await stores.disposal.stagedOf(whole);
  const others = new Set(found.filter((reject) => !isOwn(reject)).map(({ run, line }) => `${run} ${line}`));
  return {
    versions: dated('versions'),
    statements: dated('statements'),
    rejects: found.filter(isOwn).map((reject) => showReject(reject, layout.time)),
    staged: staged
      .filter(({ run, line }) => !others.has(`${run} ${line}`))
      .map(({ run, line, record }) => ({ run, line, record })),
  };
}
