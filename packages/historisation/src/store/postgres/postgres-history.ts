import { type Fragment, identifier, type SqlTransaction, sql } from '@red/core';
import { codecs, encodeField, join, nullField, raw, requireAutomaticChanges } from '@red/core/internal';
import type { VersionQuery } from '../../model/records/version-query.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import { BusinessTime } from '../../model/timeline/business-time.js';
import type { Known } from '../../model/timeline/key-history.js';
import { isAmong, openStamp, relationsOf } from '../../views/sql/relations.js';
import type { HistoryStore, Keys, RowSource } from '../ports/history-store.js';
import { forChanging, forReading } from './citus/shards.js';
import { cleanStatistics } from './clean-statistics.js';
import { copyLinesIn, copyLinesOut, FieldReader, forEachPart, queryKeys, queryLines } from './copy-lines.js';
import {
  keyedVersionColumns,
  knownColumns,
  knownFields,
  readByKey,
  readKeyedVersion,
  readPlace,
  readShortVersion,
  readStoredStatement,
  shortVersionColumns,
  statementColumns,
  statementFields,
  VersionLines,
  versionColumns,
} from './history-lines.js';
import { installListIndexes } from './list-indexes.js';
import type { PlanByIndex } from './plan-by-index.js';
import { hasKey } from './postgres-edited-keys.js';
import { postgresRows } from './postgres-rows.js';
import { closeOpenVersions, copyRevisedRows } from './revise-alike.js';
import { idOf } from './statistics/statistics-sql.js';
import { indexAsAnyLoader } from './table-indexes.js';
import { createIndexes } from './table-statements.js';
import { endsAmong, selectVersions } from './version-select.js';

