import type { RedError } from '@red/core';
import { advise, type Extract, type RecordBatch, remedy } from '@red/core/internal';
import { fileError } from '../files/file-error.js';
import type { FileOptions } from '../files/file-options.js';
import { nextLabelledRow } from './labelled-rows.js';
import { type LayoutOptions, maxFooterRows } from './layout-options.js';
import { type Cells, cellsOf, hasTotalsLabel, isAlone, isSubtotal, RowJudge } from './notes-and-totals.js';
import { pickRecords } from './pick-records.js';

type Options = LayoutOptions & FileOptions;

/** Each of the first rows is judged. Further down, only those that begin like a label are, which costs next to nothing. */
const fullyJudgedRows = 1000;
/** A subtotal is compared with the sum of at most this many rows. */
const maxGroupRows = 10_000;

/**
 * The batches without their last `footerRows` records. Any other row that looks like a note or like totals fails the
 * read, unless `notesAndTotals` says what to do with it.
 */
export async function* withoutFooter(
  batches: Extract['batches'],
  fields: Extract['fields'],
  options: Options,
): AsyncGenerator<RecordBatch> {
  const { footerRows, notesAndTotals = footerRows === 0 ? 'keep' : undefined } = options;
  const body = footerRows ? withoutLast(batches, footerRows) : batches;
  if (notesAndTotals === 'keep') return yield* body;
  const filter = new RowFilter(fields, options);
  for await (const batch of body) yield* filter.take(batch);
  yield* filter.finish();
}

type Row = readonly [batch: RecordBatch, index: number];

class RowFilter {
  #judge: RowJudge | undefined;
  #width = 0;
  #count = 0;
  /** The last rows so far, if they could be a footer. */
  #held: { readonly row: Row; readonly isFooter: boolean }[] = [];
  /** The rows since the last one that had the label of totals, as ranges. */
  #group: [batch: RecordBatch, from: number, to: number][] = [];
  /** The last subtotals, which a grand total adds up. */
  #subtotals: Cells[] = [];
  #lastLine = 0;
  /** Where the records begin with digits, this many more rows are judged because they do not. */
  #otherStartsLeft = 0;

  constructor(
    private readonly fields: Extract['fields'],
    private readonly options: Options,
  ) {}

