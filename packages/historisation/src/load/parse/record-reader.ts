import type { ValueType } from '@red/core';
import {
  millisecondsOfTimestamp,
  nullField,
  type ParseError,
  readValue,
  type ValueFormat,
  valueAsJson,
} from '@red/core/internal';
import { ColumnReader, isEmpty, isPlainText, type Translate } from '../../delivery/column-reader.js';
import { type DeliveryExtract, textOf } from '../../delivery/delivery.js';
import { MentionReader } from '../../delivery/mention-reader.js';
import type { DeliveredRecord, ParsedRecord, Problem } from '../../delivery/parsed-record.js';
import { type Readings, realignFields } from '../../delivery/realign-fields.js';
import { fieldsOfKey } from '../../model/privacy/subject-links.js';
import { isDeleteMarker } from '../../model/records/delete-marker.js';
import type { RecordTemplate } from '../../model/records/record-template.js';
import { rowOf } from '../../model/records/row-bytes.js';
import { sizes } from '../../model/sizes.js';
import { statedColumns } from '../../model/table/column-names.js';
import { type FieldFormats, fieldFormats } from '../../model/table/field-formats.js';
import type { RowLayout } from '../../model/table/row-layout.js';
import { lackingInReferences } from '../../model/table/split-reference.js';
import type { StoredColumn } from '../../model/table/stored-table.js';
import { datedStatement } from '../../model/timeline/dated-statement.js';
import type { IncomingStatement } from '../../model/timeline/key-history.js';
import type { Interval } from '../../model/timeline/timeline.js';
import { checkFormats } from '../plan/check-formats.js';
import type { LoadPlan } from '../plan/load-plan.js';
import { type HeaderMatch, headerMismatch, matchHeader } from '../plan/match-header.js';
import type { ChangedRecords } from './changed-records.js';
import type { CodeTranslation } from './code-translation.js';
import { type ControlFields, RowCopier } from './row-copier.js';
import { DatedRecord, type ReadRecord, RowRecord } from './row-record.js';
import { safeRowBytes, widthCheck } from './row-width.js';

/** Parses a record into a statement about its key, or into the problem for which it is rejected. */
export class RecordReader {
  readonly match: HeaderMatch;
  private readonly formatAt: FieldFormats;
  private readonly columns: readonly ColumnReader[];
  private readonly mentions: MentionReader;
  private readonly covered: Interval;
  private readonly checkWidth: ReturnType<typeof widthCheck>;
  private readonly missingColumns: readonly string[];
  /** For a partial delta, the columns that a record can name. */
  private readonly stated: readonly StoredColumn[] | undefined;
  private readonly columnsOfWholeRow: readonly string[] | undefined;
  /** The encoded fields of the current record, reused to spare the garbage collector. */
  private readonly values: string[];
  private readonly copier: RowCopier | undefined;

  constructor(
    private readonly layout: RowLayout,
    private readonly plan: LoadPlan,
    private readonly extract: DeliveryExtract,
    { translate, lookUp }: Pick<CodeTranslation, 'translate' | 'lookUp'>,
  ) {
    const { inWriter: table, time } = layout;
    this.match = matchHeader(table, plan, extract.header);
    const { header, valueFormat, hasSampledOrders } = extract;
    checkFormats(table, plan, header, valueFormat);
    this.formatAt = fieldFormats(table, plan, header, valueFormat, hasSampledOrders);
    this.covered = time.covered(plan.date);
    const { expected, columns } = this.match;
    this.columns = this.columnReaders(translate);
    this.mentions = new MentionReader(layout, columns, this.formatAt);
    this.missingColumns = table.columns
      .filter((_, i) => !plan.partial && expected[i] && columns[i] === -1)
      .map(({ name }) => name);
    this.stated = plan.partial ? statedColumns(table, plan) : undefined;
    this.columnsOfWholeRow = layout.columnsOfWholeRow(plan);
    this.checkWidth = widthCheck(layout.table);
    this.values = table.columns.map(() => nullField);
    const finder = this.canCopyBytes() ? extract.finder?.() : undefined;
    // A record with an unmatched code is read again by `read`, which counts it.
    if (finder?.found.width === extract.header.length)
      this.copier = new RowCopier(
        finder,
        // A partial record that lacks a column is not copied.
        this.columnReaders(lookUp, this.stated),
        this.controlFields(lookUp),
        safeRowBytes(this.layout.table),
      );
  }

