import { openRowRules, type RowRules } from '../../checks/row-rules.js';
import type { ParsedRecord, Problem } from '../../delivery/parsed-record.js';
import { type RowCheck, rowReason } from '../../model/checks/check-failure.js';
import { rowOf } from '../../model/records/row-bytes.js';
import type { RowLayout } from '../../model/table/row-layout.js';
import type { RecordReader } from '../parse/record-reader.js';
import { DatedRecord, type ReadRecord, RowRecord } from '../parse/row-record.js';
import type { OpenLoad } from '../receive/open-load.js';
import { type MarkedRecords, marksOf } from './marked-records.js';

/** Rejects or flags the records that fail a rule, and those that an earlier attempt has marked. */
export class RecordChecker {
  /** The business dates that a delta of events has records for. */
  readonly eventDates: Set<string> = new Set();
  /** Set if some records are only a part of a row, so that the rules must also run on the rows that history makes of them. */
  readonly rulesForHistory: RowRules | undefined;
  private readonly rules: RowRules | undefined;
  private readonly marks: MarkedRecords;
  private readonly notesDates: boolean;

  constructor(
    { plan, delivery }: OpenLoad,
    layout: RowLayout,
    private readonly reader: RecordReader,
  ) {
    const { table } = layout;
    this.rules = openRowRules(table, plan.table);
    this.rulesForHistory = plan.partial || layout.columnsOfWholeRow(plan) ? this.rules : undefined;
    this.marks = marksOf(delivery);
    this.notesDates = Boolean(table.checks && table.events && plan.dateColumn);
  }

  check<Item extends ReadRecord>(records: readonly Item[]): readonly (Item | ParsedRecord)[] {
    const { rules, marks } = this;
    if (!rules && marks.isEmpty && !this.notesDates) return records;
    return records.map((record) => {
      if (!(record instanceof RowRecord)) {
        if (!record.incoming) return record;
        if (this.notesDates) this.eventDates.add(record.incoming.from);
      }
      const row = rules && wholeRowOf(record);
      const broken = rules && row !== undefined ? rules(row) : [];
      const failed = marks.isEmpty ? broken : [...broken, ...marks.of(record)];
      return failed.length === 0 ? record : withFailures(this.reader.parsed(record), failed);
    });
  }
}

function wholeRowOf(record: ReadRecord): string | undefined {
  if (!(record instanceof RowRecord)) return record.incoming?.columns ? undefined : record.incoming?.row;
  return record instanceof DatedRecord && record.deletes ? undefined : rowOf(record);
}

function withFailures(record: ParsedRecord, failed: readonly RowCheck[]): ParsedRecord {
  const rejecting = failed.find(({ onFail }) => onFail === 'reject');
  if (rejecting)
    return {
      ...record,
      incoming: undefined,
      flags: undefined,
      problem: problemOf(rejecting),
      rank: record.incoming,
    };
  const once = new Map(failed.map((check) => [check.name, problemOf(check)]));
  return { ...record, flags: [...(record.flags ?? []), ...once.values()] };
}

function problemOf(check: RowCheck): Problem {
  const columns = check.kind === 'unique' ? check.columns : [];
  const column = columns.length === 1 ? columns[0] : undefined;
  return { code: 'CHECK_FAILED', reason: rowReason(check), column, check: check.name };
}
