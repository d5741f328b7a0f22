import { type Fragment, identifier, type SqlTransaction, sql } from '@red/core';
import { codecs, raw } from '@red/core/internal';
import { asJsonBy, asName, asText, redactColumns, type TextPlace } from '@red/surrogate-keys/internal';
import { redactReading } from '../../model/privacy/redact-run.js';
import type { DisposalStore, PlacedStaged, RecordPlace } from '../../model/records/privacy-records.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import { rangesOf } from '../../model/timeline/touched-keys.js';
import { isAmong, multirange, relationsOf } from '../../views/sql/relations.js';
import { cleanStatistics } from './clean-statistics.js';
import { blankSuffix } from './postgres-links.js';
import { selectRejects } from './postgres-staging.js';

function isAt(places: readonly RecordPlace[]): Fragment {
  const [runs, lines] = [places.map(({ run }) => run), places.map(({ line }) => line)];
  return sql`(run, line) in (select * from unnest(${runs}::integer[], ${lines}::integer[]))`;
}

export function postgresDisposal(tx: SqlTransaction, table: StoredTable): DisposalStore {
  const { staging, versions, storedStatements, rejects, control, fingerprints, links } = relationsOf(
    tx.db,
    table,
  );
  const fusion = tx.db.name('adm', 'fusion');
  const withColumns = [versions, storedStatements, ...(table.references.length > 0 ? [links] : [])];

  async function keysOf(query: Fragment): Promise<number[]> {
    const rows = await tx.query(sql`
      select json_agg(bsk order by bsk) as keys from (${query}) found group by bsk >> 20 order by bsk >> 20`);
    return rows.flatMap(({ keys }): number[] => JSON.parse(keys as string));
  }

  async function count(query: Fragment): Promise<number> {
    const [row] = await tx.query(sql`with found as (${query}) select count(*) from found`);
    return Number(row?.count);
  }

  async function selectStaged(condition: Fragment): Promise<PlacedStaged[]> {
    const rows = await tx.query(sql`
      select run, line, bsk, record, to_json(mentions) as mentions from ${staging} where ${condition} order by run, line`);
    return rows.map(({ run, line, bsk, record, mentions }) => ({
      run: Number(run),
      line: Number(line),
      bsk: Number(bsk),
      record: record as string,
      mentions: mentions ? JSON.parse(mentions) : undefined,
    }));
  }

  function unstage(places: readonly RecordPlace[]): void {
    // The two lists let the block index narrow the search.
    tx.query(sql`
      delete from ${staging}
      where run = any(${[...new Set(places.map(({ run }) => run))]}::integer[])
        and line = any(${places.map(({ line }) => line)}::integer[]) and (${isAt(places)}) is true`);
  }

  const fusing = (keys: readonly number[]): Fragment =>
    sql`table_name = ${table.name} and (${isAmong(keys)} or into_bsk = any(${keys}::bigint[]))`;

  return {
    relations: [...withColumns, staging, rejects, control],

    referring: (reference, parents) =>
      keysOf(sql`
        select distinct bsk from ${links}
        where parent_bsk = any(${parents}::bigint[]) and ht_reference in (${reference}, ${reference + blankSuffix})`),

    rejectsOf: (keys, mentions) =>
      selectRejects(tx, rejects, sql`${isAmong(keys)} or mentions && ${mentions}::text[]`),

    stagedOf: (keys) => selectStaged(isAmong(keys)),

    stagedMentioning: (mentions) =>
      selectStaged(sql`mentions is not null ${mentions ? sql`and mentions && ${mentions}::text[]` : sql``}`),

    removeRejects(places, purpose) {
      if (places.length === 0) return;
      unstage(places);
      tx.query(sql`
        with removed as (delete from ${rejects} where ${isAt(places)} returning run)
        update ${control} c set rejects_removed = rejects_removed + r.count
        from (select run, count(*) from removed group by run) r where r.run = c.run and ${purpose === undefined}::boolean`);
    },

    async replaceRejects(changed) {
      await tx.query(sql`
        update ${rejects} r set record = given.record, fields = given.fields::json
        from unnest(${changed.map(({ run }) => run)}::integer[], ${changed.map(({ line }) => line)}::integer[],
                    ${changed.map(({ record }) => record)}::text[], ${changed.map(({ fields }) => fields)}::text[])
          as given (run, line, record, fields)
        where (r.run, r.line) = (given.run, given.line)`);
    },

    unstage,

    unstageKeys: (keys, except) =>
      count(
        sql`delete from ${staging} where ${isAmong(keys)} and (${isAt(except)}) is not true returning run`,
      ),

    unstageRowless() {
      tx.query(sql`
        delete from ${staging} s
        where bsk <> 0
          and not exists (select from ${versions} v where v.bsk = s.bsk and (v.stated_run, v.stated_line) = (s.run, s.line))
          and not exists (select from ${storedStatements} e where e.bsk = s.bsk and (e.opened_run, e.stated_line) = (s.run, s.line)
                                                      and e.stated_kind = 'row')`);
    },

    emptyFingerprints() {
      // Deleting would take longer the more keys the table has. Only loads read them, and those wait.
      tx.script(sql`truncate ${fingerprints}`);
    },

    forgetReasons(keys) {
      tx.script(sql`
        update ${control} set reason = null
        where reason is not null and (touched_keys && ${multirange(rangesOf(keys))}::int8multirange
                                      or run in (select opened_run from ${fusion} where ${fusing(keys)}))`);
    },

    redactRuns(redactor, isAbout) {
      const columns: TextPlace['columns'] = {
        file_name: asName,
        author: asText,
        reason: asText,
        reading: asJsonBy(redactReading),
        cursor_name: asName,
        // The source is then read from its start.
        cursor_value: (value) => (redactor.names(value, 'any') ? null : value),
      };
      return redactColumns(tx, { relation: control, columns, about: sql`${isAbout}::boolean` }, redactor);
    },

    keylessRejects: (pattern) =>
      selectRejects(tx, rejects, sql`bsk is null and (record ~* ${pattern} or fields::text ~* ${pattern})`),

    async heldValues({ name, type }, values, rows) {
      const given = sql`${values}::text[]::${raw(codecs[type].sqlType)}[]`;
      const found = await tx.query(sql`
        select distinct array_position(${given}, held) as place
        from (select ${identifier(name)} as held from ${versions} ${rows ? sql`limit ${rows}` : sql``}) as first
        where held = any(${given})`);
      return new Set(found.map(({ place }) => values[Number(place) - 1] as string));
    },

    async countDistinct({ name }, rows) {
      const [counts] = await tx.query(sql`
        select count(distinct bsk) as keys, count(distinct held::text collate "C") as different
        from (select bsk, ${identifier(name)} as held from ${versions} limit ${rows}) as first where held is not null`);
      return { keys: Number(counts?.keys), values: Number(counts?.different) };
    },

    unfuse(keys) {
      tx.query(sql`delete from ${fusion} where ${fusing(keys)}`);
    },

    cleanStatistics: (removedRows) => cleanStatistics(tx, table, withColumns, removedRows),

    keysBehind({ business, technical }, lastFull) {
      const ended = sql`bdate_to <= ${business} or tdate_to <= ${technical}`;
      return keysOf(sql`
        select bsk from ${versions} where ${ended}
        union
        select bsk from ${storedStatements} group by bsk
        having bool_or(${ended} or stated_date <= ${lastFull ?? null}) or (count(*) > 1 and min(tdate_from) <= ${technical})`);
    },

    async strayRejects(committed, held) {
      const rows = await tx.query(sql`
        select run, line from ${rejects}
        where run = any(${held}::integer[])
           or (run = any(${committed}::integer[]) and bsk is null and mentions = '{}')`);
      return rows.map(({ run, line }) => ({ run: Number(run), line: Number(line) }));
    },

    countStaged: (runs) => count(sql`select from ${staging} where run = any(${runs}::integer[])`),
  };
}
