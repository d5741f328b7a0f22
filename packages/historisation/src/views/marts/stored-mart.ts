import {
  type Fragment,
  RedError,
  type SqlDatabase,
  type SqlTransaction,
  sql,
  type ValueType,
} from '@red/core';
import { compareText, dependencyOrder } from '@red/core/internal';
import { securityIsInstalled } from '../secured/secured-relations.js';

// @red/security-views defines marts. This package owns `adm.mart` and the marts' tables, because a loader without that
// package must still rebuild a mart when a table changes, and erase people from it.

interface MartColumn {
  readonly name: string;
  readonly type: ValueType;
  readonly personal: boolean;
  readonly sensitive: boolean;
  readonly description?: string | undefined;
}

export interface PersonalRead {
  /** A table or a mart. */
  readonly source: string;
  readonly column: string;
}

/** What a mart's SQL reads directly. */
export interface MartReads {
  readonly tables: readonly string[];
  readonly marts: readonly string[];
  /** Tables that RED does not load. */
  readonly others: readonly string[];
  /** The `tables` whose view of today it reads (`psb.t`), so that its rows change with the date. */
  readonly today: readonly string[];
  /** Functions and foreign tables through which it may read anything. Unset if there are none. */
  readonly opaque?: readonly string[];
  /** The personal columns that it reads or may read. Unset if there are none. */
  readonly personal?: readonly PersonalRead[];
}

/** A mart as `adm.mart` holds it. */
export interface StoredMart {
  readonly name: string;
  readonly description?: string | undefined;
  readonly sql: string;
  readonly materialised: boolean;
  readonly inline: boolean;
  readonly columns: readonly MartColumn[];
  readonly key: readonly string[];
  readonly rowsBy: readonly string[];
  readonly subject?: { readonly table: string; readonly bsk: string } | undefined;
  /** Set by `subject: false`, which declares that no row is about one person. */
  readonly impersonal?: true;
  readonly reads: MartReads;
}

/** True if the mart reads personal data but has no `subject`. That happens when a column becomes personal later. */
export function lacksSubject({ subject, impersonal, reads }: StoredMart): boolean {
  return !subject && !impersonal && reads.personal !== undefined;
}

/** Hold this lock while writing the rows of a materialised mart. */
export function martLock(name: string): string {
  return `mart/${name}`;
}

/** The view that holds a mart's SQL. Unless the mart is materialised, that is the mart itself. */
export function martQuery(db: SqlDatabase, { name, materialised }: StoredMart): Fragment {
  return db.name('apb', materialised ? `${name}_sql` : name);
}

/** All marts: first those that read no other, by name; then those that read only these, and so on. */
export async function storedMarts(tx: SqlTransaction): Promise<StoredMart[]> {
  if (!(await securityIsInstalled(tx))) return [];
  const rows = await tx.query<{ definition: string }>(
    sql`select definition from ${tx.db.name('adm', 'mart')}`,
  );
  const marts = rows.map(({ definition }): StoredMart => JSON.parse(definition));
  const inputsOf = ({ reads }: StoredMart): StoredMart[] =>
    marts.filter(({ name }) => reads.marts.includes(name));
  return [...dependencyOrder(marts, inputsOf, circleError)]
    .sort(([a, depthOfA], [b, depthOfB]) => depthOfA - depthOfB || compareText(a.name, b.name))
    .map(([mart]) => mart);
}

/** Adds a mart's definition to `adm.mart`, or replaces it there. Its views stay as they are. */
export async function saveMart(tx: SqlTransaction, mart: StoredMart): Promise<void> {
  await tx.query(sql`
    insert into ${tx.db.name('adm', 'mart')} (name, definition) values (${mart.name}, ${JSON.stringify(mart)})
    on conflict (name) do update set definition = excluded.definition`);
}

/** Records the run that filled a mart, and the state of what it read. Without one, it counts as never refreshed. */
export async function saveRefresh(
  tx: SqlTransaction,
  { name }: StoredMart,
  refresh?: { run: number; basis: object },
): Promise<void> {
  await tx.query(sql`
    update ${tx.db.name('adm', 'mart')}
    set refresh_run = ${refresh?.run ?? null}, basis = ${refresh ? JSON.stringify(refresh.basis) : null}
    where name = ${name}`);
}

function circleError(circle: readonly StoredMart[]): RedError {
  const names = circle
    .slice(1)
    .map(({ name }) => name)
    .sort(compareText);
  return new RedError(
    'INVALID_DEFINITION',
    `Among the marts ${names.join(', ')}, some read each other in a circle. Nothing was changed.`,
  );
}

/** The marts that pass the test, and all marts that read those. `marts` must be in dependency order. */
export function withDownstream(
  marts: readonly StoredMart[],
  test: (mart: StoredMart) => boolean,
): StoredMart[] {
  const found = new Map<string, StoredMart>();
  for (const mart of marts) {
    if (test(mart) || mart.reads.marts.some((name) => found.has(name))) found.set(mart.name, mart);
  }
  return [...found.values()];
}

/** The marts that may read one of these tables, and those that are built on them. */
export function martsOver(marts: readonly StoredMart[], tables: readonly string[]): StoredMart[] {
  return withDownstream(
    marts,
    ({ reads }) => !!reads.opaque || tables.some((name) => reads.tables.includes(name)),
  );
}
