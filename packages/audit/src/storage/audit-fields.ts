import { type SqlTransaction, sql } from '@red/core';
import { join, raw } from '@red/core/internal';
import type { Relation } from './relation.js';

const batch = ['integer', 'bigint'];
const user = ['text', 'character varying'];
const instant = ['timestamp with time zone'];

/** For each audit field, the type that RED gives it, then other types that it accepts in an existing column. */
export const auditFields: Readonly<Record<string, readonly string[]>> = {
  create_batch_id: batch,
  created_by: user,
  created_at: instant,
  update_batch_id: batch,
  update_by: user,
  update_at: instant,
};

const alwaysFilled = ['created_by', 'created_at'];

/** Why a column that the table has already cannot serve as the audit field of its name. */
export function fieldProblems({ columns, generated, notNull }: Relation): string[] {
  return Object.entries(auditFields).flatMap(([field, types]) => {
    const column = columns.find(({ name }) => name === field);
    if (!column) return [];
    if (!types.includes(column.type)) return `${field} is ${column.type}, not ${types[0]}`;
    if (generated.includes(field)) return `${field} is generated`;
    return notNull.includes(field) && !alwaysFilled.includes(field) ? `${field} must allow NULL` : [];
  });
}

/** Existing rows get NULL, because nobody knows who wrote them. That also spares a rewrite of the table. */
export function addAuditFields(tx: SqlTransaction, { label }: Relation): Promise<void> {
  const additions = Object.entries(auditFields).map(([name, [type]]) =>
    raw(`add if not exists ${name} ${type}`),
  );
  return tx.script(sql`alter table ${raw(label)} ${join(additions)}`);
}
