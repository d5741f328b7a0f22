import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { BinaryRows } from '@red/core/internal';
import type { StoredTable } from '../../model/table/stored-table.js';
import { rangesOf } from '../../model/timeline/touched-keys.js';
import { combine, isAmong, multirange, relationsOf } from '../../views/sql/relations.js';
import { shownRecords } from '../../views/table-views/staging-view.js';
import type { StagedFilter, StagingStore } from '../ports/staging-store.js';
import { forChanging, forReading } from './citus/shards.js';
import { copyLinesIn } from './copy-lines.js';
import { isAt, recordLine } from './record-lines.js';
import { dropTemplates, keysAsRanges, storeAllShown, storeShown } from './shown-records.js';

/** The `bsk` of a staged record whose key could not be read. NULL would belong to no shard. */
const noKey = 0;

type Counted = { readonly count: string };

/** A record that is shown from history has a stored row, and mentions nobody. */
function mayBeShown({ shown, mentions, withoutStoredRow }: StagedFilter): boolean {
  return shown !== false && !mentions && !withoutStoredRow;
}

export function postgresStaging(tx: SqlTransaction, table: StoredTable): StagingStore {
  const { storedRecords, versions, storedStatements, control } = relationsOf(tx.db, table);

  function matching(source: Fragment, filter: StagedFilter): Fragment {
    const { runs, places, keys, except, mentions, withoutStoredRow, lastLine } = filter;
    return sql`${source} s where ${combine('and', [
      runs && sql`run = any(${runs}::integer[])`,
      lastLine !== undefined && sql`line <= ${lastLine}`,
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
            and not exists (select from ${storedStatements} e where e.bsk = s.bsk and e.stated_kind like 'row%'
                                                                and (e.opened_run, e.stated_line) = (s.run, s.line))`,
    ])}`;
  }

  function selected(filter: StagedFilter): Fragment {
    if (!mayBeShown(filter)) return matching(storedRecords, filter);
    return matching(filter.shown ? shownRecords(tx.db, table) : tx.db.name('tsa', table.name), filter);
  }

  /** Gives the `count` of removed records for each run. */
  function excludeShown(filter: StagedFilter): Promise<Counted[]> {
    return forReading(tx, table).query<Counted>(sql`
      update ${control} c set excluded_keys = c.excluded_keys + removed.keys
      from (select run, ${keysAsRanges} as keys, count(*) from ${selected({ ...filter, shown: true })} group by run) removed
      where c.run = removed.run returning removed.count`);
  }

  function deleteStored(filter: StagedFilter): Promise<Counted[]> {
    return forChanging(tx, table).query<Counted>(sql`
      with removed as (delete from ${matching(storedRecords, filter)} returning run) select count(*) from removed`);
  }

  return {
    showsHistory: true,
    add(run, records) {
      if (records.length === 0) return;
      if (table.references.length > 0 && records.some(({ mentions }) => mentions)) {
        const lines = records.map(({ line, record, bsk = noKey, mentions }) =>
          recordLine([run, line, record, bsk, mentions]),
        );
        return copyLinesIn(tx, sql`${storedRecords} (run, line, record, bsk, mentions)`, lines);
      }
      const rows = new BinaryRows(records.reduce((sum, { record }) => sum + record.length + 48, 1024));
      for (const { line, bsk = noKey, record } of records)
        rows.row(4).integer(run).integer(line).text(record).bigint(bsk);
      tx.copyIn(sql`${storedRecords} (run, line, record, bsk)`, rows);
    },

    async find(filter) {
      const rows = await forReading(tx, table).query(sql`
        select run, line, bsk, record, to_json(mentions) as mentions from ${selected(filter)} order by run, line`);
      return rows.map(({ run, line, bsk, record, mentions }) => ({
        run: Number(run),
        line: Number(line),
        bsk: Number(bsk) === noKey ? undefined : Number(bsk),
        record: record as string,
        mentions: mentions ? JSON.parse(mentions) : undefined,
      }));
    },

    async count(filter) {
      const [row] = await forReading(tx, table).query(sql`select count(*) from ${selected(filter)}`);
      return Number(row?.count);
    },

    remove(filter) {
      if (!filter.shown) forChanging(tx, table).query(sql`delete from ${matching(storedRecords, filter)}`);
      if (!mayBeShown(filter)) return;
      const { runs, places, keys, except } = filter;
      if (runs && !places && !keys && !except) dropTemplates(tx, table, sql`run = any(${runs}::integer[])`);
      else excludeShown(filter);
    },

    async removeAndCount(filter) {
      const counts = await Promise.all([
        filter.shown ? [] : deleteStored(filter),
        mayBeShown(filter) ? excludeShown(filter) : [],
      ]);
      return counts.flat().reduce((sum, { count }) => sum + Number(count), 0);
    },

    async runsShown() {
      const rows = await tx.query(sql`select run from ${control} where staged and template is not null`);
      return rows.map(({ run }) => Number(run));
    },

    storeAllShown: () => storeAllShown(tx, table),
    storeShown: (run, keys) => storeShown(tx, table, sql`run = ${run} and ${isAmong(keys)}`),

    stopShowing(run, keys) {
      tx.query(sql`
        update ${control} set excluded_keys = excluded_keys + ${multirange(rangesOf(keys))}::int8multirange
        where run = ${run}`);
    },
  };
}
