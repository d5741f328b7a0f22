import type { Database, Table } from '@red/core';
import { withDownstream } from '@red/historisation/internal';
import { findRuns } from '@red/registry';
import { listGrants } from '@red/security-views';
import { countOf, describeNames } from '../../output/describe-values.js';
import { usageError } from '../../session/explain-error.js';
import type { Catalogue, Relation } from '../../session/find-relation.js';
import { tableFacts } from './table-facts.js';

/** What a drop destroys. */
export interface Loss {
  readonly kind: 'table' | 'column' | 'mart';
  readonly name: string;
  readonly column?: string;
  /** The table's rows of today. */
  readonly rows?: number;
  /** The marts that cannot exist without it. Each comes after those that it reads. */
  readonly marts: readonly string[];
  /** The ids of the grants that end. */
  readonly grants: readonly number[];
  /** All that in sentences, for the person who is asked. */
  readonly consequences: readonly string[];
}

export function lossOfColumn({ name, key }: Table, column: string): Loss {
  if (key.includes(column))
    throw usageError(
      `The column ${column} is in the key of table ${name}, so only the whole table can be dropped.`,
    );
  const consequences = [
    `This destroys the values of ${column} in all history of table ${name} and in its rejects, and the table's staged records.`,
    'Later files that still have the column need --unknown-columns ignore.',
  ];
  return { kind: 'column', name, column, marts: [], grants: [], consequences };
}

export async function lossOfRelation(
  db: Database,
  catalogue: Catalogue,
  relation: Relation,
  signal: AbortSignal | undefined,
): Promise<Loss> {
  const table = 'table' in relation ? relation.table : undefined;
  const { name } = 'table' in relation ? relation.table : relation.mart;
  const marts = withDownstream(catalogue.marts, ({ reads }) =>
    (table ? reads.tables : reads.marts).includes(name),
  ).map((mart) => mart.name);
  const grants = (await listGrants(db)).filter(
    (grant) => (table ? grant.table : grant.mart) === name || marts.some((mart) => mart === grant.mart),
  );
  const roles = [...new Set(grants.map(({ role }) => role))];
  const others = [
    ...(marts.length > 0 ? [`These marts go with it: ${describeNames(marts)}.`] : []),
    ...(roles.length > 0 ? [`The grants of these roles end: ${describeNames(roles)}.`] : []),
  ];
  const shared = { name, marts, grants: grants.map(({ id }) => id) };
  if (!table) {
    const consequences = [`This destroys the mart ${name}. The tables that it reads stay.`, ...others];
    return { kind: 'mart', ...shared, consequences };
  }

  const { rows } = await tableFacts(db, table, signal);
  const children = catalogue.tables
    .filter((each) => each !== table && each.references.some((reference) => reference.table === name))
    .map((each) => each.name);
  const consequences = [
    `This destroys the table ${name}, with its ${countOf(rows, 'row')} of today and all history${await describeRuns(db, name)}.`,
    ...others,
    ...(children.length > 0
      ? [`These tables refer to it, and keep their rows: ${describeNames(children)}.`]
      : []),
  ];
  return { kind: 'table', ...shared, rows, consequences };
}

/** An application's table may have millions of edits, so only so many runs are counted. */
const maxRunsCounted = 1000;

async function describeRuns(db: Database, table: string): Promise<string> {
  const { length } = await findRuns(db, { table, status: 'done', limit: maxRunsCounted });
  return length === 0 ? '' : ` from ${length === maxRunsCounted ? 'at least ' : ''}${countOf(length, 'run')}`;
}
