import { timeText } from '../model/position.js';
import type { Batch } from './change-buffer.js';
import { forEachEntry, kinds, oidAt, timeAt } from './entries.js';
import type { TableSurvey } from './survey-batch.js';

const [blockAt, startAt, describedAt, timeIndexAt, width] = [0, 1, 2, 3, 4];

/** Where the messages of some rows are. An object for each would keep the garbage collector busy. */
export class RowList {
  length: number = 0;
  readonly #blocks: Buffer[] = [];
  readonly #times: string[] = [];
  #lastTime: number | undefined;
  #rows = new Uint32Array(width * 64);

  /** `offset` is the number of rows in earlier lists. */
  constructor(readonly offset: number) {}

  add(block: Buffer, start: number, described: number, time: number): void {
    if (this.#blocks.at(-1) !== block) this.#blocks.push(block);
    if (this.#lastTime !== time) this.#times.push(timeText(time));
    this.#lastTime = time;
    const at = width * this.length++;
    if (at === this.#rows.length) {
      const larger = new Uint32Array(2 * at);
      larger.set(this.#rows);
      this.#rows = larger;
    }
    this.#rows[at + blockAt] = this.#blocks.length - 1;
    this.#rows[at + startAt] = start;
    this.#rows[at + describedAt] = described;
    this.#rows[at + timeIndexAt] = this.#times.length - 1;
  }

  block(index: number): Buffer {
    return this.#blocks[this.#rows[width * index + blockAt] as number] as Buffer;
  }

  start(index: number): number {
    return this.#rows[width * index + startAt] as number;
  }

  /** How often the batch has described the table before this row. */
  described(index: number): number {
    return this.#rows[width * index + describedAt] as number;
  }

  time(index: number): string {
    return this.#times[this.#rows[width * index + timeIndexAt] as number] as string;
  }

  /** That of the row's record. The end of its earlier key has the number before it. */
  sequence(index: number): number {
    return 2 * (this.offset + index + 1);
  }
}

/** One table's inserts, updates and deletes in a batch, from its last TRUNCATE on: a list for each block, or one for all. */
export function* rowLists(
  batch: Batch,
  oid: number,
  survey: TableSurvey,
  size: 'block' | 'all',
): Generator<RowList> {
  let list = new RowList(0);
  let [described, truncates] = [0, survey.truncates];
  for (const place of survey.blocks) {
    const block = batch.block(place.index);
    let { time } = place;
    forEachEntry(block, (kind, start) => {
      if (kind === kinds.begin) time = timeAt(block, start);
      else if (oidAt(block, start) !== oid) return;
      else if (kind === kinds.columns) described++;
      else if (kind === kinds.truncate) truncates--;
      else if (truncates === 0) list.add(block, start, described, time);
    });
    if (size === 'all' && place !== survey.blocks.at(-1)) continue;
    yield list;
    list = new RowList(list.offset + list.length);
  }
}
