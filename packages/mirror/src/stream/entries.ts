import type { Description } from '../model/align-columns.js';

// A block of a batch is a series of entries, each with its length in four bytes before it. An entry begins with its kind.
// A `begin` then has the transaction's business time, and any other the oid of its table. An `insert`, `update` or
// `delete` is the server's own message, and `columns` goes on with JSON.

export const kinds = {
  begin: 0x42,
  columns: 0x52,
  insert: 0x49,
  update: 0x55,
  delete: 0x44,
  truncate: 0x54,
} as const;
export const lengthBytes = 4;
/** The kind and the oid. */
export const headBytes = 5;

export function isRow(kind: number | undefined): boolean {
  return kind === kinds.update || kind === kinds.insert || kind === kinds.delete;
}

export function beginEntry(time: number): Buffer {
  const entry = Buffer.allocUnsafe(9);
  entry[0] = kinds.begin;
  entry.writeDoubleBE(time, 1);
  return entry;
}

export function tableEntry(kind: 'columns' | 'truncate', oid: number, description?: Description): Buffer {
  const entry = Buffer.concat([
    Buffer.alloc(headBytes),
    Buffer.from(description ? JSON.stringify(description) : ''),
  ]);
  entry[0] = kinds[kind];
  entry.writeUInt32BE(oid, 1);
  return entry;
}

export const timeAt = (block: Buffer, start: number): number => block.readDoubleBE(start + 1);
export const oidAt = (block: Buffer, start: number): number => block.readUInt32BE(start + 1);

export function descriptionAt(block: Buffer, start: number, end: number): Description {
  return JSON.parse(block.toString('utf8', start + headBytes, end));
}

export function forEachEntry(block: Buffer, visit: (kind: number, start: number, end: number) => void): void {
  for (let at = 0; at < block.length; ) {
    const start = at + lengthBytes;
    at = start + block.readUInt32BE(at);
    visit(block[start] as number, start, at);
  }
}
