import { identifier, type SqlTransaction, sql } from '@red/core';
import { join, raw } from '@red/core/internal';
import { type AuditField, type FieldNames, fieldEntries } from '../model/field-names.js';
import type { Relation } from './relation.js';
import { liveColumns, type Tracked } from './tracked-table.js';

/** Prisma and Drizzle use this type by default, and read it as UTC. */
export const zonelessType = 'timestamp without time zone';

const batch = ['integer', 'bigint'];
const user = ['text', 'character varying'];
const instant = ['timestamp with time zone', zonelessType];

/** For each audit field, the type that RED gives it, then other types that it accepts in an existing column. */
const auditFields: Readonly<Record<AuditField, readonly string[]>> = {
  create_batch_id: batch,
  created_by: user,
  created_at: instant,
  update_batch_id: batch,
  update_by: user,
  update_at: instant,
};

/** Why a column that the table has already cannot serve as the audit field that is to have its name. */
export function fieldProblems({ columns, generated, notNull }: Relation, names: FieldNames): string[] {
  return fieldEntries(names).flatMap(([field, name]) => {
    const types = auditFields[field];
    const column = columns.find((each) => each.name === name);
    if (!column) return [];
    if (!types.includes(column.type)) return `${name} is ${column.type}, not ${types[0]}`;
    if (generated.includes(name)) return `${name} is generated`;
    return notNull.includes(name) && types === batch ? `${name} must allow NULL` : [];
  });
}

/** Existing rows get NULL, because nobody knows who wrote them. That also spares a rewrite of the table. */
export function addAuditFields(tx: SqlTransaction, { label }: Relation, names: FieldNames): Promise<void> {
  const additions = fieldEntries(names).map(
    ([field, name]) => sql`add if not exists ${identifier(name)} ${raw(auditFields[field][0] as string)}`,
  );
  return tx.script(sql`alter table ${raw(label)} ${join(additions)}`);
}

/** The audit fields that name a user, as the table and its history table call them. They may no longer be filled. */
export function userColumns(tracked: Tracked): { live: string[]; history: string[] } {
  const { ownsFields, fieldNames, shape } = tracked;
  const named = ownsFields ? [fieldNames.created_by, fieldNames.update_by] : [];
  const isUser = ({ name }: { name: string }): boolean => named.includes(name);
  return {
    live: (shape ?? []).filter(isUser).map(({ name }) => name),
    history: liveColumns(tracked)
      .filter(isUser)
      .map(({ historyName }) => historyName),
  };
}
