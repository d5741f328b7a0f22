import { byteBlock, type RecordBatch } from '@red/core/internal';
import { ByteList } from '../../delivery/byte-list.js';
import { Spool } from '../../delivery/spool.js';
import { sizes } from '../../model/sizes.js';
import { RowRecord } from '../parse/row-record.js';
import { unmatchable } from '../skip/fingerprint.js';

// A block holds neighbouring keys of one batch. Each record is a header, its row, and its text. The header has the
// key, the ordinal, the three words of the fingerprint, and whether the record fits the template.
const [ordinalAt, fingerprintAt, fitsAt, headerBytes] = [8, 12, 24, 25] as const;

interface Block {
  readonly middleKey: number;
  /** Set if the spool had no room for it. */
  readonly batch?: RecordBatch;
}

/** Beyond this, records are written in several rounds, which bounds the temporary file. */
const maxBlocks = 20_000;

/**
 * Puts records aside, to give them back nearly in key order. Postgres then visits each page once, and not once for each
 * row on it. They are not parsed again.
 */
export class KeyOrder {
  #spool = newSpool();
  #blocks: Block[] = [];
  #hasNoRoom = false;
  readonly #bytes = new ByteList();

  get isFull(): boolean {
    return this.#hasNoRoom || this.#blocks.length >= maxBlocks;
  }

  /** The records must be in key order. */
  add(records: readonly RowRecord[]): void {
    for (let next = 0; next < records.length; ) {
      const first = next;
      const [starts, ends, lines]: [number[], number[], number[]] = [[], [], []];
      while (next < records.length && this.#bytes.length < sizes.sortBlockBytes) {
        const record = records[next++] as RowRecord;
        starts.push(this.#write(record));
        ends.push(this.#bytes.length);
        lines.push(record.line);
      }
      const { bsk } = records[(first + next - 1) >> 1] as RowRecord;
      this.#keep({ middleKey: bsk }, { bytes: this.#bytes.take(), starts, ends, lines });
    }
  }

  /** Gives the records that have been put aside, and forgets them. */
  async *take(): AsyncGenerator<RowRecord[]> {
    const [spool, blocks] = [this.#spool, this.#blocks];
    [this.#spool, this.#blocks, this.#hasNoRoom] = [newSpool(), [], false];
    try {
      for (const block of blocks.sort((left, right) => left.middleKey - right.middleKey))
        for await (const batch of block.batch ? [block.batch] : spool.batches(block)) yield recordsIn(batch);
    } finally {
      await spool.close();
    }
  }

  close(): Promise<void> {
    return this.#spool.close();
  }

  /** The order only saves time, so a load does not fail for want of a temporary file. */
  #keep(block: Block, batch: RecordBatch): void {
    try {
      // After a write that failed halfway, the file's positions would be wrong.
      if (!this.#hasNoRoom) this.#spool.add(batch, block);
    } catch {
      this.#hasNoRoom = true;
    }
    this.#blocks.push(this.#hasNoRoom ? { ...block, batch } : block);
  }

  /** Gives the position of the record's text. */
  #write({
    bsk,
    ordinal,
    fingerprint = unmatchable,
    fitsTemplate,
    block,
    start,
    end,
    batch,
    index,
  }: RowRecord): number {
    const bytes = this.#bytes;
    const [view, at] = [bytes.viewFor(headerBytes), bytes.length];
    view.setFloat64(at, bsk);
    view.setUint32(at + ordinalAt, ordinal);
    for (let word = 0; word < 3; word++)
      view.setInt32(at + fingerprintAt + 4 * word, fingerprint[word] as number);
    view.setUint8(at + fitsAt, Number(fitsTemplate));
    bytes.length += headerBytes;
    bytes.writeBytes(block, start, end);
    const [textAt, from, to] = [bytes.length, batch.starts[index] as number, batch.ends[index] as number];
    bytes.length += batch.bytes.copy(bytes.roomFor(to - from), textAt, from, to);
    return textAt;
  }
}

/** The records of a source that is not a file may be in memory too. */
function newSpool(): Spool {
  return new Spool({ freeBytes: sizes.spoolMemoryBytes / 4 });
}

function recordsIn(batch: RecordBatch): RowRecord[] {
  const block = byteBlock(batch.bytes);
  const { view } = block;
  return batch.lines.map((line, index) => {
    const at = index === 0 ? 0 : (batch.ends[index - 1] as number);
    const word = at + fingerprintAt;
    const fingerprint = [view.getInt32(word), view.getInt32(word + 4), view.getInt32(word + 8)] as const;
    const [ordinal, fits] = [view.getUint32(at + ordinalAt), view.getUint8(at + fitsAt) === 1];
    const end = batch.starts[index] as number;
    const record = new RowRecord(
      ordinal,
      line,
      fingerprint,
      batch,
      index,
      block,
      at + headerBytes,
      end,
      fits,
    );
    record.bsk = view.getFloat64(at);
    return record;
  });
}
