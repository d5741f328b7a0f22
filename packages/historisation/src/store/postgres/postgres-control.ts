import type { Fragment, SqlDatabase } from '@red/core';
import { type SqlTransaction, sql } from '@red/core';
import { fixedStatement, join, raw } from '@red/core/internal';
import { asJsonBy, redactColumns } from '@red/surrogate-keys/internal';
import { runRedaction } from '../../model/privacy/redact-run.js';
import { type ControlRecord, noCounts } from '../../model/records/records.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import { type KeyRanges, rangesOf } from '../../model/timeline/touched-keys.js';
import { queryRecords } from '../../views/sql/query-records.js';
import { combine, multirange, relationsOf } from '../../views/sql/relations.js';
import type { ControlStore } from '../ports/control-store.js';
import { startShowing } from './shown-records.js';

const recordColumns = sql`
  run, run_group as "group", mode, bdomain as domain, bdate::text as date, tdate::text as stamp, arrival,
  definition_version as "definitionVersion", counts, missing, staged, file_name as "fileName", reading,
  case when cursor_name <> ''
       then json_strip_nulls(json_build_object('name', cursor_name, 'value', cursor_value)) end as cursor,
  forced, author, reason, reverses, reversed_by as "reversedBy", purged, rejects_removed as "rejectsRemoved"`;

/** With max(), a plan that was made while the table was small would read all runs. */
function stateQuery(db: SqlDatabase, table: StoredTable): Fragment {
  const [{ control }, policy] = [relationsOf(db, table), db.name('adm', 'table_policy')];
  return sql`
    select (select tdate from ${control} order by tdate desc limit 1) as last,
           (select tdate from ${control} where mode <> 'edit' order by tdate at time zone 'UTC' desc limit 1) as last_exclusive,
           to_json(array(select table_name from ${policy} where has_erased)) as erased, horizon, has_restricted
    from (select) one left join ${policy} on table_name = ${table.name}`;
}

