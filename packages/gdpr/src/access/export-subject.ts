import { openTracked, ownedStates } from '@red/audit/internal';
import { type Database, migrate, type Table, type Transaction, transact } from '@red/core';
import { checkInput, decodeFields, signalOption } from '@red/core/internal';
import { allTime, checkTable, keyDomainOf, linkName, linksTo, matchKeys } from '@red/historisation/internal';
import { isErasedName, keyNames } from '@red/surrogate-keys/internal';
import { z } from 'zod';
import { gdprFormat } from '../settings/gdpr-format.js';
import { encodeSubjects, knownSubjects, type SubjectKey, storedReach } from '../subjects.js';
import { exportAsCsv } from './export-as-csv.js';
import { exportTable, type Row, type TableExport } from './export-table.js';
import { findSubjectTables, type SubjectTable } from './find-subject-tables.js';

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
  const found = await transact(db, (tx) => collect(tx, table, key), { signal, restartable: true });
  return format === 'csv' ? exportAsCsv(found) : found;
}

async function collect(tx: Transaction, table: Table, key: object): Promise<SubjectExport> {
  const tables = await storedReach(tx, table.name);
  const [root] = tables;
  const given = encodeSubjects(table, root, [key]);
  const subjects = await knownSubjects(tx, root, given);
  const found = await findSubjectTables(tx, tables, subjects);

  const names = new Map<string, string[]>();
  for (const [name, { keys }] of found) {
    const all = [...(await keyNames(tx, keyDomainOf(name)).of(keys)).values()].flat();
    names.set(name, [
      ...new Set([...(name === root.name ? given : []), ...all.filter((each) => !isErasedName(each))]),
    ]);
  }
  const exported = new Map<string, TableExport>();
  for (const [name, part] of found) exported.set(name, await exportTable(part, root.name, names));

  const own = (names.get(root.name) ?? []).map(decodeFields);
  const tracked = new Map<string, SubjectExport['tracked'][string]>();
  for (const link of await linksTo(tx, tables)) {
    const { table, subject, columns, rule } = link;
    const part = found.get(subject);
    if (tx.kind === 'memory' || rule.action === 'detach' || !part) continue;
    const keys = subject === root.name ? own : await alwaysTheirs(part);
    const states = await ownedStates(tx, await openTracked(tx, table, columns), { columns, keys });
    tracked.set(tracked.has(table) ? linkName(link, root.name) : table, states);
  }
  return {
    table: root.name,
    keys: own.map((parts) => Object.fromEntries(root.key.map((name, index) => [name, parts[index]]))),
    tables: Object.fromEntries(exported),
    tracked: Object.fromEntries(tracked),
  };
}

/** A tracked row has no business time, so under a key that has changed hands it may be another person's. */
async function alwaysTheirs({ matcher, keys }: SubjectTable): Promise<(string | null)[][]> {
  return (await matchKeys(matcher, keys))
    .filter((key) => key.entriesAt(allTime).length > 0)
    .flatMap(({ names }) => names.filter((name) => !isErasedName(name)).map(decodeFields));
}
