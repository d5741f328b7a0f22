import { type Fragment, identifier, type SqlTransaction, sql } from '@red/core';
import {
  codecs,
  decodeField,
  encodeField,
  nullField,
  raw,
  requireAutomaticChanges,
  withLiterals,
} from '@red/core/internal';
import type { VersionQuery } from '../../model/records/version-query.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import type { Known } from '../../model/timeline/key-history.js';
import { keysIn, rangesOf } from '../../model/timeline/touched-keys.js';
import { isAmong, openStamp, relationsOf } from '../../views/sql/relations.js';
import type { HistoryStore } from '../ports/history-store.js';
import { shardsOf } from './citus/shards.js';
import { cleanStatistics } from './clean-statistics.js';
import { copyLinesIn, copyLinesOut, FieldReader, forEachPart, queryKeys, queryLines } from './copy-lines.js';
import {
  knownColumns,
  knownFields,
  readPlace,
  readStoredStatement,
  readVersion,
  statementColumns,
  statementFields,
  VersionLines,
  versionColumns,
} from './history-lines.js';
import { createIndexes } from './table-statements.js';
import { endsAmong, versionClauses } from './version-select.js';

export function postgresHistory(tx: SqlTransaction, table: StoredTable): HistoryStore {
  const { versions, storedStatements, columns } = relationsOf(tx.db, table);
  const shards = shardsOf(tx, table);
  const emptyRow = table.columns.map(() => nullField).join('\t');
  const versionList = (leading: string): Fragment => sql`${raw(`${leading}, ${versionColumns}`)}, ${columns}`;
  const storedList = (leading: string): Fragment =>
    sql`${raw(`${leading}, ${statementColumns}`)}, ${columns}`;

  const opening = 'bsk, bdomain, tdate_from, opened_run';
  const newVersions = sql`${versions} (${versionList(opening)})`;
  const newStatements = sql`${storedStatements} (${storedList(opening)})`;

  // A table that was just loaded has no statistics, and the planner would scan it for a long list of keys.
  let byIndex = false;
  function planByIndex(wanted: boolean): void {
    if (wanted !== byIndex) tx.query(sql`set local enable_seqscan to ${raw(wanted ? 'off' : 'default')}`);
    byIndex = wanted;
  }

  function ofKeys(domain: string, keys: readonly number[]): Fragment {
    planByIndex(true);
    return sql`${isAmong(keys)} and bdomain = ${domain}`;
  }

  async function byKey<Item>(
    lines: Promise<string[]>,
    read: (fields: FieldReader) => Item,
  ): Promise<Map<number, Item[]>> {
    const found = new Map<number, Item[]>();
    for (const line of await lines) {
      const fields = new FieldReader(line);
      const bsk = fields.number();
      const item = read(fields);
      if (!found.get(bsk)?.push(item)) found.set(bsk, [item]);
    }
    return found;
  }

  const known = (after: string | undefined): Fragment =>
    after ? sql`tdate_to > ${after}` : sql`tdate_to = ${openStamp}`;

  function selectOf(list: Fragment, query: VersionQuery): Fragment {
    planByIndex(query.keys !== undefined);
    return sql`select ${list} from ${versions} ${versionClauses(table, query)}`;
  }

  const select = (list: Fragment, query: VersionQuery): Promise<string[]> =>
    copyLinesOut(shards.forReading(), selectOf(list, query));

  /** The keys come as a few long lists, which is much faster than a row for each. */
  function forEachKey(condition: Fragment, take: (bsk: number) => void): Promise<void> {
    planByIndex(false);
    return forEachPart(
      shards.forReading(),
      sql`select string_agg(bsk::text, ',') from ${versions} where ${condition} group by bsk >> 16`,
      (lists) => JSON.parse(`[${lists.join(',')}]`).forEach(take),
    );
  }

  return {
    versions: (domain, keys, since, knownAfter) =>
      byKey(
        copyLinesOut(
          shards.forReading(),
          sql`select ${versionList(`bsk, ${knownColumns}`)} from ${versions}
            where ${ofKeys(domain, keys)} and ${known(knownAfter)} and bdate_to >= ${since}`,
        ),
        readVersion,
      ),

    storedStatements: (domain, keys, since, knownAfter) =>
      byKey(
        queryLines(
          shards.forReading(),
          sql`select ${storedList(`bsk, ${knownColumns}`)} from ${storedStatements}
            where ${ofKeys(domain, keys)} and ${known(knownAfter)} and stated_date >= ${since}`,
        ),
        readStoredStatement,
      ),

    forEachKeyAlive: (domain, { from, to }, before, take) =>
      forEachKey(
        sql`bdomain = ${domain} and tdate_from < ${before} and tdate_to >= ${before}
            and bdate_from < ${to} and bdate_to > ${from}`,
        take,
      ),

    async storedKeys() {
      const keys: number[] = [];
      await forEachKey(raw('true'), (bsk) => keys.push(bsk));
      return keysIn(rangesOf(keys));
    },

    keysToPrune({ business, technical }, lastFullDate) {
      planByIndex(false);
      const expired = sql`bdate_to <= ${business} or tdate_to <= ${technical}`;
      return queryKeys(
        shards.forReading(),
        sql`select bsk from ${versions} where ${expired}
            union
            select bsk from ${storedStatements} group by bsk
            having bool_or(${expired} or stated_date <= ${lastFullDate ?? null})
                or (count(*) > 1 and min(tdate_from) <= ${technical})`,
      );
    },

    async heldValues({ name, type }, values, rows) {
      const given = sql`${values}::text[]::${raw(codecs[type].sqlType)}[]`;
      const found = await shards.forReading().query(sql`
        select distinct array_position(${given}, held) as place
        from (select ${identifier(name)} as held from ${versions} ${rows ? sql`limit ${rows}` : sql``}) as first
        where held = any(${given})`);
      return new Set(found.map(({ place }) => values[Number(place) - 1] as string));
    },

    async countDistinct({ name }, rows) {
      const [counts] = await shards.forReading().query(sql`
        select count(distinct bsk) as keys, count(distinct held::text collate "C") as different
        from (select bsk, ${identifier(name)} as held from ${versions} limit ${rows}) as first where held is not null`);
      return { keys: Number(counts?.keys), values: Number(counts?.different) };
    },

    cleanStatistics: (removedRows) => cleanStatistics(shards.forChanging(), table, removedRows),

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
        shards.forChanging().query(sql`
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

    undo(domain, run, keys) {
      shards.forChanging().script(sql`
        delete from ${versions} where ${ofKeys(domain, keys)} and opened_run = ${run.id};
        delete from ${storedStatements} where ${ofKeys(domain, keys)} and opened_run = ${run.id};
        update ${versions} set tdate_to = ${openStamp}, closed_run = null
        where ${ofKeys(domain, keys)} and closed_run = ${run.id}`);
    },

    closeStatements(domain, reversed, by, keys) {
      shards.forChanging().query(sql`
        update ${storedStatements} set tdate_to = ${by.stamp}, closed_run = ${by.id}
        where ${ofKeys(domain, keys)} and opened_run = ${reversed}`);
    },

    replace(domain, histories) {
      const among = ofKeys(domain, [...histories.keys()]);
      shards
        .forChanging()
        .script(sql`delete from ${versions} where ${among}; delete from ${storedStatements} where ${among}`);
      const list = `bsk, bdomain, ${knownColumns}`;
      const versionLines = new VersionLines(tx, sql`${versions} (${versionList(list)})`);
      const statementLines: string[] = [];
      for (const [bsk, history] of histories) {
        const leading = (item: Known): string => `${encodeField(domain)}\t${knownFields(item)}`;
        for (const item of history.versions) versionLines.add(bsk, leading(item), item);
        for (const item of history.storedStatements) {
          statementLines.push(`${bsk}\t${leading(item)}\t${statementFields(item, emptyRow)}`);
        }
      }
      versionLines.send();
      copyLinesIn(tx, sql`${storedStatements} (${storedList(list)})`, statementLines);
    },

    buildIndexes() {
      requireAutomaticChanges(tx.db, `Table "${table.name}" has no indexes yet`);
      shards.forReading().script(createIndexes(tx.db, table));
    },

    // It asks about the stored statements, because a grant can give the versions an index before the first load.
    hasIndexes: async () =>
      (
        await tx.query(
          sql`select 1 from pg_index where indrelid = ${withLiterals(storedStatements)}::regclass`,
        )
      ).length > 0,

    select: async (query) =>
      (await select(versionList(`bsk, bdomain, ${knownColumns}`), query)).map((line) => {
        const fields = new FieldReader(line);
        const key = readPlace(fields);
        return Object.assign(readVersion(fields), key);
      }),

    everyRow(keys) {
      planByIndex(true);
      return byKey(
        copyLinesOut(
          shards.forReading(),
          sql`select bsk, ${columns} from ${versions} where ${isAmong(keys)}
            union all
            select bsk, ${columns} from ${storedStatements} where ${isAmong(keys)} and stated_kind = 'row'`,
        ),
        (fields) => fields.rest(),
      );
    },

    selectRows: (query, keyed, take) =>
      forEachPart(
        shards.forReading(),
        selectOf(keyed ? sql`bsk, bdomain, ${columns}` : columns, query),
        take,
      ),

    selectKeys: async (query) =>
      (await select(raw('bsk, bdomain'), query)).map((line) => {
        const fields = new FieldReader(line);
        return { bsk: fields.number(), domain: decodeField(fields.rest()) as string };
      }),
  };
}
