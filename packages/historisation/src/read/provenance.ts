import { type Database, RedError, type Table } from '@red/core';
import { checkInput, timestampToIso } from '@red/core/internal';
import { getRun, type RunInfo } from '@red/registry';
import { z } from 'zod';
import type { ControlRecord } from '../model/records/records.js';
import type { StoredTable } from '../model/table/stored-table.js';
import { withTable } from './with-table.js';

/** The run, file and line that a version came from. */
export interface Provenance extends Pick<ControlRecord, 'mode' | 'domain' | 'counts'> {
  /** The run as the registry has it, with its group, file, checksum and labels. */
  readonly run: RunInfo;
  readonly businessDate: string;
  readonly knownAt: string;
  readonly fileName: string | undefined;
  readonly line: number | undefined;
  readonly author: string | undefined;
  readonly reason: string | undefined;
  /** Why the delivery would have been held without `force`. */
  readonly forced: string | undefined;
  /** The table's definition at the time of the run. */
  readonly definition: StoredTable;
}

/** Tells where the values of a version came from. With a run's id, it describes that run. */
export async function provenance(
  db: Database,
  table: Table,
  of: number | { readonly statedRun: number; readonly statedLine?: number | undefined },
): Promise<Provenance> {
  const { statedRun, statedLine: line } = checkInput(
    z.object({ statedRun: z.int32(), statedLine: z.int().optional() }),
    typeof of === 'number' ? { statedRun: of } : of,
    'The version or run',
  );
  const found = await withTable(db, table, {}, async ({ stores, storage, layout }) => {
    const [record] = await stores.control.list({ runs: [statedRun] });
    if (!record) return undefined;
    const { mode, domain, counts, fileName, author, reason, forced } = record;
    const definition = (await storage.catalog.definition(
      table.name,
      record.definitionVersion,
    )) as StoredTable;
    const times = { businessDate: layout.time.show(record.date), knownAt: timestampToIso(record.stamp) };
    return { mode, domain, counts, ...times, fileName, line, author, reason, forced, definition };
  });
  if (!found) throw new RedError('RUN_NOT_FOUND', `Table "${table.name}" has no committed run ${statedRun}.`);
  return { run: (await getRun(db, statedRun)) as RunInfo, ...found };
}
