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
