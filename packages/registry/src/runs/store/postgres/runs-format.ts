import { type Format, type Fragment, type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import { grantToWriters, join } from '@red/core/internal';

type RunTable = 'group' | 'run' | 'dependency' | 'log' | 'dataset' | 'datasetTable';

export function runTables(db: SqlDatabase): Record<RunTable, Fragment> {
  return db.slot(
    'registry/run-tables',
    () => ({
      group: db.name('adm', 'run_group'),
      run: db.name('adm', 'run'),
      dependency: db.name('adm', 'run_dependency'),
      log: db.name('adm', 'run_log'),
      dataset: db.name('adm', 'dataset'),
      datasetTable: db.name('adm', 'dataset_table'),
    }),
    { shared: true },
  );
}

/** `isLoaded` as a condition in SQL. */
export const isLoadedRun = sql`status = 'done' and kind <> 'reversal'`;

function createTables(tx: SqlTransaction): Promise<void> {
  const { group, run, dependency, log, dataset, datasetTable } = runTables(tx.db);
  return tx.script(sql`
    create table ${group} (
      id integer generated always as identity primary key,
      -- A digest of name and target, which together may be too long for an index.
      file_key text collate "C",
      file_name text,
      file_target text,
      business_date text collate "C"
    );
    create unique index on ${group} (file_key, business_date) nulls not distinct where file_key is not null;

    create table ${run} (
      id integer generated always as identity primary key,
      run_group integer not null references ${group},
      kind text not null,
      status text not null default 'running'
        check (status in ('running', 'done', 'skipped', 'failed', 'held', 'reversed')),
      table_name text,
      business_date text collate "C",
      dataset text,
      fact_family text,
      parser_version text,
      channel text,
      user_name text,
      parameters jsonb not null default '{}',
      checksum text,
      counts json not null default '{}',
      started_at timestamptz(3) not null default clock_timestamp(),
      ended_at timestamptz(3),
      -- The transaction, by which subscribers find what was committed since they last looked.
      done_in xid8,
      reverses integer,
      reversed_by integer,
      purged_by integer,
      -- Null where there is no process to watch.
      host text,
      pid integer,
      heartbeat_at timestamptz,
      admitted boolean not null default false
    );
    create index on ${run} (run_group);
    create index on ${run} (id) where status = 'running';
    create index on ${run} (done_in) where done_in is not null;
    create unique index run_enters_once on ${run} (run_group) where ${isLoadedRun};

    create table ${dependency} (
      run integer not null references ${run} on delete cascade,
      on_group integer not null,
      standing_at_start integer,
      primary key (run, on_group)
    );
    create index on ${dependency} (on_group);

    create table ${log} (
      run integer not null references ${run} on delete cascade,
      position bigint generated always as identity,
      at timestamptz(3) not null default clock_timestamp(),
      level text not null,
      code text not null,
      message text not null,
      details json not null default '{}',
      primary key (run, position)
    );

    create table ${dataset} (name text primary key, description text);
    create table ${datasetTable} (
      dataset text not null references ${dataset} on delete cascade,
      table_name text not null,
      primary key (dataset, table_name)
    )`);
}

/** Those of the identity columns of runs and their groups. */
export function idSequences(db: SqlDatabase): [run: Fragment, group: Fragment] {
  return [db.name('adm', 'run_id_seq'), db.name('adm', 'run_group_id_seq')];
}

function upgradeToVersion2(tx: SqlTransaction): Promise<void> {
  const { group, run } = runTables(tx.db);
  // These find a landed file by name, checksum and parameters. They hold hashes, so any length of text fits.
  return tx.script(sql`
    create index on ${group} using hash (file_name);
    create index on ${run} using hash (checksum);
    create index on ${run} using gin (parameters jsonb_path_ops) with (fastupdate = off) where parameters <> '{}';
    ${grantToWriters(run, sql`select, update on sequence ${join(idSequences(tx.db))}`)}`);
}

/** The stored format of runs, their log and data sets. Pass it to `migrate` before you call a function with a `tx`. */
export const runsFormat: Format = { component: 'runs', migrations: [createTables, upgradeToVersion2] };
