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
