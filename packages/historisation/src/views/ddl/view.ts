import { type Fragment, identifier, sql } from '@red/core';
import { join, raw } from '@red/core/internal';
import type { QueryFunction } from './query-functions.js';

export interface ViewColumn {
  readonly name: string;
  readonly sqlType: string;
  readonly expression: Fragment;
  readonly description?: string | undefined;
}

export interface View {
  readonly name: Fragment;
  /** It becomes the view's comment, as that of a column does. */
  readonly description?: string | undefined;
  readonly columns: readonly ViewColumn[];
  /** Everything after the select list. */
  readonly from: Fragment;
  /** Makes it a security barrier. A view that is already installed as a barrier stays one without this flag. */
  readonly barrier?: boolean;
  /** They are created, replaced and dropped with the view. */
  readonly functions?: readonly QueryFunction[] | undefined;
  /** A view that shows the same data. If that one exists before this one, its readers may read this one too. */
  readonly grantsOf?: Fragment;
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
