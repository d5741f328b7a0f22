import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { withLiterals } from '@red/core/internal';

export interface QualifiedName {
  readonly schema: string;
  readonly name: string;
}

/** The schemas and names of these relations, sorted and without duplicates. */
export async function namesOf(tx: SqlTransaction, relations: readonly Fragment[]): Promise<QualifiedName[]> {
  if (relations.length === 0) return [];
  return tx.query<QualifiedName>(sql`
    select nspname as schema, relname as name from pg_class c join pg_namespace n on n.oid = relnamespace
    where c.oid = any(${relations.map(withLiterals)}::regclass[]) order by 1, 2`);
}