  *take(batch: RecordBatch): Generator<RecordBatch> {
    const { lines } = batch;
    this.#judge ??= this.#judgeOf(batch);
    const tail: { row: Row; isFooter: boolean }[] = [];
    for (let index = lines.length - 1; index >= 0 && tail.length < maxFooterRows; index--) {
      const cells = this.#cells([batch, index]);
      const isFooter = this.#judge.isFooter(
        cells,
        this.#isApart(batch, index),
        this.#count + this.#held.length + index,
      );
      // Words alone may continue a note.
      if (!isFooter && !(this.#width > 1 && isAlone(cells) && cells[0]?.includes(' '))) break;
      tail.unshift({ row: [batch, index], isFooter });
    }
    const end = lines.length - tail.length;
    if (end > 0 || this.#held.length > maxFooterRows) yield* this.#release(this.#held.length);
    if (end > 0) yield* this.#body(batch, end);
    this.#held.push(...tail);
    this.#lastLine = lines.at(-1) ?? 0;
  }

  *finish(): Generator<RecordBatch> {
    const first = this.#held.findIndex(({ isFooter }) => isFooter);
    yield* this.#release(first < 0 ? this.#held.length : first);
    const [top] = this.#held;
    if (!top || this.options.notesAndTotals === 'skip') return;
    const { length } = this.#held;
    const { footerRows = 0, fileName } = this.options;
    const kind = hasTotalsLabel(this.#cells(top.row)) ? 'totals' : 'a note';
    const problem =
      length === 1 ? `the last row looks like ${kind}` : `the last ${length} rows look like totals or notes`;
    const keep = footerRows ? remedy.option('notesAndTotals', 'keep') : remedy.option('footerRows', 0);
    const [them, records] = length === 1 ? ['it', 'it is a record'] : ['them', 'they are records'];
    const advice = advise`Set ${remedy.option('footerRows', footerRows + length)} to leave ${them} out, or ${keep} if ${records}`;
    throw fileError('INVALID_FOOTER', { fileName, line: top.row[0].lines[top.row[1]] }, problem, advice);
  }

  #judgeOf(batch: RecordBatch): RowJudge {
    const sample = batch.lines.slice(0, 200).map((_, index) => this.#cells([batch, index]));
    this.#width = this.options.header?.length ?? sample[0]?.length ?? 0;
    const judge = new RowJudge(this.#width, sample);
    if (judge.startsWithDigits) this.#otherStartsLeft = fullyJudgedRows;
    return judge;
  }

  /** True if a line is left out before this row, but not before the row above it. */
  #isApart({ bytes, starts, ends, lines }: RecordBatch, index: number): boolean {
    const gap = (at: number): boolean => (lines[at] as number) > (lines[at - 1] ?? this.#lastLine) + 1;
    if (index === 0) return this.#lastLine > 0 && gap(0);
    const spansLines = /[\r\n]/.test(bytes.toString('latin1', starts[index - 1], ends[index - 1]));
    return gap(index) && !spansLines && !(index > 1 && gap(index - 1));
  }

  /** Held rows that turn out not to be the footer. */
  *#release(count: number): Generator<RecordBatch> {
    const rows = this.#held.splice(0, count).map(({ row }) => row);
    for (const batch of new Set(rows.map(([each]) => each))) {
      const indexes = new Set(rows.flatMap(([each, index]) => (each === batch ? index : [])));
      yield* this.#body(
        pickRecords(batch, (index) => indexes.has(index)),
        indexes.size,
      );
    }
  }

  /** The first `end` rows of a batch, without notes and subtotals. */
  *#body(batch: RecordBatch, end: number): Generator<RecordBatch> {
    const skips = this.options.notesAndTotals === 'skip';
    const left = new Set<number>();
    let groupStart = 0;
    for (let index = 0; index < end; index++) {
      if (!skips && this.#count + index >= fullyJudgedRows) {
        index = nextLabelledRow(batch, index, end, this.#otherStartsLeft > 0);
        if (index === end) break;
        this.#otherStartsLeft--;
      }
      const cells = this.#cells([batch, index]);
      // A load rejects a row with another number of fields, so that is neither loaded nor unseen.
      if (!skips && cells.length !== this.#width) continue;
      const hasLabel = hasTotalsLabel(cells);
      if (hasLabel) {
        this.#extendGroup(batch, groupStart, index);
        groupStart = index + 1;
      }
      const kind = hasLabel
        ? this.#closesGroup(cells) && 'a subtotal'
        : (this.#judge?.isNote(cells) && 'a note') || (this.#judge?.isHeading(cells) && 'a heading');
      if (!kind) continue;
      if (!skips) throw this.#withinTable(batch.lines[index], kind);
      left.add(index);
    }
    this.#extendGroup(batch, groupStart, end);
    this.#count += end;
    if (left.size === 0 && end === batch.lines.length) yield batch;
    else if (left.size < end) yield pickRecords(batch, (index) => index < end && !left.has(index));
  }

  #extendGroup(batch: RecordBatch, from: number, to: number): void {
    const rows = this.#group.reduce((sum, [, first, last]) => sum + last - first, to - from);
    this.#group = rows > maxGroupRows || this.#group.length > 8 ? [] : [...this.#group, [batch, from, to]];
  }

  #closesGroup(cells: Cells): boolean {
    const above = this.#group
      .splice(0)
      .flatMap(([batch, from, to]) =>
        Array.from({ length: to - from }, (_, at) => this.#cells([batch, from + at])),
      );
    const earlier = this.#subtotals;
    if (above.length === 0 && isSubtotal(cells, earlier.splice(0), true)) return true;
    if (!isSubtotal(cells, above, earlier.length > 0)) return false;
    if (earlier.length < maxGroupRows) earlier.push(cells);
    return true;
  }

  #cells([{ bytes, starts, ends }, index]: Row): Cells {
    return cellsOf(this.fields(bytes.toString('utf8', starts[index], ends[index])));
  }

  #withinTable(line: number | undefined, kind: string): RedError {
    const [skip, keep] = [remedy.option('notesAndTotals', 'skip'), remedy.option('notesAndTotals', 'keep')];
    const advice = advise`Set ${skip} to leave such rows out, or ${keep} if they are records. If the table ends here, set ${remedy.option('footerRows')}`;
    return fileError(
      'INVALID_FOOTER',
      { fileName: this.options.fileName, line },
      `the row looks like ${kind}`,
      advice,
    );
  }
}

async function* withoutLast(batches: Extract['batches'], count: number): AsyncGenerator<RecordBatch> {
  const held: RecordBatch[] = [];
  // The number of held records that cannot belong to the footer.
  let spare = -count;
  for await (const batch of batches) {
    held.push(batch);
    spare += batch.lines.length;
    for (let first = held[0]; first && first.lines.length <= spare; first = held[0]) {
      spare -= first.lines.length;
      held.shift();
      yield first;
    }
  }
  if (held[0] && spare > 0) yield pickRecords(held[0], (index) => index < spare);
}
