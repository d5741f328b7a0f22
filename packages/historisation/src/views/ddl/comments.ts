import { type Fragment, identifier, type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import { join, withLiterals } from '@red/core/internal';
import { viewPlacement } from './citus-views.js';
import { signatureOf } from './query-functions.js';
import type { View } from './view.js';

/** A view or a table, with the descriptions that become its comments. */
export type Commented = Pick<View, 'name' | 'description' | 'columns' | 'functions'> & {
  readonly isTable?: true;
};

/**
 * The COMMENT statements for the descriptions that differ from those `before`. Where neither has a description, a
 * comment that somebody wrote by hand stays.
 */
export function commentsOn(db: SqlDatabase, relation: Commented, before?: Commented): Fragment[] {
  const { name, description, columns, functions = [], isTable } = relation;
  const earlier = new Map(before?.columns.map((column) => [column.name, column.description]));
  const comment = (on: Fragment, text: string | undefined, old: string | undefined): Fragment[] =>
    text === old ? [] : [sql`comment on ${on} is ${text ?? null}`];
  return [
    ...comment(isTable ? sql`table ${name}` : sql`view ${name}`, description, before?.description),
    ...functions.flatMap((each) =>
      comment(sql`function ${signatureOf(db, each)}`, description, before?.description),
    ),
    ...columns.flatMap((column) =>
      comment(sql`column ${name}.${identifier(column.name)}`, column.description, earlier.get(column.name)),
    ),
  ];
}

/** Changes the comments of installed relations. This takes no lock that a reader or a writer waits for. */
export async function changeComments(
  tx: SqlTransaction,
  before: readonly Commented[],
  after: readonly Commented[],
): Promise<void> {
  const identity = ({ name, isTable }: Commented): string => `${isTable} ${withLiterals(name)}`;
  const earlier = new Map(before.map((relation) => [identity(relation), relation]));
  const changes = after
    .map((each) => ({ name: each.name, statements: commentsOn(tx.db, each, earlier.get(identity(each))) }))
    .filter(({ statements }) => statements.length > 0);
  if (changes.length === 0) return;
  tx.limitLockWaits();
  const placed = await viewPlacement(tx);
  const scripts = changes.map(({ name, statements }) => placed(name, join(statements, ';\n')));
  await tx.script(join(scripts, ';\n'));
}
