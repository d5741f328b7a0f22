import { type Fragment, identifier, type SqlTransaction, sql } from '@red/core';
import { awaitAnyWorkers, join, raw, withLiterals } from '@red/core/internal';
import type { StoredColumn, StoredTable } from '../../model/table/stored-table.js';
import { stillKnown } from '../../model/timeline/business-time.js';
import { earliest, latest } from '../../model/timeline/intervals.js';
import { allowJoinsAcrossShards } from '../../views/ddl/citus-views.js';
import { combine, isAmong, openStamp, relationsOf } from '../../views/sql/relations.js';
import type { CheckStore, QueryOutcome } from '../ports/check-store.js';
import { forReading } from './citus/shards.js';
import { sortable } from './column-sql.js';
import { queryKeys } from './copy-lines.js';
import type { PlanByIndex } from './plan-by-index.js';
import { idOf } from './statistics/statistics-sql.js';

const isOpen = sql`tdate_to = ${openStamp}`;

const known = (before: string | undefined): Fragment =>
  before ? sql`tdate_from < ${before} and tdate_to >= ${before}` : isOpen;

const validWithin = (first: string, last: string): Fragment =>
  sql`bdate_to > ${first} and bdate_from <= ${last}`;

export function postgresChecks(tx: SqlTransaction, table: StoredTable, planByIndex: PlanByIndex): CheckStore {
  const { versions, columns } = relationsOf(tx.db, table);
  const columnAt = (position: number): StoredColumn => table.columns[position] as StoredColumn;

  return {
    keysSharingValues(domain, positions, keys) {
      planByIndex(keys !== undefined, 'anew');
      const terms = positions.map((position) => sortable(columnAt(position)));
      const filled = combine(
        'and',
        terms.map((term) => sql`${term} is not null`),
      );
      const believed = sql`from ${versions} where ${isOpen} and bdomain = ${domain} and ${filled}`;
      const isShared = raw('having min(bsk) <> max(bsk)');
      const grouped = (only: Fragment): Fragment =>
        sql`select array_agg(bsk) as keys ${believed} and ${only} group by ${join(terms)} ${isShared}`;
      const groups = (): Fragment => {
        if (!keys) return grouped(raw('true'));
        const wanted = sql`select distinct ${join(terms)} ${believed} and ${isAmong(keys)}`;
        // Citus cannot look into all shards for each row of another query.
        if (table.distributed) return grouped(sql`(${join(terms)}) in (${wanted} offset 0)`);
        const equal = positions.map(
          (position) =>
            sql`${sortable(columnAt(position))} = ${identifier('wanted', columnAt(position).name)}`,
        );
        return sql`
          select same.keys from (${wanted}) wanted,
          lateral (select array_agg(bsk) as keys ${believed} and ${combine('and', equal)} ${isShared}) same`;
      };
      return queryKeys(
        forReading(tx, table),
        sql`select distinct unnest(keys) as bsk from (${groups()}) shared`,
      );
    },

    async sums(domain, keys, position, viewpoints) {
      planByIndex(keys !== undefined, 'anew');
      const total =
        position === undefined ? raw('count(*)') : sql`sum(${identifier(columnAt(position).name)})`;
      const sums = viewpoints.map(
        ({ on, before }) =>
          sql`coalesce(${total} filter (where ${known(before)} and ${validWithin(on, on)}), 0)`,
      );
      const dates = viewpoints.map(({ on }) => on);
      const since = earliest(viewpoints.map(({ before = stillKnown }) => before));
      const query = sql`
        select ${join(sums)} from ${versions}
        where ${combine('and', [keys && isAmong(keys)])} and tdate_to >= ${since}
          and ${validWithin(earliest(dates), latest(dates))} and bdomain = ${domain}`;
      const [row] = await forReading(tx, table).query<string[]>({ ...query, asLists: true });
      return row as string[];
    },

    async mayUndo() {
      const [row] = await tx.query(sql`select has_table_privilege(${idOf(versions)}, 'update') as may`);
      return row?.may === 't';
    },

    async runQuery({ domain, run, keys, firstDate, lastDate }, query) {
      const onDates = sql`${validWithin(firstDate, lastDate)} and bdomain = ${domain}`;
      const rows = (condition: Fragment): Fragment =>
        sql`not materialized (select bsk, bdate_from, bdate_to, ${columns} from ${versions} where ${condition})`;
      const stated = sql`opened_run = ${run.id} and stated_run = ${run.id} and ${isOpen} and bdomain = ${domain}`;
      planByIndex(false, 'anew');
      // The query may read other tables, which Citus has distributed even if this one is not.
      await awaitAnyWorkers(tx);
      tx.query(allowJoinsAcrossShards);
      // The line break ends a `--` comment that the query may end with.
      return countReadOnly(
        tx,
        sql`
          with rows_after as ${rows(sql`${isOpen} and ${onDates}`)},
               rows_before as ${rows(sql`${known(run.stamp)} and ${onDates}`)},
               rows_changed as ${rows(combine('and', [stated, keys && isAmong(keys)]))}
          select count(*) from (${raw(query)}\n) failing`,
      );
    },
  };
}

/**
 * Runs a query in a read-only subtransaction. That always ends with an error, which undoes whatever settings the query has
 * changed. The message of an error is passed on only where it speaks of the query, since others can quote a row.
 */
async function countReadOnly(tx: SqlTransaction, query: Fragment): Promise<QueryOutcome> {
  const block = sql`
    declare
      outcome jsonb;
      counted bigint;
    begin
      begin
        set local transaction_read_only = on;
        execute ${withLiterals(query)} into counted;
        outcome := jsonb_build_object('rows', counted);
        raise exception 'done';
      exception
        when transaction_rollback or lock_not_available or insufficient_resources or connection_exception then raise;
        when syntax_error_or_access_rule_violation or feature_not_supported or read_only_sql_transaction then
          outcome := jsonb_build_object('problem', sqlerrm);
        when data_exception then
          outcome := jsonb_build_object('problem', 'it fails on a value, as a cast or a division can (SQLSTATE ' || sqlstate || ')');
        when others then
          outcome := coalesce(outcome, jsonb_build_object('problem', 'Postgres reported the error ' || sqlstate));
      end;
      perform set_config('red.check_outcome', outcome::text, true);
    end`;
  const [, [row]] = await Promise.all([
    tx.script(sql`do ${withLiterals(block)}`),
    tx.query(sql`select current_setting('red.check_outcome') as outcome`),
  ]);
  return JSON.parse(row?.outcome as string);
}
