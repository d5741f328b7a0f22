import { type SqlTransaction, sql } from '@red/core';
import type { DomainDefinition } from '../domain-definition.js';
import { domainObjects } from './domain-objects.js';
import { indexEntry } from './index-entry.js';

// COPY's binary format, in which keys need no second escaping and numbers no digits: a header; for each row the
// number of fields, and each field after its length (-1 for NULL); then -1.
const header = Buffer.from('PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0', 'latin1');
const mostBytesBesideKey = 2 + (4 + 8) + (4 + 1) + 4 + 4 + 66;

export interface MapRows {
  readonly keys: readonly string[];
  uidAt(index: number): number;
  readonly alias?: boolean;
}

/** Queues the rows without waiting: a failure comes out at the transaction's next operation. */
export function copyRows(tx: SqlTransaction, domain: DomainDefinition, rows: MapRows): void {
  if (rows.keys.length === 0) return;
  const { map } = domainObjects(tx.db, domain.name);
  void tx.copyIn(sql`${map} (uid, alias, key, long_key)`, encodeRows(rows, domain.bytes), 'binary');
}

function encodeRows({ keys, uidAt, alias }: MapRows, uidBytes: 4 | 8): Buffer {
  const room = keys.reduce((sum, key) => sum + mostBytesBesideKey + 3 * key.length, header.length + 2);
  const buffer = Buffer.allocUnsafeSlow(room);
  const view = new DataView(buffer.buffer);
  let end = header.copy(buffer);

  function putInteger(value: number): void {
    view.setInt32(end, value);
    end += 4;
  }

  function putText(text: string): void {
    const length = buffer.write(text, end + 4);
    putInteger(length);
    end += length;
  }

  keys.forEach((key, index) => {
    view.setInt16(end, 4);
    end += 2;
    const uid = uidAt(index);
    putInteger(uidBytes);
    if (uidBytes === 8) putInteger(Math.floor(uid / 2 ** 32));
    putInteger(uid | 0);
    putInteger(1);
    buffer[end++] = alias ? 1 : 0;
    const entry = indexEntry(key);
    putText(entry);
    if (entry === key) putInteger(-1);
    else putText(key);
  });
  view.setInt16(end, -1);
  return buffer.subarray(0, end + 2);
}
