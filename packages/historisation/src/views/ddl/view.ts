import { type Fragment, identifier, sql } from '@red/core';
import { join, raw } from '@red/core/internal';

export interface ViewColumn {
  readonly name: string;
  readonly sqlType: string;
  readonly expression: Fragment;
}

export interface View {
  readonly name: Fragment;
  readonly columns: readonly ViewColumn[];
  /** Everything after the select list. */
  readonly from: Fragment;
  /** Makes it a security barrier. A view that is already installed as a barrier stays one without this flag. */
  readonly barrier?: boolean;
}

/** A view with the same columns and no rows. It depends on no table, so its tables can be changed meanwhile. */
export function emptied(view: View): View {
  const columns = view.columns.map((column) => ({ ...column, expression: raw('null') }));
  return { ...view, columns, from: raw('where false') };
}

/** The select list of `emptied` for a view that only the catalogue describes: a subquery on the view with this OID. */
export function nullColumnsOf(oid: Fragment): Fragment {
  return sql`(
    select string_agg(format('null::%s %s as %I', format_type(atttypid, atttypmod),
                             'collate ' || nullif(attcollation, 0)::regcollation, attname), ', ' order by attnum)
    from pg_attribute where attrelid = ${oid} and attnum > 0)`;
}

/** The CREATE OR REPLACE statement. `installed` lists the options that the view has now. */
export function createView(view: View, installed: readonly string[] = []): Fragment {
  const { name, barrier, columns, from } = view;
  const list = columns.map((c) => sql`(${c.expression})::${raw(c.sqlType)} as ${identifier(c.name)}`);
  // Replacing a view clears its options unless they are stated again.
  const stated = barrier
    ? [...installed.filter((option) => !option.startsWith('security_barrier')), 'security_barrier=true']
    : installed;
  const options = raw(stated.length > 0 ? ` with (${stated.join(', ')})` : '');
  return sql`create or replace view ${name}${options} as select ${join(list)} ${from}`;
}
