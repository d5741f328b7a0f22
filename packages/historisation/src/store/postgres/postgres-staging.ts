import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { BinaryRows } from '@red/core/internal';
import type { StoredTable } from '../../model/table/stored-table.js';
import { combine, isAmong, relationsOf } from '../../views/sql/relations.js';
import type { StagedFilter, StagingStore } from '../ports/staging-store.js';
import { forChanging, forReading } from './citus/shards.js';
import { copyLinesIn } from './copy-lines.js';
import { isAt, recordLine } from './record-lines.js';

/** The `bsk` of a staged record whose key could not be read. NULL would belong to no shard. */
const noKey = 0;

export function postgresStaging(tx: SqlTransaction, table: StoredTable): StagingStore {
  const { staging, versions, storedStatements } = relationsOf(tx.db, table);

  function matching({ runs, places, keys, except, mentions, withoutStoredRow }: StagedFilter): Fragment {
    return sql`${staging} s where ${combine('and', [
      runs && sql`run = any(${runs}::integer[])`,
      // The two lists let the block index narrow the search.
      places &&
        sql`run = any(${[...new Set(places.map(({ run }) => run))]}::integer[])
            and line = any(${places.map(({ line }) => line)}::integer[]) and (${isAt(places)}) is true`,
      keys && isAmong(keys),
      except && sql`(${isAt(except)}) is not true`,
      mentions && sql`mentions is not null`,
      typeof mentions === 'object' && sql`mentions && ${mentions}::text[]`,
      withoutStoredRow &&
        sql`bsk <> 0
            and not exists (select from ${versions} v where v.bsk = s.bsk and (v.stated_run, v.stated_line) = (s.run, s.line))
            and not exists (select from ${storedStatements} e where e.bsk = s.bsk and e.stated_kind = 'row'
                                                                and (e.opened_run, e.stated_line) = (s.run, s.line))`,
    ])}`;
  }

  return {
    showsHistory: false,
    add(run, records) {
      if (records.length === 0) return;
      if (table.references.length > 0 && records.some(({ mentions }) => mentions)) {
        const lines = records.map(({ line, record, bsk = noKey, mentions }) =>
          recordLine([run, line, record, bsk, mentions]),
        );
        return copyLinesIn(tx, sql`${staging} (run, line, record, bsk, mentions)`, lines);
      }
      const rows = new BinaryRows(records.reduce((sum, { record }) => sum + record.length + 48, 1024));
      for (const { line, bsk = noKey, record } of records)
        rows.row(4).integer(run).integer(line).text(record).bigint(bsk);
      tx.copyIn(sql`${staging} (run, line, record, bsk)`, rows);
    },

    async find(filter) {
      const rows = await forReading(tx, table).query(sql`
        select run, line, bsk, record, to_json(mentions) as mentions from ${matching(filter)} order by run, line`);
      return rows.map(({ run, line, bsk, record, mentions }) => ({
        run: Number(run),
        line: Number(line),
        bsk: Number(bsk) === noKey ? undefined : Number(bsk),
        record: record as string,
        mentions: mentions ? JSON.parse(mentions) : undefined,
      }));
    },

    async count(filter) {
      const [row] = await forReading(tx, table).query(sql`select count(*) from ${matching(filter)}`);
      return Number(row?.count);
    },

    remove: (filter) => forChanging(tx, table).query(sql`delete from ${matching(filter)}`),

    async removeAndCount(filter) {
      const [row] = await forChanging(tx, table).query(sql`
        with removed as (delete from ${matching(filter)} returning run) select count(*) from removed`);
      return Number(row?.count);
    },
  };
}