export function postgresControl(tx: SqlTransaction, table: StoredTable): ControlStore {
  const { control } = relationsOf(tx.db, table);
  return {
    async lastStamp(beforeRun) {
      const later = sql`select tdate from ${control} where run > ${beforeRun ?? null}`;
      const isEarlier = sql`tdate < (select coalesce(min(tdate), 'infinity') from (${later} offset 0) later)`;
      const [row] = await tx.query(sql`
        select max(tdate) as stamp from ${control} where ${beforeRun === undefined ? raw('true') : isEarlier}`);
      return row?.stamp ?? undefined;
    },

    async state() {
      const query = fixedStatement(tx.db, `historisation/state of ${table.name}`, () =>
        stateQuery(tx.db, table),
      );
      const [row] = await tx.query<Record<string, string | null>>(query);
      return {
        lastStamp: row?.last ?? undefined,
        lastExclusiveStamp: row?.last_exclusive ?? undefined,
        horizon: row?.horizon ? JSON.parse(row.horizon) : undefined,
        erasedTables: JSON.parse(row?.erased ?? '[]'),
        restricted: row?.has_restricted === 't',
      };
    },

    async firstStamp() {
      const [row] = await tx.query(sql`select min(tdate) as stamp from ${control}`);
      return row?.stamp ?? undefined;
    },

    async list(query) {
      const { runs, domain, fullSince, committedAfter, stagedBefore, cursorNames, touching, modes, last } =
        query;
      const select = sql`
        select ${recordColumns} from ${control}
        where ${combine('and', [
          runs && sql`run = any(${runs}::integer[])`,
          domain !== undefined && sql`bdomain = ${domain}`,
          modes && sql`mode in (${join(modes)})`,
          fullSince && sql`mode = 'full' and reversed_by is null and bdate >= ${fullSince}`,
          committedAfter && sql`tdate > ${committedAfter}`,
          // Without the lower bound, the planner expects many old runs to be staged still, and reads them all.
          stagedBefore &&
            sql`staged and tdate < ${stagedBefore} and tdate >= (select tdate from ${control} where staged order by tdate limit 1)`,
          cursorNames && sql`cursor_name in (${join(cursorNames.map((name) => sql`${name}`))})`,
          query.notReversed && sql`reversed_by is null`,
          query.reversalsAfter && sql`mode = 'reversal' and tdate > ${query.reversalsAfter}`,
          query.hasArrival && sql`arrival is not null`,
          query.hasReason && sql`reason is not null`,
          touching && sql`touched_keys && ${multirange(rangesOf(touching))}::int8multirange`,
        ])}
        order by ${last === undefined ? raw('tdate, run') : sql`tdate desc, run desc limit ${last}`}`;
      const records = await queryRecords<ControlRecord>(tx, select);
      if (last !== undefined) records.reverse();
      return records.map((record) => Object.assign(record, { counts: { ...noCounts, ...record.counts } }));
    },

    async lastEdits({ authors, since, before, limit }) {
      // With `= any`, the author stays a part of the order, which only the index on both can give.
      const newest = sql`(
        select run, tdate from ${control}
        where ${combine('and', [
          sql`mode = 'edit'`,
          authors && sql`author = any(array[wanted.name])`,
          since && sql`tdate >= ${since}`,
          before &&
            sql`tdate <= ${before.stamp} and (tdate < ${before.stamp} or run < ${before.run}::bigint)`,
        ])}
        order by ${raw(authors ? 'author desc, ' : '')} tdate desc fetch first (${limit}::bigint) rows with ties) as newest`;
      const rows = await tx.query<{ run: string; tdate: string }>(sql`
        select run, tdate from ${authors ? sql`unnest(${authors}::text[]) as wanted (name), lateral ${newest}` : newest}
        order by tdate desc, run desc limit ${limit}`);
      return rows.map(({ run, tdate }) => ({ run: Number(run), stamp: tdate }));
    },

    async touchedKeys({ domain, runs, committedAfter, overlapping, correctedAfter, deltasAfter }) {
      const [row] = await tx.query(sql`
        select range_agg(touched_keys) as keys from ${control}
        where ${combine('and', [domain !== undefined && sql`bdomain = ${domain}`])} and ${combine('or', [
          runs && sql`run = any(${runs}::integer[])`,
          committedAfter && sql`tdate > ${committedAfter}`,
          overlapping && sql`touched_last >= ${overlapping[0]} and touched_first <= ${overlapping[1]}`,
          correctedAfter &&
            sql`mode in ('correction', 'edit') and reversed_by is null and touched_last > ${correctedAfter}`,
          deltasAfter && sql`mode = 'delta' and reversed_by is null and touched_last > ${deltasAfter}`,
        ])}`);
      // `{[1,5),[7,8)}` is JSON but for its brackets.
      return JSON.parse(`[${row?.keys?.slice(1, -1).replaceAll(')', ']') ?? ''}]`) as KeyRanges;
    },

    add(record, { keys, first, last }) {
      tx.query(sql`
        insert into ${control} (
          run, run_group, mode, bdomain, bdate, tdate, definition_version, counts, missing, staged, file_name,
          reading, forced, author, reason, reverses, cursor_name, cursor_value, touched_keys, touched_first, touched_last,
          arrival
        ) values (
          ${record.run}, ${record.group}, ${record.mode}, ${record.domain}, ${record.date}, ${record.stamp},
          ${record.definitionVersion}, ${JSON.stringify(record.counts)}, ${record.missing}, ${record.staged},
          ${record.fileName ?? null}, ${record.reading ? JSON.stringify(record.reading) : null},
          ${record.forced ?? null}, ${record.author ?? null}, ${record.reason ?? null}, ${record.reverses ?? null},
          ${record.cursor?.name ?? null}, ${record.cursor?.value ?? null},
          ${multirange(keys)}, ${first}, ${last}, ${record.arrival ?? null}
        )`);
      if (record.template) startShowing(tx, table, record.run, record.template, keys);
    },

    update(runs, change) {
      const { reversedBy, staged, purged, reading, cursor, reason, forced, moreRejectsRemoved } = change;
      const assignments = [
        reversedBy !== undefined && sql`reversed_by = ${reversedBy}`,
        staged !== undefined && sql`staged = ${staged}`,
        purged !== undefined && sql`purged = ${purged}`,
        'reading' in change && sql`reading = ${reading ? JSON.stringify(reading) : null}`,
        'cursor' in change &&
          sql`cursor_name = ${cursor?.name ?? null}, cursor_value = ${cursor?.value ?? null}`,
        'reason' in change && sql`reason = ${reason ?? null}`,
        forced !== undefined && sql`forced = ${forced}`,
        moreRejectsRemoved !== undefined && sql`rejects_removed = rejects_removed + ${moreRejectsRemoved}`,
      ].filter((assignment) => assignment !== false);
      tx.query(sql`update ${control} set ${join(assignments)} where run = any(${runs}::integer[])`);
    },

    redact(redactor, isAbout) {
      const redact = runRedaction(redactor, isAbout);
      const columns = {
        file_name: redact.fileName,
        author: redact.author,
        reason: redact.reason,
        reading: asJsonBy(redact.reading),
        cursor_name: redact.cursorName,
        cursor_value: (value: string) => redact.cursorValue(value) ?? null,
      };
      return redactColumns(tx, { relation: control, columns }, redactor);
    },
  };
}