export function postgresHistory(
  tx: SqlTransaction,
  table: StoredTable,
  planByIndex: PlanByIndex,
): HistoryStore {
  const { versions, storedStatements, columns } = relationsOf(tx.db, table);
  const { openEnd } = new BusinessTime(table);
  const emptyRow = table.columns.map(() => nullField).join('\t');
  const versionList = (leading: string): Fragment => sql`${raw(leading)}, ${versionColumns}, ${columns}`;
  const storedList = (leading: string): Fragment => sql`${raw(leading)}, ${statementColumns}, ${columns}`;
  const opening = 'bsk, bdomain, tdate_from, opened_run';
  const newVersions = sql`${versions} (${versionList(opening)})`;
  const newStatements = sql`${storedStatements} (${storedList(opening)})`;

  function ofKeys(domain: string, keys: Keys): Fragment {
    planByIndex(true);
    return sql`${hasKey(tx.db, table, keys)} and bdomain = ${domain}`;
  }

  const known = (after: string | undefined): Fragment =>
    after ? sql`tdate_to > ${after}` : sql`tdate_to = ${openStamp}`;

  function selectOf(list: Fragment, query: VersionQuery): Fragment {
    planByIndex(query.keys !== undefined);
    return selectVersions(table, list, versions, query);
  }

  function rowsFor(query: VersionQuery): RowSource {
    planByIndex(query.keys !== undefined);
    return postgresRows(forReading(tx, table), table, versions);
  }

  const linesOf = (query: Fragment): Promise<string[]> => copyLinesOut(forReading(tx, table), query);

  return {
    async versions(domain, keys, since, knownAfter) {
      const query = sql`
        select bsk, ${shortVersionColumns(openEnd)}, ${columns} from ${versions}
        where ${ofKeys(domain, keys)} and ${known(knownAfter)} and bdate_to >= ${since}`;
      return readByKey(await linesOf(query), (fields) => readShortVersion(fields, openEnd));
    },

    async storedStatements(domain, keys, since, knownAfter) {
      const query = sql`
        select ${storedList(`bsk, ${knownColumns}`)} from ${storedStatements}
        where ${ofKeys(domain, keys)} and ${known(knownAfter)} and stated_date >= ${since}`;
      return readByKey(await queryLines(forReading(tx, table), query), readStoredStatement);
    },

    forEachKeyAlive(domain, { from, to }, before, take) {
      planByIndex(false);
      // The keys come as a few long lists, which is much faster than a row for each.
      const query = sql`
        select string_agg(bsk::text, ',') from ${versions}
        where bdomain = ${domain} and tdate_from < ${before} and tdate_to >= ${before}
          and bdate_from < ${to} and bdate_to > ${from}
        group by bsk >> 16`;
      const takeAll = (lists: string[]): void => JSON.parse(`[${lists.join(',')}]`).forEach(take);
      return forEachPart(forReading(tx, table), query, takeAll);
    },

    storedKeys() {
      planByIndex(false);
      return queryKeys(forReading(tx, table), sql`select distinct bsk from ${versions}`);
    },

    keysToPrune({ business, technical }, lastFullDate) {
      planByIndex(false);
      const expired = sql`bdate_to <= ${business} or tdate_to <= ${technical}`;
      const query = sql`
        select bsk from ${versions} where ${expired}
        union
        select bsk from ${storedStatements} group by bsk
        having bool_or(${expired} or stated_date <= ${lastFullDate ?? null})
            or (count(*) > 1 and min(tdate_from) <= ${technical})`;
      return queryKeys(forReading(tx, table), query);
    },

    async heldValues({ name, type }, values, rows) {
      const given = sql`${values}::text[]::${raw(codecs[type].sqlType)}[]`;
      const found = await forReading(tx, table).query(sql`
        select distinct array_position(${given}, held) as place
        from (select ${identifier(name)} as held from ${versions} ${rows ? sql`limit ${rows}` : sql``}) as first
        where held = any(${given})`);
      return new Set(found.map(({ place }) => values[Number(place) - 1] as string));
    },

    async countDistinct({ name }, rows) {
      const [counts] = await forReading(tx, table).query(sql`
        select count(distinct bsk) as keys, count(distinct held::text collate "C") as different
        from (select bsk, ${identifier(name)} as held from ${versions} limit ${rows}) as first where held is not null`);
      return { keys: Number(counts?.keys), values: Number(counts?.different) };
    },

    cleanStatistics: (removedRows) => cleanStatistics(forChanging(tx, table), table, removedRows),

    revise(domain, run, revisions) {
      const closedKeys: number[] = [];
      const closedEnds: [bsk: number, to: string][] = [];
      const opened = new VersionLines(tx, newVersions);
      const stated: string[] = [];
      const shared = `${encodeField(domain)}\t${run.stamp}\t${run.id}`;
      for (const { bsk, revision } of revisions) {
        if (revision.closed.length > 0) closedKeys.push(bsk);
        for (const { to } of revision.closed) closedEnds.push([bsk, to]);
        for (const incoming of revision.storedStatements)
          stated.push(`${bsk}\t${shared}\t${statementFields(incoming, emptyRow)}`);
      }
      if (closedKeys.length > 0) {
        // Two lists instead of a join, which could be planned as a nested loop.
        forChanging(tx, table).query(sql`
          update ${versions} set tdate_to = ${run.stamp}, closed_run = ${run.id}
          where ${ofKeys(domain, closedKeys)} and tdate_to = ${openStamp}
            and ${endsAmong(table, closedEnds)}`);
      }
      // New versions come after the update, which would otherwise close them too.
      for (const { bsk, revision } of revisions)
        for (const version of revision.opened) opened.add(bsk, shared, version);
      opened.send();
      copyLinesIn(tx, newStatements, stated);
    },

    closeAlike: (domain, run, cases) =>
      closeOpenVersions(tx, table, run, (keys) => ofKeys(domain, keys), cases),
    openAlike: (domain, run, cases) => copyRevisedRows(tx, table, domain, run, cases),

    undo(domain, run, keys) {
      forChanging(tx, table).script(sql`
        delete from ${versions} where ${ofKeys(domain, keys)} and opened_run = ${run.id};
        delete from ${storedStatements} where ${ofKeys(domain, keys)} and opened_run = ${run.id};
        update ${versions} set tdate_to = ${openStamp}, closed_run = null
        where ${ofKeys(domain, keys)} and closed_run = ${run.id}`);
    },

    closeStatements(domain, reversed, by, keys) {
      forChanging(tx, table).query(sql`
        update ${storedStatements} set tdate_to = ${by.stamp}, closed_run = ${by.id}
        where ${ofKeys(domain, keys)} and opened_run = ${reversed}`);
    },

    replace(domain, histories) {
      const among = ofKeys(domain, [...histories.keys()]);
      forChanging(tx, table).script(sql`
        delete from ${versions} where ${among}; delete from ${storedStatements} where ${among}`);
      const leading = (item: Known): string => `${encodeField(domain)}\t${knownFields(item)}`;
      const list = `bsk, bdomain, ${knownColumns}`;
      const versionLines = new VersionLines(tx, sql`${versions} (${versionList(list)})`);
      const statementLines: string[] = [];
      for (const [bsk, history] of histories) {
        for (const item of history.versions) versionLines.add(bsk, leading(item), item);
        for (const item of history.storedStatements)
          statementLines.push(`${bsk}\t${leading(item)}\t${statementFields(item, emptyRow)}`);
      }
      versionLines.send();
      copyLinesIn(tx, sql`${storedStatements} (${storedList(list)})`, statementLines);
    },

    buildIndexes() {
      if (!table.distributed) return indexAsAnyLoader(tx, table);
      requireAutomaticChanges(tx.db, `Table "${table.name}" has no indexes yet`);
      forReading(tx, table).script(createIndexes(tx.db, table));
    },

    // It asks about the stored statements, because a grant can give the versions an index before the first load.
    async hasIndexes() {
      const found = await tx.query(sql`select 1 from pg_index where indrelid = ${idOf(storedStatements)}`);
      return found.length > 0;
    },

    installDeclaredIndexes: () => installListIndexes(forReading(tx, table), table),

    async hasLongerValues(positions, bytes) {
      planByIndex(false);
      const names = positions.map((position) => identifier(table.columns[position]?.name as string));
      const size = join(
        names.map((name) => sql`coalesce(octet_length(${name}::text), 0)`),
        ' + ',
      );
      const found = await Promise.all(
        [versions, storedStatements].map((relation) =>
          forReading(tx, table).query(sql`select 1 from ${relation} where ${size} > ${bytes} limit 1`),
        ),
      );
      return found.flat().length > 0;
    },

    select: async (query) =>
      (await linesOf(selectOf(sql`${keyedVersionColumns}, ${columns}`, query))).map(readKeyedVersion),

    async everyRow(keys) {
      planByIndex(true);
      const lines = await linesOf(sql`
        select bsk, ${columns} from ${versions} where ${isAmong(keys)}
        union all
        select bsk, ${columns} from ${storedStatements} where ${isAmong(keys)} and stated_kind like 'row%'`);
      return readByKey(lines, (fields) => fields.rest());
    },

    selectRows: (query, keyed, take) => rowsFor(query).selectRows(query, keyed, take),
    countRows: (query) => rowsFor(query).countRows(query),

    async selectKeys(query) {
      // `readPlace` expects a field after the domain.
      const lines = await linesOf(selectOf(raw(`bsk, bdomain, ''::text`), query));
      return lines.map((line) => readPlace(new FieldReader(line)));
    },
  };
}
