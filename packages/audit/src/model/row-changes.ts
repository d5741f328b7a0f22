import type { HistoryColumn } from './match-columns.js';
import { pastRow } from './past-row.js';
import type { Row } from './row-values.js';

/** Who changed a row, and when. */
interface Author {
  /** The transaction's last write to the table: the instant from which `readAt` shows the change. */
  readonly at: string;
  /** The database role, which the writer cannot fake. */
  readonly role: string;
  /** The user that the writer named, or else the role. A writer can name any user. */
  readonly user: string;
  readonly batch: number | undefined;
}

/** What one transaction did to one row of a tracked table. */
export interface RowChange extends Author {
  /** `track` and `untrack` mark where history resumed and paused. */
  readonly operation: 'insert' | 'update' | 'delete' | 'truncate' | 'track' | 'untrack';
  readonly before: Row | undefined;
  /** It lacks a column whose value an ALTER TABLE may have replaced before anything recorded it. */
  readonly after: Row | undefined;
}

/** One entry of the history table. `row` is the row before the change. */
export interface RowEntry extends Author {
  readonly transaction: string;
  readonly operation: RowChange['operation'];
  /** 1 where the change added the row, -1 where it removed it, and 0 for an update. */
  readonly gain: number;
  readonly step: bigint;
  readonly row: Row;
}

/** One change for each transaction, oldest first, found by walking back from the row as it is now. */
export function changesOf(
  entries: readonly RowEntry[],
  current: Row | undefined,
  columns: readonly HistoryColumn[],
): RowChange[] {
  const transactions = new Map(entries.map(({ transaction }): [string, RowEntry[]] => [transaction, []]));
  for (const entry of entries) transactions.get(entry.transaction)?.push(entry);

  const changes: RowChange[] = [];
  let after = current;
  let seenAt: bigint | undefined;
  for (const written of [...transactions.values()].reverse()) {
    const existed = written.reduce((rows, { gain }) => rows - gain, after ? 1 : 0) > 0;
    const before = existed ? written.find(({ gain }) => gain < 1)?.row : undefined;
    const gain = Number(Boolean(after)) - Number(Boolean(before));
    const { at, role, user, batch, step } = written.at(-1) as RowEntry;
    const operation = written.findLast((entry) => entry.gain === gain)?.operation ?? 'update';
    const afterThen = after && pastRow(after, columns, { nextStep: step }, seenAt);
    if (before || after) changes.push({ operation, at, role, user, batch, before, after: afterThen });
    after = before;
    seenAt = written[0]?.step;
  }
  return changes.reverse();
}
