import type { Layout, Type } from './layout.js';

// Re-implementations of two algorithms, not measurements of a product. Both start from the table `staging`.

const listOf = (alias: string, names: readonly string[]): string =>
  names.map((name) => `${alias}.${name}`).join(', ');

const comparedOf = ({ columns, key, untracked }: Layout): string[] =>
  Object.keys(columns).filter((name) => !key.includes(name) && name !== untracked);

const sameKey = ({ key }: Layout): string => key.map((name) => `o.${name} = s.${name}`).join(' and ');

const inPostgres: Partial<Record<Type, string>> = {
  timestamp: 'timestamptz',
  double: 'double precision',
  json: 'jsonb',
};

export function declarationsOf({ columns }: Pick<Layout, 'columns'>): string {
  return Object.entries(columns)
    .map(([name, type]) => `${name} ${inPostgres[type] ?? type}`)
    .join(', ');
}

/** The statements around a CSV file's way into `staging`. */
export function stagingOf(layout: Layout): Record<'create' | 'copy' | 'analyze' | 'drop', string> {
  if (layout.dialect !== 'european') {
    return {
      create: `create unlogged table staging (${declarationsOf(layout)})`,
      copy: 'copy staging from stdin (format csv, header)',
      analyze: 'analyze staging',
      drop: 'drop table staging',
    };
  }
  // COPY reads no decimal comma, so a view converts those columns.
  const columns = Object.entries(layout.columns);
  const asRead = columns.map(([name, type]) => [name, type === 'numeric' ? 'text' : type]);
  const converted = columns.map(([name, type]) =>
    type === 'numeric' ? `replace(${name}, ',', '.')::numeric as ${name}` : name,
  );
  return {
    create: `set local datestyle = 'ISO, DMY';
      create unlogged table landed (${declarationsOf({ columns: Object.fromEntries(asRead) })});
      create view staging as select ${converted} from landed`,
    copy: `copy landed from stdin (format csv, header, delimiter ';')`,
    analyze: 'analyze landed',
    drop: 'drop view staging; drop table landed',
  };
}

export interface Baseline {
  first(date: string): string;
  daily(date: string): string;
  readonly table: string;
  /** The table and condition that give the current rows. */
  readonly current: string;
}

/** A snapshot with the check strategy. Given a delta, it must do without hard deletes. */
export function dbtStyle(layout: Layout, hardDeletes: boolean = true): Baseline {
  const [id] = layout.key;
  const versionId = (date: string): string => `md5(concat_ws('|', ${listOf('s', layout.key)}, '${date}'))`;
  const differs = comparedOf(layout)
    .map(
      (c) =>
        `(o.${c} != s.${c} or (o.${c} is null and s.${c} is not null) or (o.${c} is not null and s.${c} is null))`,
    )
    .join(' or ');
  return {
    table: 'snapshot',
    current: 'snapshot where valid_to is null',
    first: (date) => `
      create table snapshot as
      select *, ${versionId(date)} as version_id, timestamp '${date}' as updated_at,
             timestamp '${date}' as valid_from, null::timestamp as valid_to
      from staging s`,
    daily: (date) => `
      create temporary table changes on commit drop as
      with open_rows as (select * from snapshot where valid_to is null)
      select 'insert' as change, s.*, ${versionId(date)} as version_id, null::timestamp as valid_to
      from staging s left join open_rows o on ${sameKey(layout)} where o.${id} is null or ${differs}
      union all
      select 'update', s.*, o.version_id, timestamp '${date}'
      from staging s join open_rows o on ${sameKey(layout)} where ${differs}
      union all
      select 'delete', s.*, o.version_id, timestamp '${date}'
      from open_rows o left join staging s on ${sameKey(layout)} where s.${id} is null and ${hardDeletes};

      update snapshot set valid_to = c.valid_to from changes c
      where c.version_id = snapshot.version_id and c.change in ('update', 'delete') and snapshot.valid_to is null;

      insert into snapshot
      select ${listOf('c', Object.keys(layout.columns))}, version_id, '${date}', '${date}', null
      from changes c where change = 'insert'`,
  };
}

function handTuned(layout: Layout): Baseline {
  const { key } = layout;
  const [names, compared] = [Object.keys(layout.columns), comparedOf(layout)];
  const current = `bitemporal where bdate_to = '9999-12-31' and tdate_to = '9999-12-31'`;
  return {
    table: 'bitemporal',
    current,
    first: (date) => `
      create table bitemporal as
      select *, date '${date}' as bdate_from, date '9999-12-31' as bdate_to,
             now() as tdate_from, timestamptz '9999-12-31' as tdate_to
      from staging;
      create index on bitemporal (${key})`,
    daily: (date) => `
      create temporary table differing on commit drop as
      select ${key.map((name) => `o.${name} as old_${name}`)}, s.*
      from staging s full join (select * from ${current}) o on ${sameKey(layout)}
      where o.${key[0]} is null or s.${key[0]} is null
         or (${listOf('s', compared)}) is distinct from (${listOf('o', compared)});
      analyze differing;

      with closed as (
        update bitemporal b set tdate_to = now() from differing d
        where ${key.map((name) => `b.${name} = d.old_${name}`).join(' and ')}
          and b.bdate_to = '9999-12-31' and b.tdate_to = '9999-12-31'
        returning b.*)
      insert into bitemporal select ${listOf('closed', names)}, bdate_from, '${date}', now(), '9999-12-31' from closed;

      insert into bitemporal
      select ${listOf('d', names)}, '${date}', '9999-12-31', now(), '9999-12-31'
      from differing d where ${key[0]} is not null`,
  };
}

export const baselinesOf = { 'dbt-style': dbtStyle, 'hand-tuned SQL': handTuned } as const;
export type BaselineName = keyof typeof baselinesOf;
