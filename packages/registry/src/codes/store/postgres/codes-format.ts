import { type Format, type Fragment, type SqlTransaction, sql } from '@red/core';
import { setReplicaIdentities } from '@red/core/internal';
import { keysFormat } from '@red/surrogate-keys';
import { runsFormat, runTables } from '../../../runs/store/postgres/runs-format.js';

function createTables(tx: SqlTransaction): Promise<void> {
  const adm = (name: string): Fragment => tx.db.name('adm', name);
  const current = (subject: string): Fragment => sql`(
    select * from (
      select distinct on (category, identity) category, entry, removed, at
      from ${adm('code_change')}
      where subject = ${subject}
      order by category, identity, position desc
    ) as latest
    where not removed
  ) as current`;

  return tx.script(sql`
    create table ${adm('code_change')} (
      position bigint generated always as identity primary key,
      category text collate "C" not null,
      subject text not null check (subject in ('category', 'code', 'match', 'association')),
      identity text collate "C" not null,
      entry jsonb not null,
      removed boolean not null,
      at timestamptz(3) not null,
      user_name text
    );
    create index on ${adm('code_change')} (category, position);

    create table ${adm('code_unmatched')} (
      category text collate "C" not null,
      context jsonb not null,
      value text collate "C" not null,
      occurrences bigint not null,
      run integer references ${runTables(tx.db).run} on delete cascade,
      at timestamptz(3) not null default statement_timestamp()
    );
    alter table ${adm('code_unmatched')} alter value set statistics 0;
    create index on ${adm('code_unmatched')} (category);
    create index on ${adm('code_unmatched')} (run);

    create view ${adm('code')} as
    select category, entry ->> 'code' as code, (entry ->> 'uid')::integer as uid, entry -> 'name' as name,
           entry -> 'abbreviation' as abbreviation, entry -> 'description' as description, at as changed_at
    from ${current('code')};

    create view ${adm('code_match')} as
    select category, entry ->> 'value' as value, entry -> 'context' as context, entry ->> 'code' as code,
           at as changed_at
    from ${current('match')};

    create view ${adm('code_association')} as
    select category, entry #>> '{from,code}' as code, entry ->> 'name' as name,
           entry #>> '{to,category}' as to_category, entry #>> '{to,code}' as to_code, at as changed_at
    from ${current('association')}
    where category = entry #>> '{from,category}'`);
}

/** The stored format of common codes. Pass it to `migrate` before `loadTranslator` or `recordUnmatched`. */
export const codesFormat: Format = {
  component: 'codes',
  requires: [keysFormat, runsFormat],
  migrations: [createTables, setReplicaIdentities],
};
