import { type DatedRow, rowOf, sequenceOf } from '../records/row-bytes.js';
import type { IncomingStatement } from './key-history.js';

export function datedStatement(dated: DatedRow, openEnd: string): IncomingStatement {
  const { date } = dated;
  return {
    kind: dated.deletes ? 'absent' : 'row',
    from: date,
    to: openEnd,
    date,
    sequence: sequenceOf(dated),
    row: dated.deletes ? undefined : rowOf(dated),
    line: dated.line,
    columns: undefined,
  };
}
