import { openTracked, ownedStates } from '@red/audit/internal';
import { type Database, migrate, type Table, type Transaction, transact } from '@red/core';
import { checkInput, decodeFields, signalOption } from '@red/core/internal';
import { checkTable, linkName, linksTo, readSubject, readSubjectTables } from '@red/historisation/internal';
import { z } from 'zod';
import { gdprFormat } from '../settings/gdpr-format.js';
import { encodeSubjects, type SubjectKey } from '../subjects/subject-keys.js';
import { exportAsCsv } from './export-as-csv.js';
import { type SubjectExport, showTable } from './subject-export.js';

/** The options of `exportSubject`. */
export interface ExportOptions {
  readonly format?: 'json' | 'csv' | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** Gives all that is stored about a person, with its history: as an object, or as CSV text. */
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
  const tables = await readSubjectTables(tx, table.name);
  const [root] = tables;
  const found = await readSubject(tx, tables, encodeSubjects(table, root, [key]));

  const tracked = new Map<string, SubjectExport['tracked'][string]>();
  for (const link of await linksTo(tx, tables)) {
    const { table, subject, columns, rule } = link;
    // A tracked row has no business time, so only keys count that no other person has ever owned.
    const keys = found.get(subject)?.keys.map(decodeFields);
    if (tx.kind === 'memory' || rule.action === 'detach' || !keys) continue;
    const states = await ownedStates(tx, await openTracked(tx, table, columns), { columns, keys });
    tracked.set(tracked.has(table) ? linkName(link, root.name) : table, states);
  }
  const own = (found.get(root.name)?.keys ?? []).map(decodeFields);
  return {
    table: root.name,
    keys: own.map((parts) => Object.fromEntries(root.key.map((name, index) => [name, parts[index]]))),
    tables: Object.fromEntries([...found].map(([name, rows]) => [name, showTable(rows)])),
    tracked: Object.fromEntries(tracked),
  };
}
