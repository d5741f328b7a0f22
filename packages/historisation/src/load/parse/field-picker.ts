import { indexOfByte } from '@red/core/internal';
import type { ByteList } from '../../delivery/byte-list.js';
import type { RowBytes } from '../../model/records/row-bytes.js';

const tab = 0x09;

/** Copies some fields of rows that are bytes, such as those of the key. */
export class FieldPicker {
  /** Neighbouring fields are copied in one piece. Each pair is the position of a first field and that after the last. */
  readonly #spans: number[] = [];
  /** Where each field of the current row starts. */
  readonly #starts: Int32Array;

  constructor(positions: readonly number[]) {
    for (const position of positions) {
      if (this.#spans.at(-1) === position) this.#spans.pop();
      else this.#spans.push(position);
      this.#spans.push(position + 1);
    }
    this.#starts = new Int32Array(Math.max(...positions) + 2);
  }

  /** Appends the fields, with tabs between them. */
  pick({ block, start, end }: RowBytes, target: ByteList): void {
    const starts = this.#starts;
    const spans = this.#spans;
    starts[0] = start;
    for (let position = 1; position < starts.length; position++)
      starts[position] = indexOfByte(block.view, tab, starts[position - 1] as number, end) + 1;
    for (let span = 0; span < spans.length; span += 2) {
      if (span > 0) target.writeByte(tab);
      const after = starts[spans[span + 1] as number] as number;
      target.writeBytes(block, starts[spans[span] as number] as number, after - 1);
    }
  }
}
