import type { RecordPlace } from '../records/privacy-records.js';
import type { KeyHistory } from '../timeline/key-history.js';

/** A key's stored rows, each with the run and the line number of the record that brought it. */
export function rowsWithPlaces(history: KeyHistory): (RecordPlace & { row: string })[] {
  return [
    ...history.versions.map(({ row, statedRun, statedLine }) => ({
      row,
      run: statedRun,
      line: statedLine ?? 0,
    })),
    ...history.storedStatements.flatMap(({ row, openedRun, line }) =>
      row === undefined ? [] : { row, run: openedRun, line: line ?? 0 },
    ),
  ];
}

/** A record's place as text, for sets and maps. */
export function placeOf({ run, line }: RecordPlace): string {
  return `${run} ${line}`;
}
