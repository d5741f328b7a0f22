import { type Database, type Transaction, transact } from '@red/core';
import { CsvWriter, callbackOption, checkInput, decodeFields, signalOption } from '@red/core/internal';
import { readEverywhere, readSubjectTables } from '@red/historisation/internal';
import { z } from 'zod';
import { encodeSubjects, type SubjectKey } from '../subjects/subject-keys.js';
import { openSubjects, type SubjectTable } from '../subjects/subject-table.js';
import { exportAsCsv } from './export-as-csv.js';
import { type SubjectExport, showTable } from './subject-export.js';

/** The options of `exportSubject`. */
export interface ExportOptions {
  readonly format?: 'json' | 'csv' | undefined;
  /** In CSV, a value that a spreadsheet would take for a formula gets a leading apostrophe, unless this is set. */
  readonly exact?: boolean | undefined;
  /** Called with the number of values that got such an apostrophe, if any did. */
  readonly onGuarded?: ((count: number) => void) | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** Gives all that is stored about a person, with its history: as an object, or as CSV text. */
export function exportSubject<T extends SubjectTable>(
  db: Database,
  table: T,
  key: SubjectKey<T>,
  options: ExportOptions & { format: 'csv' },
): Promise<string>;
export function exportSubject<T extends SubjectTable>(
  db: Database,
  table: T,
  key: SubjectKey<T>,
  options?: ExportOptions & { format?: 'json' },
): Promise<SubjectExport>;
export async function exportSubject(
  db: Database,
  table: SubjectTable,
  key: object,
  options: ExportOptions = {},
): Promise<SubjectExport | string> {
  const schema = z.strictObject({
    format: z.enum(['json', 'csv']).optional(),
    exact: z.boolean().optional(),
    onGuarded: callbackOption,
    signal: signalOption,
  });
  const { format, exact, signal } = checkInput(schema, options, 'The options of the export');
  const name = await openSubjects(db, table);
  const found = await transact(db, (tx) => collect(tx, name, table, key), { signal, restartable: true });
  if (format !== 'csv') return found;
  const writer = new CsvWriter(exact);
  const text = exportAsCsv(found, writer);
  if (writer.guarded > 0) options.onGuarded?.(writer.guarded);
  return text;
}

async function collect(
  tx: Transaction,
  name: string,
  table: SubjectTable,
  key: object,
): Promise<SubjectExport> {
  const scope = await readSubjectTables(tx, name);
  const [root] = scope;
  const { keys, tables, tracked, keyDomains } = await readEverywhere(
    tx,
    scope,
    encodeSubjects(table, root, [key]),
  );
  const showKeys = (uids: ReadonlyMap<string, number>): SubjectExport['keyDomains'][string] =>
    [...uids].map(([encoded, uid]) => ({ key: decodeFields(encoded), uid }));
  return {
    table: root.name,
    keys: keys
      .map(decodeFields)
      .map((parts) => Object.fromEntries(root.key.map((part, index) => [part, parts[index]]))),
    tables: Object.fromEntries([...tables].map(([each, rows]) => [each, showTable(rows)])),
    tracked: Object.fromEntries(tracked),
    keyDomains: Object.fromEntries([...keyDomains].map(([domain, uids]) => [domain, showKeys(uids)])),
  };
}
