import { type SqlTransaction, sql } from '@red/core';
import { BinaryRows } from '@red/core/internal';
import type { StoredTable } from '../../model/table/stored-table.js';
import { relationsOf } from '../../views/sql/relations.js';
import type { FingerprintStore } from '../ports/fingerprint-store.js';

export function postgresFingerprints(tx: SqlTransaction, table: StoredTable): FingerprintStore {
  const { fingerprints } = relationsOf(tx.db, table);
  return {
    async read(domain, signature) {
      const query = sql`
        select segment, run, entries, seed from ${fingerprints}
        where bdomain = ${domain} and signature = ${signature} order by segment`;
      const rows = readBinaryRows(await tx.copyOut(query, 'binary')) as [Buffer, Buffer, Buffer, Buffer][];
      const last = rows.at(-1);
      const whole = rows.every(([segment], index) => segment.readInt32BE() === index);
      if (!last || !whole) return undefined;
      const segments = rows.map(([, , entries]) => entries);
      return { run: last[1].readInt32BE(), seed: Number(last[3].readBigInt64BE()), segments };
    },

    write(domain, signature, kept, { run, seed, segments }) {
      if (kept === 0) tx.query(sql`delete from ${fingerprints} where bdomain = ${domain}`);
      for (const [index, entries] of segments.entries()) {
        const [row, segment] = [new BinaryRows(entries.length + 512).row(6), kept + index];
        row.text(domain).integer(segment).integer(run).bigint(seed).text(signature).bytea(entries);
        tx.copyIn(sql`${fingerprints} (bdomain, segment, run, seed, signature, entries)`, row);
      }
    },

    clear(options) {
      // TRUNCATE locks the table, but only loads read it, and they already wait for the table's lock.
      if (options?.asOwner) tx.script(sql`truncate ${fingerprints}`);
      else tx.query(sql`delete from ${fingerprints}`);
    },
  };
}

/** The fields of each row in COPY's binary format, which `BinaryRows` describes. No field may be NULL. */
function readBinaryRows(bytes: Buffer): Buffer[][] {
  const headerBytes = 19;
  const rows: Buffer[][] = [];
  for (let position = headerBytes; bytes.readInt16BE(position) >= 0; ) {
    const fields: Buffer[] = [];
    const count = bytes.readInt16BE(position);
    for (position += 2; fields.length < count; ) {
      const start = position + 4;
      position = start + bytes.readInt32BE(position);
      fields.push(bytes.subarray(start, position));
    }
    rows.push(fields);
  }
  return rows;
}
