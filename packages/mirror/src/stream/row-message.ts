import { textIn } from '../source/source-values.js';
import { headBytes, kinds, lengthBytes } from './entries.js';

// An insert, update or delete of pgoutput has one or two tuples, each after a byte that says which it is.

const newTuple = 0x4e;
const [nullValue, unchangedValue] = [0x6e, 0x75];

/** For each column: its text, null, or `undefined` for a TOAST value that has not changed and so is not in the WAL. */
export type Tuple = unknown[];

export interface RowMessage {
  /** The key, or with REPLICA IDENTITY FULL the row, before a delete or a change of the key. */
  readonly before: Tuple | undefined;
  readonly after: Tuple | undefined;
}

export function readRowMessage(block: Buffer, start: number, end: number): RowMessage {
  let before: Tuple | undefined;
  let after: Tuple | undefined;
  for (let at = start + headBytes; at < end; ) {
    const tuple: Tuple = [];
    if (block[at] === newTuple) after = tuple;
    else before = tuple;
    let count = block.readUInt16BE(at + 1);
    for (at += 3; count > 0; count--) {
      const kind = block[at++];
      if (kind === nullValue || kind === unchangedValue) {
        tuple.push(kind === nullValue ? null : undefined);
        continue;
      }
      const from = at + 4;
      at = from + block.readUInt32BE(at);
      tuple.push(textIn(block, from, at));
    }
  }
  return { before, after };
}

/** Where the values of one tuple are in its block, found without decoding any. */
export class FoundTuple {
  /** By the column's place. It is -1 for a NULL, and for a value that has not changed. */
  readonly starts: number[] = [];
  readonly ends: number[] = [];

  find(block: Buffer, start: number, which: 'first' | 'last'): void {
    const { starts, ends } = this;
    const end = endOf(block, start);
    for (let at = start + headBytes; at < end; ) {
      const count = block.readUInt16BE(at + 1);
      at += 3;
      for (let place = 0; place < count; place++) {
        const kind = block[at++];
        const hasText = kind !== nullValue && kind !== unchangedValue;
        starts[place] = hasText ? at + 4 : -1;
        if (hasText) at += 4 + block.readUInt32BE(at);
        ends[place] = hasText ? at : -1;
      }
      if (which === 'first') return;
    }
  }

  /** Equal texts in these columns give equal numbers, and one whole number below 2^32 gives itself. */
  rankOf(block: Buffer, columns: readonly { readonly place: number }[]): number {
    let rank = 0;
    for (const { place } of columns) {
      let value = 0;
      for (let at = this.starts[place] as number; at < (this.ends[place] as number); at++) {
        const digit = (block[at] as number) - 0x30;
        value = (Math.imul(value, digit >= 0 && digit < 10 ? 10 : 131) + digit) | 0;
      }
      rank = (Math.imul(rank, 1021) + value) >>> 0;
    }
    return rank;
  }
}

export function endOf(block: Buffer, start: number): number {
  return start + block.readUInt32BE(start - lengthBytes);
}

export function hasNewTuple(block: Buffer, start: number): boolean {
  return block[start] !== kinds.delete;
}

export function hasOldTuple(block: Buffer, start: number): boolean {
  return block[start + headBytes] !== newTuple;
}

/** Whether the message lacks a value, found without decoding any. */
export function lacksValue(block: Buffer, start: number, end: number): boolean {
  for (let at = start + headBytes; at < end; ) {
    let count = block.readUInt16BE(at + 1);
    for (at += 3; count > 0; count--) {
      const kind = block[at++];
      if (kind === unchangedValue) return true;
      if (kind !== nullValue) at += 4 + block.readUInt32BE(at);
    }
  }
  return false;
}
