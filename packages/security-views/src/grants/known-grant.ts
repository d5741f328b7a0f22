import type { Table } from '@red/core';
import type { FactsOf, KnownName, WithKnownKeys } from '@red/core/internal';
import type { GrantRequest } from './grant-request.js';

/** A grant may name a column that is not hidden by its own name, or by that in the views. */
type ShownName<Columns> = {
  [Name in keyof Columns]: Columns[Name] extends { exposeAs: infer Exposed }
    ? [Exposed] extends [never]
      ? never
      : Name | Exposed
    : never;
}[keyof Columns];

type FilterOf<Given> = Given extends { readonly table: infer T extends Table }
  ? FactsOf<T>['rowsBy']
  : string;
type ColumnOf<Given> = Given extends { readonly table: infer T extends Table }
  ? ShownName<FactsOf<T>['columns']>
  : string;

/** Intersected with a grant whose type is inferred, it refuses a misspelt setting, and a column that its table lacks. */
export type KnownGrant<Given extends GrantRequest> = WithKnownKeys<Given, keyof GrantRequest> & {
  readonly rows?: WithKnownKeys<NonNullable<Given['rows']>, FilterOf<Given>> | undefined;
  readonly reveal?: readonly KnownName<NonNullable<Given['reveal']>[number], ColumnOf<Given>>[] | undefined;
  readonly mask?: WithKnownKeys<NonNullable<Given['mask']>, ColumnOf<Given>> | undefined;
};