  /** Reads records as bytes where it can, and otherwise as `read` does. */
  readAll(changed: ChangedRecords): ReadRecord[] {
    const { batch, firstOrdinal, indexes, fingerprints } = changed;
    const read = (at: number): ParsedRecord => {
      const index = indexes[at] as number;
      const [ordinal, line] = [firstOrdinal + index, batch.lines[index] as number];
      return this.read({ ordinal, line, text: textOf(batch, index), fingerprint: fingerprints?.[at] });
    };
    return this.copier?.copy(changed, read) ?? indexes.map((_, at) => read(at));
  }

  /** What `read` gives for the same record. */
  parsed(record: ReadRecord): ParsedRecord {
    if (!(record instanceof RowRecord)) return record;
    const { ordinal, line, text, fingerprint } = record;
    const incoming = this.statementOf(record);
    const key = this.layout.keyOf((incoming.row ?? rowOf(record)).split('\t'));
    return { ordinal, line, text, fingerprint, key, incoming, problem: undefined };
  }

  statementOf(record: RowRecord): IncomingStatement {
    if (record instanceof DatedRecord) return datedStatement(record, this.layout.openEnd);
    const { from, to } = this.covered;
    const [{ date }, { line }, row] = [this.plan, record, rowOf(record)];
    return { kind: 'row', from, to, date, sequence: undefined, row, line, columns: undefined };
  }

  /** The template that some `RowRecord` fits. */
  template(): RecordTemplate | undefined {
    return this.copier?.template();
  }

  read({ ordinal, line, text, fingerprint }: DeliveredRecord): ParsedRecord {
    const fields = this.extract.fields(text);
    const deletes = this.isDeleteMarker(fields[this.match.deleted]);
    let problem = fields.length === this.extract.header.length ? undefined : this.wrongFieldCount(fields);
    if (problem && this.keyMayHaveShifted(text))
      return { ordinal, line, text, fingerprint, key: undefined, incoming: undefined, problem };
    const keyOnly = deletes || problem !== undefined;
    if (!keyOnly && this.missingColumns.length > 0)
      throw headerMismatch(this.plan, this.missingColumns, [], true);

    if (!keyOnly) problem = this.extract.problemOf?.(text);
    const isPlain = isPlainText(text);
    const columns = this.columns;
    const values = this.values;
    let keyIsRead = true;
    let flags: Problem[] | undefined;
    for (let position = 0; position < columns.length; position++) {
      const reader = columns[position] as ColumnReader;
      if (keyOnly && !reader.inKey) continue;
      const isLeftOut = this.stated && !reader.inKey && fields[reader.place] === undefined;
      const value = isLeftOut ? nullField : reader.read(fields, isPlain);
      if (typeof value === 'string') {
        values[position] = value;
      } else if (reader.column.onInvalid && !this.plan.isCanonical && value.code !== 'MISSING_FIELD') {
        values[position] = nullField;
        const reason = `${value.reason}, so it is read as NULL`;
        flags = [...(flags ?? []), { code: value.code, reason, column: reader.column.name }];
      } else {
        problem ??= { ...value, column: reader.column.name };
        if (reader.inKey) keyIsRead = false;
      }
    }

    if (!deletes) problem ??= this.checkWidth?.(values);
    const key = keyIsRead ? this.layout.keyOf(values) : undefined;
    const incoming = problem ?? this.incoming(fields, deletes ? undefined : values.join('\t'), line);
    if (!('code' in incoming))
      return { ordinal, line, text, fingerprint, key, incoming, problem: undefined, flags };
    const dated = this.plan.isCommitLog ? this.incoming(fields, undefined, line) : undefined;
    const rank = dated && 'code' in dated ? undefined : dated;
    return { ordinal, line, text, fingerprint, key, incoming: undefined, problem: incoming, rank };
  }

