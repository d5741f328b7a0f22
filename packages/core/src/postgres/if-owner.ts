import { type Fragment, sql, withLiterals } from '../sql/fragment.js';
import { asSeparateStatements } from './citus.js';

/** Runs `statements` if the current user has the rights of the table's owner, and otherwise makes the `call`. */
export function ifOwnerElseCall(table: Fragment, statements: Fragment, call: Fragment): Fragment {
  return asSeparateStatements([
    sql`if pg_has_role((select relowner from pg_class where oid = ${withLiterals(table)}::regclass), 'usage')
        then ${statements};
        else perform ${call};
        end if`,
  ]);
}
