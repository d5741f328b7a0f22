import type { Fragment } from '@red/core';
import type { RowFilter, SecuredColumn, SecuredShape } from '../../model/table/secured-shape.js';
import type { ViewColumn } from '../ddl/view.js';

/** Gives SQL for a value that is the same in every row of a query. A view computes it once, as `group.name`. */
export type OncePerQuery = (group: string, name: string, expression: Fragment) => Fragment;

export interface SourceColumn extends SecuredColumn {
  readonly expression: Fragment;
  /** It is somebody's own SQL, which must not run on a hidden row. */
  readonly mayFail?: boolean;
}

export interface SourceFilter extends RowFilter {
  readonly expression: Fragment;
}

/** A table or a mart with the SQL that gives its values, before any reader's rights apply. */
export interface SecuredSource extends SecuredShape {
  /** RED's own columns, which are shown with every row that is. */
  readonly technical: readonly ViewColumn[];
  readonly columns: readonly SourceColumn[];
  readonly filters: readonly SourceFilter[];
  /** Whose rows these are, for the restriction of processing. */
  readonly subject: { readonly table: string; readonly bsk: Fragment } | undefined;
  /** The columns whose values are no secret even in hidden rows. */
  readonly publicColumns: readonly string[];
  readonly readsShards: boolean;
  /** A relation and its joins. `rights` is the reader's rights as `jsonb`. */
  rows(rights: Fragment): Fragment;
  where(once: OncePerQuery): Fragment;
}