  /** See `ReadKeys`. */
  readKeys({ text, key }: Pick<ParsedRecord, 'text' | 'key'>): string[][] {
    const rows = this.mentions.rows(this.readings(text));
    const own = key === undefined ? [] : fieldsOfKey(this.layout, key);
    if (key !== undefined)
      for (const at of this.layout.keyPositions) (rows[0] as string[])[at] = own[at] as string;
    return rows;
  }

  /** The other keys that a rejected record may hold, by which an erasure finds its reject. */
  mentionsIn({ text, key, problem }: ParsedRecord): string[] {
    const plain =
      key !== undefined && problem?.code !== 'FIELD_COUNT' && this.layout.table.references.length === 0;
    return plain ? [] : this.mentions.mentions(this.readKeys({ text, key }), key);
  }

  private readings(text: string): Readings {
    const extract = this.extract;
    return (
      extract.readings?.(text) ??
      realignFields(text, extract.fields(text), extract.header.length, this.mentions.places)
    );
  }

  /** True when a missing or extra delimiter could have moved another value into a field of the key. */
  private keyMayHaveShifted(text: string): boolean {
    const { shifted } = this.readings(text);
    return this.layout.keyPositions.some((position) => {
      const place = this.match.columns[position] ?? -1;
      return shifted.some((fields) => valueAsJson(fields[place]) !== valueAsJson(shifted[0]?.[place]));
    });
  }

  /** True if a record that has valid values is no more than its row, or than that with a date from which it holds. */
  private canCopyBytes(): boolean {
    const { date, sequence, validFrom, columns } = this.match;
    const { table, inWriter } = this.layout;
    const isPlain =
      date < 0
        ? Math.max(sequence, validFrom) < 0
        : this.plan.mode === 'delta' && !this.plan.completesFull && !table.events;
    const needsMoreChecks = this.missingColumns.length > 0 || safeRowBytes(table) === 0;
    const isAsStored =
      !this.columnsOfWholeRow &&
      inWriter.columns.every(
        (column, position) =>
          column.type === table.columns[position]?.type &&
          !(columns[position] === -1 && this.stated?.includes(column)),
      );
    return sizes.copiesBytes && isPlain && !needsMoreChecks && isAsStored;
  }

  private controlFields(translate: Translate): ControlFields {
    const { date, sequence, deleted } = this.match;
    const readerOf = (type: ValueType, place: number): ColumnReader => {
      const column = { name: type, type, required: true } as StoredColumn;
      return new ColumnReader(
        column,
        { inKey: false, place, expected: true },
        this.formatAt(place),
        translate,
      );
    };
    return {
      dating: date < 0 ? [] : [readerOf(this.layout.table.businessTime, date), readerOf('numeric', sequence)],
      markerPlace: deleted,
      isDeleteMarker: (given) => this.isDeleteMarker(given),
    };
  }

  private columnReaders(translate: Translate, alsoExpected: readonly StoredColumn[] = []): ColumnReader[] {
    const { table, inWriter, keyPositions } = this.layout;
    const { expected, columns } = this.match;
    return inWriter.columns.map((column, i) => {
      const role = {
        inKey: keyPositions.includes(i),
        storedAs: { column: table.columns[i] as StoredColumn, timeZone: table.timeZone },
        place: columns[i] ?? -1,
        expected: expected[i] || alsoExpected.includes(column),
      };
      return new ColumnReader(column, role, this.formatAt(role.place), translate);
    });
  }

  private wrongFieldCount(fields: readonly unknown[]): Problem {
    const amount = fields.length < this.extract.header.length ? 'few' : 'many';
    return {
      code: 'FIELD_COUNT',
      reason: `has too ${this.plan.transform ? 'few or too many' : amount} fields`,
    };
  }

