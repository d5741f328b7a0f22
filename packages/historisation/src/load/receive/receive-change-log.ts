import { type Database, transact } from '@red/core';
import type { ChangeLogLoad } from '@red/core/internal';
import { storageOf } from '../../store/storage-of.js';
import { type LoadPlan, planLoad } from '../plan/load-plan.js';

const runsWithMemos = 100;

/** What a change log has told its load. It is complete once the source has been read. */
export interface ChangeLogNotes {
  memo?: string | undefined;
  readonly truncations: Set<string>;
}

/** Prepares what a text source that is a change log gets when it is opened. */
export async function openChangeLog(
  db: Database,
  { table, domain, transform, unknownColumns }: LoadPlan,
  signal: AbortSignal | undefined,
): Promise<{ readonly load: ChangeLogLoad; readonly notes: ChangeLogNotes }> {
  const runs = await transact(
    db,
    async (tx) => {
      const storage = storageOf(tx);
      const stored = await storage.catalog.definition(table.name);
      const query = { domain, modes: ['delta'], notReversed: true, last: runsWithMemos } as const;
      return stored ? storage.table(stored).control.list(query) : [];
    },
    { signal },
  );
  const notes: ChangeLogNotes = { truncations: new Set() };
  const load: ChangeLogLoad = {
    table,
    isTransformed: transform !== undefined,
    addsColumns: unknownColumns === 'add',
    memos: runs.flatMap(({ reading }) => reading?.memo ?? []),
    keepMemo(memo) {
      notes.memo = memo;
    },
    truncate: (time) => void notes.truncations.add(time),
  };
  return { load, notes };
}

/** A truncation is an empty full delivery. It is a part of its file, so it is skipped when the file comes again. */
export function planTruncation(plan: LoadPlan, businessDate: string): LoadPlan {
  const { table, source, domain, unknownColumns, labels } = plan;
  const empty = Object.assign([], { fileName: source.fileName, filePart: `truncation at ${businessDate}` });
  const options = { businessDate, domain, unknownColumns, ifLoaded: 'skip' } as const;
  return { ...planLoad(table, empty as readonly object[], options), labels, neverHeld: true };
}
