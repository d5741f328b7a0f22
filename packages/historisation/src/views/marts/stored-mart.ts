import {
  type Fragment,
  identifier,
  RedError,
  type SqlDatabase,
  type SqlTransaction,
  sql,
  type ValueType,
} from '@red/core';
import { compareText, dependencyOrder, raw } from '@red/core/internal';
import { rowFilter } from '../../model/table/secured-shape.js';
import { securityIsInstalled } from '../secured/secured-relations.js';
import type { SecuredSource } from '../secured/secured-source.js';

interface MartColumn {
  readonly name: string;
  readonly type: ValueType;
  readonly personal: boolean;
  readonly sensitive: boolean;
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
  /** Those of `tables` that it reads as of today. */
  readonly today: readonly string[];
  /** The functions and foreign tables through which it may read anything, if there are any. */
  readonly opaque?: readonly string[];
  /** The personal columns that it reads or may read, if there are any. */
  readonly personal?: readonly PersonalRead[];
}

/** A mart as `adm.mart` holds it. */
export interface StoredMart {
  readonly name: string;
  readonly sql: string;
  readonly materialised: boolean;
  readonly inline: boolean;
  readonly columns: readonly MartColumn[];
  readonly key: readonly string[];
  readonly rowsBy: readonly string[];
  readonly subject?: { readonly table: string; readonly bsk: string } | undefined;
  /** Its definition says that no row is about one person. */
  readonly impersonal?: true;
  readonly reads: MartReads;
}

/** It reads personal data, and nothing says whose its rows are. That happens when a column becomes personal later. */
export function lacksSubject({ subject, impersonal, reads }: StoredMart): boolean {
  return !subject && !impersonal && reads.personal !== undefined;
}

/** Whoever writes the rows of a materialised mart holds this lock. */
export function martLock(name: string): string {
  return `mart/${name}`;
}

/** The view that holds a mart's SQL. Unless the mart is materialised, that is the mart itself. */
export function martQuery(db: SqlDatabase, { name, materialised }: StoredMart): Fragment {
  return db.name('apb', materialised ? `${name}_sql` : name);
}

/** All marts, each after those that it reads. */
export async function storedMarts(tx: SqlTransaction): Promise<StoredMart[]> {
  if (!(await securityIsInstalled(tx))) return [];
  const rows = await tx.query<{ definition: string }>(
    sql`select definition from ${tx.db.name('adm', 'mart')}`,
  );
  return inDependencyOrder(rows.map(({ definition }) => JSON.parse(definition)));
}

/** First the marts that read no other, by name; then those that read only these, and so on. */
function inDependencyOrder(marts: readonly StoredMart[]): StoredMart[] {
  const inputsOf = ({ reads }: StoredMart): StoredMart[] =>
    marts.filter(({ name }) => reads.marts.includes(name));
  return [...dependencyOrder(marts, inputsOf, circleError)]
    .sort(([a, depthOfA], [b, depthOfB]) => depthOfA - depthOfB || compareText(a.name, b.name))
    .map(([mart]) => mart);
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

/** Of marts in dependency order, those that meet the test and all that build on them. */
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

/** Whether readers get its rows from `mart_rows`, which keeps its SQL apart from their session. */
export function isShielded({ materialised, inline }: Pick<StoredMart, 'materialised' | 'inline'>): boolean {
  return !materialised && !inline;
}

export function martSource(db: SqlDatabase, mart: StoredMart): SecuredSource {
  const expression = (name: string): Fragment => identifier('v', name);
  const base = db.name('apb', mart.name);
  return {
    relation: `apv.${mart.name}`,
    technical: [],
    columns: mart.columns.map(({ name, type, personal, sensitive }) => ({
      id: name,
      name,
      type,
      protected: personal || sensitive,
      inKey: mart.key.includes(name),
      expression: expression(name),
    })),
    filters: mart.columns
      .filter(({ name }) => mart.rowsBy.includes(name))
      .flatMap(({ name, type }) => rowFilter(name, name, type))
      .map((filter) => ({ ...filter, expression: expression(filter.name) })),
    subject: mart.subject && { table: mart.subject.table, bsk: expression(mart.subject.bsk) },
    publicColumns: [],
    readsShards: false,
    rows: () => (isShielded(mart) ? sql`${db.name('apb', 'mart_rows')}(null::${base}) v` : sql`${base} v`),
    // Any of its rows may be a restricted person's.
    where: () =>
      lacksSubject(mart) ? sql`not exists (select from ${db.name('adm', 'restricted_key')})` : raw('true'),
  };
}
