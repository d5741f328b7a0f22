import { columns } from './extracts.js';

// Re-implementations of two algorithms, not measurements of a product. Both start from the table `staging`.

const names = Object.keys(columns);
const compared = names.filter((name) => name !== 'id');
const listOf = (alias: string, list: readonly string[] = names): string =>
  list.map((name) => `${alias}.${name}`).join(', ');

export const declarations: string = Object.entries(columns)
  .map(([name, type]) => `${name} ${type === 'timestamp' ? 'timestamptz' : type}`)
  .join(', ');

export interface Baseline {
  first(date: string): string;
  daily(date: string): string;
  /** The table and condition that give the current rows. */
  readonly current: string;
}

/** A snapshot with the check strategy and hard deletes. */
const dbtStyle: Baseline = {
  current: 'snapshot where valid_to is null',
  first: (date) => `
    create table snapshot as
    select *, md5(id || '|${date}') as version_id, timestamp '${date}' as updated_at,
           timestamp '${date}' as valid_from, null::timestamp as valid_to
    from staging`,
  daily(date) {
    const differs = compared
      .map(
        (c) =>
          `(o.${c} != s.${c} or (o.${c} is null and s.${c} is not null) or (o.${c} is not null and s.${c} is null))`,
      )
      .join(' or ');
    const now = `timestamp '${date}'`;
    return `
      create temporary table changes on commit drop as
      with open_rows as (select * from snapshot where valid_to is null)
      select 'insert' as change, s.*, md5(s.id || '|${date}') as version_id, null::timestamp as valid_to
      from staging s left join open_rows o on o.id = s.id where o.id is null or ${differs}
      union all
      select 'update', s.*, o.version_id, ${now} from staging s join open_rows o on o.id = s.id where ${differs}
      union all
      select 'delete', s.*, o.version_id, ${now} from open_rows o left join staging s on o.id = s.id where s.id is null;

      update snapshot set valid_to = c.valid_to from changes c
      where c.version_id = snapshot.version_id and c.change in ('update', 'delete') and snapshot.valid_to is null;

      insert into snapshot select ${listOf('c')}, version_id, ${now}, ${now}, null from changes c where change = 'insert'`;
  },
};

const handTuned: Baseline = {
  current: `bitemporal where bdate_to = '9999-12-31' and tdate_to = '9999-12-31'`,
  first: (date) => `
    create table bitemporal as
    select *, date '${date}' as bdate_from, date '9999-12-31' as bdate_to,
           now() as tdate_from, timestamptz '9999-12-31' as tdate_to
    from staging;
    create index on bitemporal (id)`,
  daily: (date) => `
    create temporary table differing on commit drop as
    select o.id as old_id, s.*
    from staging s full join (select * from ${handTuned.current}) o on o.id = s.id
    where o.id is null or s.id is null or (${listOf('s', compared)}) is distinct from (${listOf('o', compared)});
    analyze differing;

    with closed as (
      update bitemporal b set tdate_to = now() from differing d
      where b.id = d.old_id and b.bdate_to = '9999-12-31' and b.tdate_to = '9999-12-31'
      returning b.*)
    insert into bitemporal select ${listOf('closed')}, bdate_from, '${date}', now(), '9999-12-31' from closed;

    insert into bitemporal
    select ${listOf('d')}, '${date}', '9999-12-31', now(), '9999-12-31' from differing d where id is not null`,
};

export const baselines = { 'dbt-style': dbtStyle, 'hand-tuned SQL': handTuned } as const;
