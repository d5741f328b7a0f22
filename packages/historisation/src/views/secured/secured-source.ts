import type { Fragment } from '@red/core';
import type { RowFilter, SecuredColumn, SecuredShape } from '../../model/table/secured-shape.js';
import type { ViewColumn } from '../ddl/view.js';

/** Gives SQL for a value that is the same in every row of a query. A view computes it once, as `group.name`. */
export type OncePerQuery = (group: string, name: string, expression: Fragment) => Fragment;

export interface SourceColumn extends SecuredColumn {
  readonly expression: Fragment;
  /** True for SQL that a user wrote. It must not run on a hidden row, where its error could quote a value. */
  readonly mayFail?: boolean;
}

export interface SourceFilter extends RowFilter {
  readonly expression: Fragment;
  /** A condition that indexes can serve. It holds at least for the rows whose value meets `test`. */
  narrowed(test: (value: Fragment) => Fragment): Fragment;
}

/** A table or a mart with the SQL that gives its values, before any reader's rights apply. */
export interface SecuredSource extends SecuredShape {
  /** RED's own columns, such as `bsk`. They are never masked. */
  readonly technical: readonly ViewColumn[];
  readonly columns: readonly SourceColumn[];
  readonly filters: readonly SourceFilter[];
  /** The person that each row is about, so that the rows of restricted people can be hidden. */
  readonly subject: { readonly table: string; readonly bsk: Fragment } | undefined;
  /** The columns whose values are no secret even in hidden rows. */
  readonly publicColumns: readonly string[];
  readonly readsShards: boolean;
  /** True if a filter looks into other tables. */
  readonly hasJoins: boolean;
  /** The FROM clause: a relation and its joins. `rights` is the reader's rights as `jsonb`. */
  rows(rights: Fragment): Fragment;
  where(once: OncePerQuery): Fragment;
}
