import type { RecordPlace } from '../storage/lifecycle-stores.js';
import type { KeyHistory } from '../timeline/key-history.js';

/** A key's stored rows, each with the place of the record that brought it. */
export function placedRows({ versions, evidence }: KeyHistory): (RecordPlace & { row: string })[] {
  return [
    ...versions.map(({ row, statedRun, statedLine }) => ({ row, run: statedRun, line: statedLine ?? 0 })),
    ...evidence.flatMap(({ row, openedRun, line }) =>
      row === undefined ? [] : { row, run: openedRun, line: line ?? 0 },
    ),
  ];
}
