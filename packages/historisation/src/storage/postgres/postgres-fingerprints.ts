import { type SqlTransaction, sql } from '@red/core';
import type { StoredTable } from '../../definition/stored-table.js';
import type { FingerprintStore } from '../stores.js';
import { BinaryRows, readBinaryRows } from './binary-copy.js';
import { relationsOf } from './relations.js';

export function postgresFingerprints(tx: SqlTransaction, table: StoredTable): FingerprintStore {
  const { fingerprints } = relationsOf(tx.db, table);
  return {
    async read(domain, signature) {
      const query = sql`
        select segment, run, entries from ${fingerprints}
        where bdomain = ${domain} and signature = ${signature} order by segment`;
      const rows = readBinaryRows(await tx.copyOut(query, 'binary')) as [Buffer, Buffer, Buffer][];
      const last = rows.at(-1);
      const whole = rows.every(([segment], index) => segment.readInt32BE() === index);
      return last && whole
        ? { run: last[1].readInt32BE(), segments: rows.map(([, , entries]) => entries) }
        : undefined;
    },

    write(domain, signature, kept, { run, segments }) {
      if (kept === 0) tx.query(sql`delete from ${fingerprints} where bdomain = ${domain}`);
      const [name, signed] = [Buffer.from(domain), Buffer.from(signature)];
      const size = segments.reduce(
        (sum, entries) => sum + entries.length + name.length + signed.length + 8,
        0,
      );
      const rows = new BinaryRows(segments.length, 5, size);
      for (const [index, entries] of segments.entries()) {
        rows
          .row(5)
          .bytes(name)
          .integer(kept + index)
          .integer(run)
          .bytes(signed)
          .bytes(entries);
      }
      tx.copyIn(sql`${fingerprints} (bdomain, segment, run, signature, entries)`, rows.finish(), 'binary');
    },

    clear() {
      tx.query(sql`delete from ${fingerprints}`);
    },
  };
}
