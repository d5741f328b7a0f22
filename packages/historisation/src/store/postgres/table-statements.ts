import { type Column, type Fragment, identifier, type SqlDatabase, sql } from '@red/core';
import { asSeparateStatements, codecs, join, raw } from '@red/core/internal';
import type { StoredTable } from '../../model/table/stored-table.js';
import { openStamp, referringColumns, relationsOf } from '../../views/sql/relations.js';
import { allIndexes, indexedNames, parentIndexes } from './table-indexes.js';

export function declaration({ name, type }: Column): Fragment {
  return sql`${identifier(name)} ${raw(codecs[type].sqlType)}`;
}

/** The Postgres tables that have the declared columns, or some of them. The versions come first. */
export function relationsWithColumns(db: SqlDatabase, table: StoredTable): Fragment[] {
  const { versions, storedStatements, links } = relationsOf(db, table);
  return [versions, storedStatements, ...(table.references.length > 0 ? [links] : [])];
}

export function createTables(db: SqlDatabase, table: StoredTable): Fragment {
  const relations = relationsOf(db, table);
  const { storedRecords, versions, storedStatements, rejects, control, fingerprints, moment } = relations;
  const declared = join(table.columns.map(declaration));
  const bothAxes = sql`
      bsk bigint not null,
      tdate_from timestamptz not null,
      tdate_to timestamptz not null default ${openStamp},
      bdate_from ${moment} not null,
      bdate_to ${moment} not null,
      opened_run integer not null,
      closed_run integer`;

  return sql`
    create table ${versions} (
      ${bothAxes},
      stated_run integer not null,
      stated_line integer,
      bdomain text not null,
      ${declared}
    );

    create table ${storedStatements} (
      ${bothAxes},
      stated_line integer,
      stated_date ${moment} not null,
      stated_sequence numeric,
      stated_kind text not null check (stated_kind in ('row', 'absent', 'silent') or stated_kind like 'row %'),
      bdomain text not null,
      ${declared}
    );

    create table ${storedRecords} (
      run integer not null,
      line integer not null,
      bsk bigint not null,
      record text not null,
      mentions text[]
    );
    alter table ${storedRecords} alter record set statistics 0, alter mentions set statistics 0;

    -- They have no primary key. Without this, a publication for all tables would forbid UPDATE and DELETE.
    alter table ${versions} replica identity full;
    alter table ${storedStatements} replica identity full;
    alter table ${storedRecords} replica identity full;

    create table ${rejects} (
      run integer not null,
      line integer not null,
      bsk bigint,
      bdomain text not null,
      bdate ${moment} not null,
      column_name text,
      code text not null,
      reason text not null,
      record text not null,
      fields json not null,
      mentions text[] not null,
      replayed_by integer,
      primary key (run, line)
    );
    alter table ${rejects}
      alter record set statistics 0, alter fields set statistics 0, alter mentions set statistics 0;
    create index on ${rejects} (bsk);
    create index on ${rejects} using gin (mentions);

    create table ${control} (
      run integer primary key,
      run_group integer not null,
      mode text not null check (mode in ('full', 'delta', 'correction', 'edit', 'reversal', 'fusion')),
      bdomain text not null,
      bdate ${moment} not null,
      tdate timestamptz not null,
      definition_version integer not null,
      counts jsonb not null,
      missing integer not null,
      staged boolean not null,
      file_name text,
      reading json,
      cursor_name text,
      cursor_value text,
      forced text,
      author text,
      reason text,
      reverses integer,
      reversed_by integer,
      purged boolean not null default false,
      rejects_removed integer not null default 0,
      touched_keys int8multirange not null,
      touched_first ${moment} not null,
      touched_last ${moment} not null,
      arrival text collate "C",
      template jsonb,
      excluded_keys int8multirange
    );
    alter table ${control} alter touched_keys set storage external, alter excluded_keys set storage external;
    alter table ${control}
      alter reason set statistics 0, alter cursor_value set statistics 0, alter template set statistics 0;
    create index on ${control} (bdomain, bdate) where mode = 'full';
    create index on ${control} (tdate) where staged;
    create index on ${control} (cursor_name, tdate) where cursor_name is not null;
    create index on ${control} (tdate);
    -- An expression, so that no plan looks for the last of these runs among all edits, by the index above.
    create unique index on ${control} ((tdate at time zone 'UTC')) where mode <> 'edit';
    create index on ${control} (bdomain) where arrival is not null;
    create index on ${control} (bdomain, tdate) where mode = 'reversal';
    create index on ${control} (tdate) where mode = 'edit';
    create index on ${control} (author, tdate) where mode = 'edit' and author is not null;

    -- A cache: it needs no log, and a crash empties it.
    create unlogged table ${fingerprints} (
      bdomain text not null,
      segment integer not null,
      run integer not null,
      seed bigint not null,
      signature text not null,
      entries bytea not null,
      primary key (bdomain, segment)
    );
    alter table ${fingerprints} alter entries set storage external, alter entries set statistics 0`;
}

export function createIndexes(db: SqlDatabase, table: StoredTable): Fragment {
  return asSeparateStatements(allIndexes(db, table));
}

export function indexParents(db: SqlDatabase, table: StoredTable): Fragment {
  return asSeparateStatements(parentIndexes(indexedNames(db, table)));
}

export function createLinks(db: SqlDatabase, table: StoredTable): Fragment {
  const { links } = relationsOf(db, table);
  return sql`
    create table ${links} (
      bsk bigint not null,
      parent_bsk bigint not null,
      ht_reference text not null,
      ${join(referringColumns(table).map(declaration))}
    );
    alter table ${links} replica identity full;
    create index on ${links} (bsk)`;
}
