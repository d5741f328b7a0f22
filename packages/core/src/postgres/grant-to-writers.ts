import type { Fragment } from '../sql/fragment.js';
import { sql, withLiterals } from '../sql/fragment.js';

/** For a migration: the roles that may insert into `table` get these further privileges, so that they keep working. */
export function grantToWriters(table: Fragment, privileges: Fragment): Fragment {
  const block = sql`
    declare writer text;
    begin
      for writer in
        select distinct case grantee when 0 then 'public' else grantee::regrole::text end
        from pg_class, aclexplode(relacl)
        where oid = ${withLiterals(table)}::regclass and privilege_type = 'INSERT' and grantee <> relowner
      loop
        execute ${withLiterals(sql`grant ${privileges} to `)} || writer;
      end loop;
    end`;
  return sql`do ${withLiterals(block)}`;
}