  private isDeleteMarker(field: unknown): boolean {
    return isDeleteMarker(this.plan.deleted, field, this.formatAt(this.match.deleted));
  }

  private incoming(
    fields: readonly unknown[],
    row: string | undefined,
    line: number,
  ): IncomingStatement | Problem {
    const { time } = this.layout;
    const match = this.match;
    let { date } = this.plan;
    let { from, to } = this.covered;
    let sequence: string | undefined;

    if (match.date >= 0) {
      const own = this.start(fields, match.date);
      if (typeof own !== 'string') return own;
      if (this.plan.mode === 'full' && own !== date) {
        return this.at(match.date, { code: 'WRONG_DATE', reason: 'is not the date of this full delivery' });
      }
      date = own;
      ({ from, to } = time.covered(own));
    }
    if (match.validFrom >= 0) {
      const validity = this.validity(fields);
      if ('code' in validity) return validity;
      ({ from, to } = validity);
    }
    if (match.sequence >= 0) {
      const given = readSequence(fields[match.sequence], this.formatAt(match.sequence));
      if (typeof given !== 'string') return this.at(match.sequence, given ?? isEmpty);
      sequence = given;
    }
    if (row === undefined) return { kind: 'absent', from, to, date, sequence, row, line, columns: undefined };
    const columns = (this.stated && this.namedIn(fields, this.stated)) ?? this.columnsOfWholeRow;
    return columns && 'code' in columns
      ? columns
      : { kind: 'row', from, to, date, sequence, row, line, columns };
  }

  /** Unset for a record that states a whole row. */
  private namedIn(
    fields: readonly unknown[],
    stated: readonly StoredColumn[],
  ): string[] | Problem | undefined {
    const named = this.columns.filter(({ inKey, place }) => !inKey && fields[place] !== undefined);
    const ids = named.map(({ column }) => column.id);
    if (stated.every(({ id }) => ids.includes(id))) return undefined;
    return (
      lackingInReferences(
        this.layout.inWriter,
        named.map(({ column }) => column.name),
      )[0] ?? ids
    );
  }

  private start(fields: readonly unknown[], place: number): string | Problem {
    const { time } = this.layout;
    const moment = time.read(fields[place], this.formatAt(place));
    if (moment === time.openEnd) return this.at(place, { code: 'INVALID_VALUE', reason: 'is the open end' });
    return typeof moment === 'string' ? moment : this.at(place, moment ?? isEmpty);
  }

  private validity(fields: readonly unknown[]): Interval | Problem {
    const { time, table } = this.layout;
    const { validFrom, validTo } = this.match;
    const from = this.start(fields, validFrom);
    if (typeof from !== 'string') return from;
    const end = fields[validTo];
    const inclusive = (this.plan.validity ?? table.validity)?.end === 'inclusive';
    const format = this.formatAt(validTo);
    const to = (inclusive ? time.readInclusiveEnd(end, format) : time.read(end, format)) ?? time.openEnd;
    if (typeof to !== 'string') return this.at(validTo, to);
    return from < to
      ? { from, to }
      : this.at(validTo, { code: 'EMPTY_INTERVAL', reason: 'is not after the start' });
  }

  private at(place: number, parseError: ParseError): Problem {
    return { ...parseError, column: this.extract.header[place] };
  }
}

/** A number, or a timestamp as its microseconds. */
function readSequence(given: unknown, valueFormat: ValueFormat): string | null | ParseError {
  const number = readValue('numeric', given, valueFormat);
  if (number === null || typeof number === 'string') return number;
  const instant = readValue('timestamp', given, valueFormat);
  if (typeof instant !== 'string') return number;
  const microseconds = BigInt(instant.slice(20, -3).padEnd(6, '0').slice(3));
  return String(BigInt(millisecondsOfTimestamp(instant)) * 1000n + microseconds);
}
