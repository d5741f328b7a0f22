import { type Fragment, sql } from '@red/core';
import { decodeField, encodeField, nullField, raw } from '@red/core/internal';
import { stillKnown } from '../../model/timeline/business-time.js';
import type {
  IncomingStatement,
  Known,
  NewVersion,
  StoredStatement,
  Version,
} from '../../model/timeline/key-history.js';
import type { Interval } from '../../model/timeline/timeline.js';
import { openStamp } from '../../views/sql/relations.js';
import type { KeyedVersion } from '../ports/history-store.js';
import { CopyText, FieldReader } from './copy-lines.js';

// The lines of versions and stored statements in COPY. Each list of columns is next to the code that depends on its order.

export const knownColumns = 'tdate_from, opened_run, tdate_to, closed_run';

export function knownFields({ knownFrom, openedRun, knownTo, closedRun }: Known): string {
  return `${knownFrom}\t${openedRun}\t${knownTo}\t${closedRun ?? nullField}`;
}

export const versionColumns: Fragment = sql`bdate_from, bdate_to, stated_run, stated_line`;

/** Lines for COPY. Most versions of a run have the same leading fields, and a first load writes millions, so that text is reused. */
export class VersionLines extends CopyText {
  #last: { leading: string; version: NewVersion; text: string } | undefined;

  /** `leading` is the fields between `bsk` and the version's own. */
  add(bsk: number, leading: string, version: NewVersion): void {
    const { from, to, statedRun, statedLine, row } = version;
    let last = this.#last;
    if (
      last?.leading !== leading ||
      last.version.from !== from ||
      last.version.to !== to ||
      last.version.statedRun !== statedRun
    ) {
      last = { leading, version, text: ['', leading, from, to, statedRun, ''].join('\t') };
      this.#last = last;
    }
    this.parts.push(bsk, last.text, statedLine ?? nullField, '\t');
    this.endLine(row);
  }
}

/** Reads lines that start with `bsk`, and groups them by it. */
export function readByKey<Item>(
  lines: readonly string[],
  read: (fields: FieldReader) => Item,
): Map<number, Item[]> {
  const found = new Map<number, Item[]>();
  for (const line of lines) {
    const fields = new FieldReader(line);
    const bsk = fields.number();
    const item = read(fields);
    if (!found.get(bsk)?.push(item)) found.set(bsk, [item]);
  }
  return found;
}

/** Reads the `bsk` and the domain at the start of a line. */
export function readPlace(fields: FieldReader): Pick<KeyedVersion, 'bsk' | 'domain'> {
  return { bsk: fields.number(), domain: decodeField(fields.text()) as string };
}

/** Callers extend the result with `Object.assign`, because a spread makes reading a line ten times slower. */
function readBothAxes(fields: FieldReader): Known & Interval {
  return {
    knownFrom: fields.text(),
    openedRun: fields.number(),
    knownTo: fields.text(),
    closedRun: fields.optionalNumber(),
    from: fields.text(),
    to: fields.text(),
  };
}

function readVersion(fields: FieldReader): Version {
  return Object.assign(readBothAxes(fields), {
    statedRun: fields.number(),
    statedLine: fields.optionalNumber(),
    row: fields.rest(),
  });
}

/** An open end comes as NULL. Most versions that a load reads have two, and Postgres is slow to print a timestamp. */
export function shortVersionColumns(openEnd: string): Fragment {
  return sql`
    tdate_from, opened_run, nullif(tdate_to, ${openStamp}), closed_run, bdate_from, nullif(bdate_to, ${openEnd}),
    stated_run, stated_line`;
}

export function readShortVersion(fields: FieldReader, openEnd: string): Version {
  return {
    knownFrom: fields.text(),
    openedRun: fields.number(),
    knownTo: fields.optionalText() ?? stillKnown,
    closedRun: fields.optionalNumber(),
    from: fields.text(),
    to: fields.optionalText() ?? openEnd,
    statedRun: fields.number(),
    statedLine: fields.optionalNumber(),
    row: fields.rest(),
  };
}

export const keyedVersionColumns: Fragment = sql`bsk, bdomain, ${raw(knownColumns)}, ${versionColumns}`;

/** Reads a line of `keyedVersionColumns` and the table's columns. */
export function readKeyedVersion(line: string): KeyedVersion {
  const fields = new FieldReader(line);
  const key = readPlace(fields);
  return Object.assign(readVersion(fields), key);
}

export const statementColumns: Fragment = sql`bdate_from, bdate_to, stated_kind, stated_date, stated_sequence, stated_line`;

export function statementFields(statement: IncomingStatement, emptyRow: string): string {
  const { from, to, kind, date, sequence, line, row, columns } = statement;
  const stored = columns ? encodeField(`${kind} ${JSON.stringify(columns)}`) : kind;
  return `${from}\t${to}\t${stored}\t${date}\t${sequence ?? nullField}\t${line ?? nullField}\t${row ?? emptyRow}`;
}

/** The kind of a partial statement is `row`, followed by the ids of its columns as JSON. */
function readKind(field: string): Pick<IncomingStatement, 'kind' | 'columns'> {
  if (!field.startsWith('row ')) return { kind: field as IncomingStatement['kind'], columns: undefined };
  return { kind: 'row', columns: JSON.parse(decodeField(field.slice('row '.length)) as string) };
}

export function readStoredStatement(fields: FieldReader): StoredStatement {
  const stored = Object.assign(readBothAxes(fields), readKind(fields.text()), {
    date: fields.text(),
    sequence: fields.optionalText(),
    line: fields.optionalNumber(),
    row: undefined as string | undefined,
  });
  if (stored.kind === 'row') stored.row = fields.rest();
  return stored;
}
