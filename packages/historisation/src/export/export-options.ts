import { extname } from 'node:path';
import type { RowOf, Table } from '@red/core';
import { callbackOption, checkInput, invalidOptions, signalOption } from '@red/core/internal';
import { z } from 'zod';
import type { Reader } from '../model/access/reader.js';
import { momentOption } from '../model/option-schemas.js';
import { type ReadOptions, readOptionsSchema } from '../read/read-options.js';

/** The formats that `exportTable` writes. */
export type ExportFormat = 'parquet' | 'jsonl' | 'csv';

/** What `onProgress` of an export is given. */
export interface ExportProgress {
  /** `writing` follows only for Parquet with numerics or geometries, whose types depend on all their values. */
  readonly phase: 'reading' | 'writing';
  /** The rows of this phase so far. */
  readonly rows: number;
  /** Known in the phase `writing`. */
  readonly totalRows: number | undefined;
}

/** The options of `exportTable`. Without `history` or `since`, it writes the rows of one date. */
export interface TableExportOptions<T extends Table = Table>
  extends Pick<
    ReadOptions<T, boolean, keyof RowOf<T> & string>,
    'on' | 'knownAt' | 'domain' | 'columns' | 'where'
  > {
  /** Writes every version with its validity. `'ever'` adds the versions that are no longer believed. */
  readonly history?: boolean | 'ever' | undefined;
  /** Writes the changes after this `token` of an earlier export, or after this technical time. */
  readonly since?: string | Date | undefined;
  /** Writes the changes although a purge, an erasure, a dropped column or a retype has rewritten the past after `since`. */
  readonly force?: boolean | undefined;
  /** As in `read`. Unset, the rows are in no order, which is faster. */
  readonly orderBy?: ReadOptions<T>['orderBy'];
  /** Writes only the rows and values that this reader sees. */
  readonly reader?: Reader;
  /** Unset, the ending of the file's name decides. */
  readonly format?: ExportFormat | undefined;
  /** In CSV, a value that a spreadsheet would take for a formula gets a leading apostrophe, unless this is set. */
  readonly exact?: boolean | undefined;
  /** Cancels the export. No file is written then. */
  readonly signal?: AbortSignal | undefined;
  /** Called after each few thousand rows. */
  readonly onProgress?: ((progress: ExportProgress) => void) | undefined;
}

export type CheckedExportOptions = TableExportOptions & { readonly format: ExportFormat };

const schema = readOptionsSchema
  .pick({ on: true, knownAt: true, domain: true, columns: true, where: true, orderBy: true })
  .extend({
    history: z.union([z.boolean(), z.literal('ever')]).optional(),
    since: momentOption.optional(),
    force: z.boolean().optional(),
    reader: z.unknown().optional(),
    format: z.enum(['parquet', 'jsonl', 'csv']).optional(),
    exact: z.boolean().optional(),
    signal: signalOption,
    onProgress: callbackOption,
  });

const endings: Readonly<Record<string, ExportFormat>> = {
  '.parquet': 'parquet',
  '.jsonl': 'jsonl',
  '.ndjson': 'jsonl',
  '.csv': 'csv',
};

export function checkExportOptions(path: string, given: unknown, isMart: boolean): CheckedExportOptions {
  checkInput(z.string().min(1), path, 'The path of the export');
  const options = checkInput(schema, given, 'The options of the export') as TableExportOptions;
  const { on, knownAt, domain, history, since, where, orderBy } = options;
  const isAnySet = (...values: unknown[]): boolean =>
    values.some((value) => value !== undefined && value !== false);
  if (isMart && isAnySet(on, knownAt, domain, history, since))
    throw invalidOptions('A mart has only its present rows. It has no dates, domains, history or changes');
  if ([on, history, since].filter((value) => isAnySet(value)).length > 1)
    throw invalidOptions('Export one of these: the rows of a date, the history, or the changes');
  if (history === 'ever' && isAnySet(knownAt))
    throw invalidOptions('The versions that were ever believed are not those of one technical time');
  if (isAnySet(since) && isAnySet(where, orderBy))
    throw invalidOptions('Changes come in the order of their runs, and cannot be filtered or sorted');
  const format = options.format ?? endings[extname(path).toLowerCase()];
  if (!format) throw invalidOptions('The name of the file must end in .parquet, .jsonl, .ndjson or .csv');
  return { ...options, format };
}
