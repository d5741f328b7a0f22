import type { Reference } from '@red/core';
import { type Codec, codecs, decodeField, encodeField, nullField } from '@red/core/internal';
import type { TimelineRules } from '../timeline/apply-statements.js';
import { BusinessTime } from '../timeline/business-time.js';
import type { SameRow } from '../timeline/revise-versions.js';
import { existence } from '../timeline/timeline.js';
import { type Feed, feedColumns } from './column-names.js';
import type { EarlierDefinition } from './earlier-definition.js';
import type { StoredColumn, StoredTable } from './stored-table.js';

/** Works on a table's rows, which are strings of encoded fields, so that most comparisons need no parsing. */
export class RowLayout implements TimelineRules {
  readonly time: BusinessTime;
  readonly ownValidity: boolean;
  readonly openEnd: string;
  /** Equal by value in the tracked columns. */
  readonly sameRow: SameRow;
  readonly mergeable: SameRow;
  readonly identical: SameRow;
  readonly keyPositions: readonly number[];
  readonly #positionsById: ReadonlyMap<string, number>;
  readonly #identities: readonly Codec['identity'][];
  /** True if storage gives each value back in the text that it was written in. */
  readonly #printedAlike: boolean;
  /** The table as the definition of the current write has it. Its columns are at the same positions. */
  readonly inWriter: StoredTable;

  constructor(
    readonly table: StoredTable,
    readonly earlier?: EarlierDefinition,
  ) {
    this.inWriter = earlier?.table ?? table;
    this.time = new BusinessTime(table);
    this.ownValidity = table.validity !== undefined;
    this.openEnd = this.time.openEnd;
    this.#positionsById = new Map(table.columns.map(({ id }, position) => [id, position]));
    this.#identities = table.columns.map(({ type }) => codecs[type].identity);
    this.#printedAlike = !table.columns.some(isPrintedOtherwise);
    this.sameRow = this.sameIn(({ tracked }) => tracked);
    this.mergeable = this.sameIn(({ everTracked }) => everTracked);
    this.identical = this.sameIn(() => true);
    this.keyPositions = this.positionsOf(table.key);
  }

  /** Today's columns, tracked as they were under an earlier definition. */
  trackedAsIn(earlier: StoredTable): RowLayout {
    const columns = this.table.columns.map((column) => {
      const names = [column.name, ...column.formerNames];
      const then = earlier.columns.find(({ name }) => names.includes(name));
      return { ...column, tracked: then?.tracked ?? column.tracked };
    });
    return new RowLayout({ ...this.table, columns });
  }

  /**
   * Set where the writer's whole rows are partial statements, because the table has columns that its definition lacks.
   * Such a statement names these.
   */
  columnsOfWholeRow(feed: Feed): readonly string[] | undefined {
    if (!this.earlier?.lacksColumns) return undefined;
    const fed = feedColumns(this.inWriter, feed);
    const named = this.inWriter.columns.filter(
      (column, position) => fed.includes(column) && !this.keyPositions.includes(position),
    );
    return [existence, ...named.map(({ id }) => id)];
  }

  positionsOf(names: readonly string[]): number[] {
    return names.map((name) => this.table.columns.findIndex((column) => column.name === name));
  }

  /** Gives the test for equality by value in some of the columns. */
  sameIn(counts: (column: StoredColumn) => boolean): SameRow {
    const { columns } = this.table;
    const positions = columns.flatMap((column, position) => (counts(column) ? [position] : []));
    // In these columns, different texts are different values.
    const decisive = columns.map((column, position) => counts(column) && !this.#identities[position]);
    return (left, right) => {
      if (left === right) return true;
      if (decisive[firstDifference(left, right)]) return false;
      const [lefts, rights] = [left.split('\t'), right.split('\t')];
      return positions.every(
        (position) =>
          lefts[position] === rights[position] ||
          this.#identity(lefts, position) === this.#identity(rights, position),
      );
    };
  }

  /** The encoded key that these fields make. Equal values give the same key. */
  keyOf(fields: readonly string[], positions: readonly number[] = this.keyPositions): string {
    if (positions.length === 1) return this.#identity(fields, positions[0] as number);
    return positions.map((position) => this.#identity(fields, position)).join('\t');
  }

  /** The row with NULL in its untracked columns. */
  trackedOnly(row: string): string {
    const { columns } = this.table;
    const fields = row.split('\t');
    return fields.map((field, position) => (columns[position]?.tracked ? field : nullField)).join('\t');
  }

  withColumns(row: string, columns: Iterable<readonly [id: string, source: string | undefined]>): string {
    const fields = row.split('\t');
    let [last, lastFields]: [string | undefined, string[]] = [undefined, []];
    for (const [id, source] of columns) {
      if (source !== last) [last, lastFields] = [source, source?.split('\t') ?? []];
      // A statement may name a column that has been dropped since.
      const position = this.#positionsById.get(id);
      if (position !== undefined) fields[position] = lastFields[position] ?? nullField;
    }
    return fields.join('\t');
  }

  /** The text that a stored row had when it was parsed. */
  asParsed(row: string): string {
    if (this.#printedAlike) return row;
    const fields = row.split('\t');
    return this.table.columns
      .map((column, position) =>
        isPrintedOtherwise(column) ? this.#identity(fields, position) : fields[position],
      )
      .join('\t');
  }

  /** True if the fields of the key, with tabs between them, are the encoded key. */
  get hasPlainKey(): boolean {
    return this.keyPositions.every((position) => !this.#identities[position]);
  }

  #identity(fields: readonly string[], position: number): string {
    const field = fields[position] as string;
    const identity = this.#identities[position];
    return identity && field !== nullField ? encodeField(identity(decodeField(field) as string)) : field;
  }
}

function isPrintedOtherwise({ type }: StoredColumn): boolean {
  return type === 'double' || type === 'json';
}

/** The position of the first field whose texts differ. */
function firstDifference(left: string, right: string): number {
  let position = 0;
  for (let index = 0; index < left.length && left.charCodeAt(index) === right.charCodeAt(index); index++) {
    if (left.charCodeAt(index) === 9) position++;
  }
  return position;
}

/** The parent's encoded key in a row's fields. As in SQL, a reference with a NULL in it refers to nothing. */
export function parentKeyReader(
  layout: RowLayout,
  { columns }: Reference,
): (fields: readonly string[]) => string | undefined {
  const positions = layout.positionsOf(columns);
  return (fields) =>
    positions.some((place) => fields[place] === nullField) ? undefined : layout.keyOf(fields, positions);
}
