import { identifier, type SqlTransaction, sql } from '@red/core';
import { decodeField, encodeField, join, nullField } from '@red/core/internal';
import type { StoredTable } from '../../model/table/stored-table.js';
import { isAmong, referringColumns, relationsOf } from '../../views/sql/relations.js';
import type { LinkStore } from '../ports/link-store.js';
import { forChanging, forReading } from './citus/shards.js';
import { CopyText, copyLinesOut, FieldReader, queryKeys } from './copy-lines.js';
import { hasKey } from './postgres-edited-keys.js';
import { indexParents } from './table-statements.js';

/** Is appended to the reference's name in a blank link. The views join on that name, and so ignore the link. */
const blankSuffix = ' (removed)';

export function postgresLinks(tx: SqlTransaction, table: StoredTable): LinkStore {
  const { links } = relationsOf(tx.db, table);
  const names = referringColumns(table).map(({ name }) => name);
  const columns = join(names.map((name) => identifier(name)));
  // For each reference, the position of each column of HT among the reference's columns, or -1.
  const places = new Map(
    table.references.map(({ name, columns }) => [name, names.map((c) => columns.indexOf(c))]),
  );
  return {
    async of(keys) {
      const query = sql`
        select bsk, parent_bsk, num_nonnulls(${columns}), ht_reference from ${links} where ${hasKey(tx.db, table, keys)}`;
      return (await copyLinesOut(forReading(tx, table), query)).map((line) => {
        const fields = new FieldReader(line);
        const [bsk, parentBsk, isBlank] = [fields.number(), fields.number(), fields.number() === 0];
        const reference = decodeField(fields.rest()) as string;
        return isBlank
          ? { bsk, parentBsk, reference: reference.slice(0, -blankSuffix.length), blank: true }
          : { bsk, parentBsk, reference };
      });
    },

    referring(reference, parents) {
      const query = sql`
        select distinct bsk from ${links}
        where parent_bsk = any(${parents}::bigint[]) and ht_reference in (${reference}, ${reference + blankSuffix})`;
      return queryKeys(forReading(tx, table), query);
    },

    add(added) {
      const text = new CopyText(tx, sql`${links} (bsk, parent_bsk, ht_reference, ${columns})`);
      for (const { bsk, parentBsk, reference, fields, blank } of added) {
        let values = encodeField(blank ? reference + blankSuffix : reference);
        for (const place of places.get(reference) ?? [])
          values += `\t${place < 0 ? nullField : (fields[place] ?? nullField)}`;
        text.parts.push(bsk, '\t', parentBsk, '\t');
        text.endLine(values);
      }
      text.send();
    },

    removeEach(removed) {
      const listed = removed.map(({ bsk, parentBsk, reference }) => `${bsk} ${parentBsk} ${reference}`);
      forChanging(tx, table).query(sql`
        delete from ${links} where ${isAmong(removed.map(({ bsk }) => bsk))}
          and bsk::text || ' ' || parent_bsk::text || ' ' || ht_reference = any(${listed}::text[])`);
    },

    indexParents: () => forReading(tx, table).script(indexParents(tx.db, table)),
    remove: (keys) => forChanging(tx, table).query(sql`delete from ${links} where ${isAmong(keys)}`),
  };
}
