import { type Database, type IncrementalSource, type ObjectSource, RedError, transact } from '@red/core';
import { sourceFailure } from '../delivery/delivery.js';
import type { ControlRecord } from '../storage/records.js';
import { storageOf } from '../storage/storage-of.js';
import type { TableStores } from '../storage/stores.js';
import type { LoadPlan } from './load-plan.js';

/** One reading of an incremental source, from its last committed cursor. */
export interface Resumed {
  readonly objects: ObjectSource;
  /** The cursor to commit. Call it under the table's lock, once the objects are read. */
  advance(stores: TableStores): Promise<ControlRecord['cursor']>;
}

export async function resumeSource(
  db: Database,
  { table, domain, subject }: LoadPlan,
  source: IncrementalSource,
  signal: AbortSignal | undefined,
): Promise<Resumed> {
  const name = source.cursorName;
  const start = await transact(
    db,
    async (tx) => {
      const storage = storageOf(tx);
      const stored = await storage.catalog.definition(table.name);
      return stored && storage.table(stored).control.cursor(domain, name);
    },
    { signal },
  );
  let objects: ReturnType<IncrementalSource['since']>;
  try {
    objects = source.since(start?.value, signal);
  } catch (error) {
    throw sourceFailure('The source could not be opened', error);
  }

  return {
    objects,
    async advance({ control }) {
      if ((await control.cursor(domain, name))?.run === start?.run)
        return { name, value: objects.cursor() ?? start?.value };
      // This reading may be the older one, and would then overwrite newer values.
      throw new RedError(
        'CURSOR_MOVED',
        `${subject} was read while another run moved its cursor. History is unchanged. Run the load again.`,
      );
    },
  };
}
