import type { Description } from '../model/align-columns.js';
import type { Batch } from './change-buffer.js';
import { descriptionAt, forEachEntry, kinds, oidAt, timeAt } from './entries.js';
import { hasOldTuple, lacksValue } from './row-message.js';

/** What a batch has for one table. */
export interface TableSurvey {
  /** The blocks with its entries, each with the business time of the transaction that is open where the block begins. */
  readonly blocks: { readonly index: number; readonly time: number }[];
  /** Its columns, each time that the server described them. */
  readonly descriptions: Description[];
  rows: number;
  truncates: number;
  /** An update may have changed its key. */
  mayChangeKeys: boolean;
  /** An update lacks a TOAST value. */
  lacksValues: boolean;
}

/** By the oid of each table that the batch has entries for. */
export function surveyBatch(batch: Batch): Map<number, TableSurvey> {
  const tables = new Map<number, TableSurvey>();
  let time = 0;
  for (let index = 0; index < batch.blockCount; index++) {
    const [block, place] = [batch.block(index), { index, time }];
    forEachEntry(block, (kind, start, end) => {
      if (kind === kinds.begin) {
        time = timeAt(block, start);
        return;
      }
      const oid = oidAt(block, start);
      let table = tables.get(oid);
      if (!table) {
        table = {
          blocks: [],
          descriptions: [],
          rows: 0,
          truncates: 0,
          mayChangeKeys: false,
          lacksValues: false,
        };
        tables.set(oid, table);
      }
      if (table.blocks.at(-1) !== place) table.blocks.push(place);
      if (kind === kinds.columns) table.descriptions.push(descriptionAt(block, start, end));
      else if (kind === kinds.truncate) table.truncates++;
      else table.rows++;
      if (kind !== kinds.update) return;
      table.mayChangeKeys ||= hasOldTuple(block, start);
      table.lacksValues ||= lacksValue(block, start, end);
    });
  }
  return tables;
}
