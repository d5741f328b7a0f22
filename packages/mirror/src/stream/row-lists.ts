import { timeText } from '../model/position.js';
import type { Batch } from './change-buffer.js';
import { forEachEntry, kinds, oidAt, timeAt } from './entries.js';
import type { TableSurvey } from './survey-batch.js';

/** What neighbouring rows of a transaction share. */
export interface RowContext {
  readonly block: Buffer;
  readonly time: string;
  /** How often the batch has described the table before them. */
  readonly described: number;
}

/** Where the messages of some rows are. An object for each would keep the garbage collector busy. */
export interface RowList {
  /** The number of rows in earlier lists. */
  readonly offset: number;
  readonly contexts: RowContext[];
  readonly starts: number[];
}

/** One table's inserts, updates and deletes in a batch, from its last TRUNCATE on: a list for each block, or one for all. */
export function* rowLists(
  batch: Batch,
  oid: number,
  survey: TableSurvey,
  size: 'block' | 'all',
): Generator<RowList> {
  let list: RowList = { offset: 0, contexts: [], starts: [] };
  let [described, truncates] = [0, survey.truncates];
  for (const place of survey.blocks) {
    const block = batch.block(place.index);
    let { time } = place;
    let context: RowContext | undefined;
    forEachEntry(block, (kind, start) => {
      if (kind === kinds.begin) [time, context] = [timeAt(block, start), undefined];
      else if (oidAt(block, start) !== oid) return;
      else if (kind === kinds.columns) [described, context] = [described + 1, undefined];
      else if (kind === kinds.truncate) truncates--;
      else if (truncates === 0) {
        context ??= { block, time: timeText(time), described };
        list.contexts.push(context);
        list.starts.push(start);
      }
    });
    if (size === 'all' && place !== survey.blocks.at(-1)) continue;
    yield list;
    list = { offset: list.offset + list.starts.length, contexts: [], starts: [] };
  }
}
