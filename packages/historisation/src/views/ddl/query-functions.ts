import { type Fragment, identifier, type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import { join, type Layer, limits, raw, withLiterals } from '@red/core/internal';

export interface TypedName {
  readonly name: string;
  readonly sqlType: string;
}

/**
 * A function that queries views with its caller's privileges. So it shows nothing that those views do not.
 * Its body is text, which is quick to create and does not keep a view from changing.
 */
export interface QueryFunction {
  readonly layer: Layer;
  /** Its name as people write it, which may be too long for Postgres. */
  readonly name: string;
  readonly parameters: readonly (TypedName & { readonly isOptional?: true })[];
  /** The columns of its result. Unset, it returns rows of the view that it belongs to. */
  readonly result?: readonly TypedName[];
  /** Its language, attributes and body. `order` has the names of the view's columns, as Postgres has them. */
  definition(order: readonly string[]): Fragment;
}

/** Postgres shortens a long name in a query in the same way, so the full name always finds the function. */
function storedName({ name }: Pick<QueryFunction, 'name'>): string {
  return Buffer.from(name).subarray(0, limits.identifierBytes).toString();
}

export function signatureOf(db: SqlDatabase, each: QueryFunction): Fragment {
  const types = each.parameters.map(({ sqlType }) => raw(sqlType));
  return sql`${db.name(each.layer, storedName(each))}(${join(types)})`;
}

/** The statements that create or replace a view's functions. */
export function createFunctions(
  db: SqlDatabase,
  view: { name: Fragment; columns: readonly TypedName[]; functions?: readonly QueryFunction[] | undefined },
): Fragment[] {
  const { functions = [] } = view;
  const declared = ({ name, sqlType }: TypedName): Fragment => sql`${identifier(name)} ${raw(sqlType)}`;
  const create = (each: QueryFunction): Fragment => {
    const parameters = each.parameters.map(
      (p) => sql`${declared(p)}${raw(p.isOptional ? ' default null' : '')}`,
    );
    const result = each.result ? sql`table (${join(each.result.map(declared))})` : sql`setof ${view.name}`;
    return sql`create or replace function ${db.name(each.layer, storedName(each))}(${join(parameters)})
      returns ${result} ${each.definition(view.columns.map(({ name }) => name))}`;
  };
  return functions.map(create);
}

/** The functions of each layer with which the others check their arguments. */
export const argumentChecks = ['check_date', 'check_known_at', 'check_columns'] as const;

/** Lets the roles that may query a view execute its functions, which may be new or have been created again. */
export async function admitToFunctions(
  tx: SqlTransaction,
  view: Fragment,
  functions: readonly QueryFunction[],
): Promise<void> {
  const [first] = functions;
  if (!first) return;
  const readers = await tx.query<{ name: string }>(sql`
    select distinct case when grantee = 0 then 'public' else grantee::regrole::text end as name
    from pg_class, aclexplode(relacl)
    where oid = ${withLiterals(view)}::regclass and privilege_type = 'SELECT' and grantee <> relowner order by 1`);
  if (readers.length === 0) return;
  const needed = [
    ...functions.map((each) => signatureOf(tx.db, each)),
    ...argumentChecks.map((name) => tx.db.name(first.layer, name)),
  ];
  await tx.script(
    sql`grant execute on function ${join(needed)} to ${join(readers.map(({ name }) => raw(name)))}`,
  );
}

/** Whether a function must be dropped before it is created again. Postgres cannot change the type of a result. */
export async function changesResult(
  tx: SqlTransaction,
  each: QueryFunction,
  isViewDropped: boolean,
): Promise<boolean> {
  const { result } = each;
  if (!result) return isViewDropped;
  const differing = await tx.query(sql`
    select from pg_proc where oid = to_regprocedure(${withLiterals(signatureOf(tx.db, each))})
      and (proargnames[pronargs + 1:] <> ${result.map(({ name }) => name)}::text[]
           or proallargtypes[pronargs + 1:] <> ${result.map(({ sqlType }) => sqlType)}::regtype[]::oid[])`);
  return differing.length > 0;
}
