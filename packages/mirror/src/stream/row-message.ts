import { textIn } from '../source/source-values.js';
import { headBytes } from './entries.js';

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

/**
 * A number for the key of the message's first tuple and one for that of its last, found without decoding any value.
 * Equal keys get equal numbers, and a key that is one whole number below 2^32 gets that.
 */
export function keyRanks(
  block: Buffer,
  start: number,
  end: number,
  isInKey: readonly boolean[],
): [first: number, last: number] {
  let [first, rank] = [-1, 0];
  for (let at = start + headBytes; at < end; ) {
    const count = block.readUInt16BE(at + 1);
    at += 3;
    rank = 0;
    for (let place = 0; place < count; place++) {
      const kind = block[at++];
      if (kind === nullValue || kind === unchangedValue) continue;
      const from = at + 4;
      at = from + block.readUInt32BE(at);
      if (!isInKey[place]) continue;
      rank = Math.imul(rank, 1021);
      let value = 0;
      for (let next = from; next < at; next++) {
        const digit = (block[next] as number) - 0x30;
        value = (Math.imul(value, digit >= 0 && digit < 10 ? 10 : 131) + digit) | 0;
      }
      rank = (rank + value) >>> 0;
    }
    if (first < 0) first = rank;
  }
  return [first, rank];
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
