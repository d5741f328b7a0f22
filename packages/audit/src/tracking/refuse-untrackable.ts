import { type ErrorCode, type RedError, type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import { type Advice, advise, layers, remedy } from '@red/core/internal';
import { type FieldNames, type FieldOptions, fieldEntries } from '../model/field-names.js';
import { fieldProblems } from '../storage/audit-fields.js';
import { queryText } from '../storage/query-value.js';
import { type Relation, tableError } from '../storage/relation.js';

/** Which parts of tracking a table is to have. */
export interface TrackingChoice {
  readonly hasFields: boolean;
  readonly hasHistory: boolean;
  readonly fieldOptions?: FieldOptions | undefined;
  readonly takeOverFields?: boolean | undefined;
}

/** The columns of the audit fields: those that RED has filled so far, and those that it is to fill. */
export interface FieldColumns {
  readonly owned: FieldNames;
  readonly wanted: FieldNames;
}

/** Postgres allows 1,664 entries in a select list, and the triggers list a few of their own. */
const maxColumns = 1_500;

type Refusal = (reason: string, advice: string | Advice, code?: ErrorCode) => RedError;

function refusalOf({ label }: Relation, problem: string): Refusal {
  return (reason, advice, code = 'NOT_TRACKABLE') =>
    tableError(code, label, `${label} ${problem}: ${reason}. Nothing was changed`, advice);
}

/** For a read, an undo or an erasure that finds the table altered. Its advice names no option of `trackTable`. */
export async function refuseIfNoLongerTrackable(
  tx: SqlTransaction,
  relation: Relation,
  { hasHistory }: TrackingChoice,
): Promise<void> {
  const { label, owner } = relation;
  const refusal = refusalOf(relation, 'has been altered, and its history cannot follow');
  if (!relation.owned) {
    const role = await queryText(tx, sql`select quote_ident(current_user)`);
    const advice = advise`Call ${remedy.call('trackTable')} as ${owner}. If ${role} is the warehouse's owner, an administrator must first run "grant ${owner} to ${role}", or "alter table ${label} owner to ${role}"`;
    throw refusal(`that takes the rights of its owner, ${owner}`, advice);
  }
  const orStop = advise`or stop recording with ${remedy.call('untrackTable')}, which keeps the history so far`;
  if (relation.inherits)
    throw refusal('it is now a partition or uses inheritance', advise`Undo that change, ${orStop}`);
  if (hasHistory && relation.key.length === 0) {
    const advice = advise`Add one that is not deferrable, ${orStop}`;
    throw refusal('it has lost its primary key', advice, 'NO_PRIMARY_KEY');
  }
}

export function refuseUntrackable(
  db: SqlDatabase,
  relation: Relation,
  { hasFields, hasHistory, takeOverFields }: TrackingChoice,
  { owned, wanted }: FieldColumns,
): void {
  const { owner, kind, schema, columns } = relation;
  const refusal = refusalOf(relation, 'cannot be tracked');
  if (!['r', 'p'].includes(kind) || schema.startsWith('pg_'))
    throw refusal('it is not an ordinary or partitioned table', 'Track the tables behind it');
  if (layers.some((layer) => db.schema(layer) === schema))
    throw refusal('it belongs to RED', "Track the application's own tables");
  if (!relation.owned)
    throw refusal('this role does not own it', `Make this role a member of ${owner}, or the table's owner`);
  if (!hasFields && !hasHistory) return;
  if (relation.inherits)
    throw refusal('it is a partition or uses inheritance', 'For a partition, track the topmost table');
  if (columns.length > maxColumns)
    throw refusal(`it has over ${maxColumns} columns`, 'Split it', 'LIMIT_EXCEEDED');
  if (hasHistory && relation.key.length === 0) {
    const reason = 'history follows rows by a primary key that is not deferrable, and it has none';
    const advice = advise`Add one, or pass ${remedy.callOption('trackTable', 'history', false)}`;
    throw refusal(reason, advice, 'NO_PRIMARY_KEY');
  }
  if (!hasFields) return;
  const noFields = remedy.callOption('trackTable', 'fields', false);
  const names = Object.values(wanted);
  if (names.length === 0)
    throw refusal('all its audit fields are left out', advise`Pass ${noFields}`, 'INVALID_OPTIONS');
  const shared = names.find((name, index) => names.indexOf(name) !== index);
  if (shared)
    throw refusal(`two audit fields have the name ${shared}`, 'Give each its own', 'INVALID_OPTIONS');
  const has = (name: string | undefined): boolean => columns.some((column) => column.name === name);
  // RED renames no column: the name may come from a process that is older than the last migration.
  const [field, missing] = fieldEntries(wanted).find(([each, name]) => has(owned[each]) && !has(name)) ?? [];
  if (field) {
    const advice = `Give that name, or first rename the column to ${missing} with ALTER TABLE`;
    throw refusal(`its audit field ${field} is the column ${owned[field]}`, advice, 'AUDIT_FIELD_TAKEN');
  }
  const problems = fieldProblems(relation, wanted).join('; ');
  if (problems)
    throw refusal(problems, advise`Alter or rename the columns, or pass ${noFields}`, 'AUDIT_FIELD_TAKEN');
  const taken = fieldEntries(wanted).flatMap(([each, name]) =>
    has(name) && owned[each] !== name ? [name] : [],
  );
  if (taken.length > 0 && !takeOverFields) {
    const reason = `it has ${taken.join(', ')} already, and whatever the application writes there would be overwritten`;
    const takeOver = remedy.callOption('trackTable', 'takeOverFields', true);
    throw refusal(reason, advise`Pass ${noFields} to leave them to it, or ${takeOver}`, 'AUDIT_FIELD_TAKEN');
  }
}
