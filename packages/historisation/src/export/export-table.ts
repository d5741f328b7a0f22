import { setImmediate } from 'node:timers/promises';
import { type Database, RedError, type Table } from '@red/core';
import { throwIfCancelled } from '@red/core/internal';
import { readerIn } from '../model/access/reader.js';
import { isNamedMart, type NamedMart } from '../read/open-list.js';
import {
  type CheckedExportOptions,
  checkExportOptions,
  type ExportProgress,
  type TableExportOptions,
} from './export-options.js';
import type { FileColumn, RowWriter } from './row-writer.js';
import { selectLines } from './select-lines.js';
import { csvWriter, jsonLinesWriter } from './text-writers.js';
import { type Append, writeWholeFile } from './whole-file.js';

/** What `exportTable` has written. */
export interface TableExport {
  /** The number of rows, versions or changes in the file. */
  readonly rows: number;
  /** The size of the file. */
  readonly bytes: number;
  /** The technical time that the file shows. A mart has none, and neither has `history: 'ever'`. */
  readonly knownAt: string | undefined;
  /** Pass it as `since` to get the changes after this export. It is set if `knownAt` is. */
  readonly token: string | undefined;
  /** How many values of a CSV file got a leading apostrophe. With 0, the file is exact. */
  readonly guarded: number;
  /** The columns of a Parquet file that are written as text, because no type of Parquet holds all their values. */
  readonly asText: readonly string[];
}

/**
 * Writes a table's rows of one date, its history or its changes to a Parquet, JSON Lines or CSV file. It also takes a
 * mart. The file appears only once it is whole, and only its owner can read it.
 *
 * @example const { rows, token } = await exportTable(db, customer, 'customer.parquet', { history: true });
 */
export async function exportTable<T extends Table>(
  db: Database,
  table: T | NamedMart,
  path: string,
  options: TableExportOptions<T> = {},
): Promise<TableExport> {
  const checked = checkExportOptions(path, options, isNamedMart(table));
  const reader = readerIn(options);
  const { signal } = checked;
  const openWriter = await writerOf(checked);

  function report(progress: ExportProgress): void {
    try {
      options.onProgress?.(progress);
    } catch (cause) {
      const message = 'onProgress threw; see the cause of this error. No file was written.';
      throw new RedError('CANCELLED', message, { cause });
    }
    throwIfCancelled(signal);
  }

  return writeWholeFile(path, signal, async (append) => {
    let writer: RowWriter | undefined;
    let [rows, written] = [0, 0];
    try {
      const period = await selectLines(db, table, checked, reader, (columns) => {
        writer = openWriter(append, columns);
        return (lines) => {
          writer?.add(lines);
          rows += lines.length;
          report({ phase: 'reading', rows, totalRows: undefined });
        };
      });
      const { guarded = 0, asText = [] } = await (writer as RowWriter).finish(async (count) => {
        written += count;
        // Lets a signal and the application's other work through.
        await setImmediate();
        report({ phase: 'writing', rows: written, totalRows: rows });
      });
      const shown = checked.history === 'ever' ? undefined : period;
      return { rows, knownAt: shown?.until, token: shown?.token, guarded, asText };
    } finally {
      writer?.close?.();
    }
  });
}

async function writerOf(
  options: CheckedExportOptions,
): Promise<(append: Append, columns: readonly FileColumn[]) => RowWriter> {
  const { format } = options;
  if (format === 'csv') return (append, columns) => csvWriter(append, columns, options);
  // Only programs that write Parquet load its library.
  return format === 'jsonl' ? jsonLinesWriter : (await import('./parquet-writer.js')).parquetWriter;
}
