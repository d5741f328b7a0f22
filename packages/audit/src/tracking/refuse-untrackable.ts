import { type ErrorCode, type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import { type Advice, advise, layers, remedy } from '@red/core/internal';
import { auditFields, fieldProblems } from '../storage/audit-fields.js';
import { type Relation, tableError } from '../storage/relation.js';

/** Which parts of tracking a table is to have. */
export interface TrackingChoice {
  readonly hasFields: boolean;
  readonly hasHistory: boolean;
  readonly takeOverFields?: boolean | undefined;
}

/** Postgres allows 1,664 entries in a select list, and the triggers list a few of their own. */
const maxColumns = 1_500;

/** For a read, an undo or an erasure that finds the table altered. Its advice names no option of `trackTable`. */
export async function refuseIfNoLongerTrackable(
  tx: SqlTransaction,
  relation: Relation,
  { hasHistory }: TrackingChoice,
): Promise<void> {
  const { label, owner } = relation;
  function refuse(code: ErrorCode, reason: string, advice: string | Advice): never {
    const problem = `${label} has been altered, and its history cannot follow: ${reason}`;
    throw tableError(code, relation, advise`${problem}. Nothing was changed. ${advice}.`);
  }

  if (!relation.owned) {
    const [session] = await tx.query<{ role: string }>(sql`select quote_ident(current_user) as role`);
    const advice = `Have an administrator run "grant ${owner} to ${session?.role}", or "alter table ${label} owner to ${session?.role}"`;
    refuse('NOT_TRACKABLE', `that takes the rights of its owner, ${owner}`, advice);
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
  { hasFields, hasHistory, takeOverFields }: TrackingChoice,
  ownsFields: boolean,
): void {
  const { label, owner, kind, schema, columns } = relation;
  function refuse(reason: string, advice: string | Advice, code: ErrorCode = 'NOT_TRACKABLE'): never {
    throw tableError(
      code,
      relation,
      advise`${label} cannot be tracked: ${reason}. Nothing was changed. ${advice}.`,
    );
  }

  if (!['r', 'p'].includes(kind) || schema.startsWith('pg_'))
    refuse('it is not an ordinary or partitioned table', 'Track the tables behind it');
  if (layers.some((layer) => db.schema(layer) === schema))
    refuse('it belongs to RED', "Track the application's own tables");
  if (!relation.owned)
    refuse('this role does not own it', `Make this role a member of ${owner}, or the table's owner`);
  if (!hasFields && !hasHistory) return;
  if (relation.inherits)
    refuse('it is a partition or uses inheritance', 'For a partition, track the topmost table');
  if (columns.length > maxColumns) refuse(`it has over ${maxColumns} columns`, 'Split it', 'LIMIT_EXCEEDED');
  if (hasHistory && relation.key.length === 0) {
    const reason = 'history follows rows by a primary key that is not deferrable, and it has none';
    refuse(
      reason,
      advise`Add one, or pass ${remedy.callOption('trackTable', 'history', false)}`,
      'NO_PRIMARY_KEY',
    );
  }
  if (!hasFields) return;
  const noFields = remedy.callOption('trackTable', 'fields', false);
  const problems = fieldProblems(relation);
  if (problems.length > 0)
    refuse(
      problems.join('; '),
      advise`Alter or rename the columns, or pass ${noFields}`,
      'AUDIT_FIELD_TAKEN',
    );
  const taken = columns.map(({ name }) => name).filter((name) => Object.hasOwn(auditFields, name));
  if (taken.length > 0 && !ownsFields && !takeOverFields) {
    const reason = `it has ${taken.join(', ')} already, and whatever the application writes there would be overwritten`;
    const takeOver = remedy.callOption('trackTable', 'takeOverFields', true);
    refuse(reason, advise`Pass ${noFields} to leave them to it, or ${takeOver}`, 'AUDIT_FIELD_TAKEN');
  }
}
