import { type ErrorCode, RedError, type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import { type Advice, advise, layers, remedy } from '@red/core/internal';
import { auditFields, fieldProblems } from './audit-fields.js';
import type { Relation } from './find-relation.js';

export interface Halves {
  readonly hasFields: boolean;
  readonly hasHistory: boolean;
  readonly takeOverFields?: boolean | undefined;
}

/** Postgres allows 1,664 entries in a select list, and the triggers list a few of their own. */
const maxColumns = 1_500;

/** For a read, an undo or an erasure that finds a tracked table altered. None of them has trackTable's options. */
export async function refuseOutOfReach(
  tx: SqlTransaction,
  relation: Relation,
  { hasHistory }: Halves,
): Promise<void> {
  const { label, owner } = relation;
  function refuse(code: ErrorCode, reason: string, advice: string | Advice): never {
    throw new RedError(
      code,
      advise`${label} has been altered, and its history cannot follow: ${reason}. Nothing was changed. ${advice}.`,
      { details: { table: label } },
    );
  }

  if (!relation.owned) {
    const [session] = await tx.query<{ role: string }>(sql`select quote_ident(current_user) as role`);
    refuse(
      'NOT_TRACKABLE',
      `that takes the rights of its owner, ${owner}`,
      `Have an administrator run "grant ${owner} to ${session?.role}", or "alter table ${label} owner to ${session?.role}"`,
    );
  }
  const orStop = advise`or stop recording with ${remedy.call('untrackTable')}, which keeps the history so far`;
  if (relation.inherits)
    refuse('NOT_TRACKABLE', 'it is now a partition or uses inheritance', advise`Undo that change, ${orStop}`);
  if (hasHistory && relation.key.length === 0)
    refuse(
      'NO_PRIMARY_KEY',
      'it has lost its primary key',
      advise`Add one that is not deferrable, ${orStop}`,
    );
}

export function refuseUntrackable(
  db: SqlDatabase,
  relation: Relation,
  { hasFields, hasHistory, takeOverFields }: Halves,
  ownsFields: boolean,
): void {
  function refuse(code: ErrorCode, reason: string, advice: string): never {
    throw new RedError(
      code,
      `${relation.label} cannot be tracked: ${reason}. Nothing was changed. ${advice}.`,
      {
        details: { table: relation.label },
      },
    );
  }

  if (!['r', 'p'].includes(relation.kind) || relation.schema.startsWith('pg_')) {
    refuse('NOT_TRACKABLE', 'it is not an ordinary or partitioned table', 'Track the tables behind it');
  }
  if (layers.some((layer) => db.schema(layer) === relation.schema)) {
    refuse('NOT_TRACKABLE', 'it belongs to RED', "Track the application's own tables");
  }
  if (!relation.owned)
    refuse(
      'NOT_TRACKABLE',
      'this role does not own it',
      `Make this role a member of ${relation.owner}, or the table's owner`,
    );
  if (!hasFields && !hasHistory) return;
  if (relation.inherits) {
    refuse(
      'NOT_TRACKABLE',
      'it is a partition or uses inheritance',
      'For a partition, track the topmost table',
    );
  }
  if (relation.columns.length > maxColumns) {
    refuse('LIMIT_EXCEEDED', `it has over ${maxColumns} columns`, 'Split it');
  }
  if (hasHistory && relation.key.length === 0) {
    refuse(
      'NO_PRIMARY_KEY',
      'history follows rows by a primary key that is not deferrable, and it has none',
      'Add one, or pass history: false',
    );
  }
  const problems = hasFields ? fieldProblems(relation) : [];
  if (problems.length > 0) {
    refuse('AUDIT_FIELD_TAKEN', problems.join('; '), 'Alter or rename the columns, or pass fields: false');
  }
  const taken = relation.columns.map(({ name }) => name).filter((name) => Object.hasOwn(auditFields, name));
  if (hasFields && taken.length > 0 && !ownsFields && !takeOverFields) {
    refuse(
      'AUDIT_FIELD_TAKEN',
      `it has ${taken.join(', ')} already, and whatever the application writes there would be overwritten`,
      'Pass fields: false to leave them to it, or takeOverFields: true',
    );
  }
}
