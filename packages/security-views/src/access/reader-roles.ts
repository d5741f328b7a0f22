import { sql, type Transaction } from '@red/core';
import { checkInput } from '@red/core/internal';
import { z } from 'zod';
import { nameSchema } from '../grants/grant-request.js';

/** A role, or several whose rights add up. A reader without a role sees nothing. */
export type Reader = string | readonly string[] | null | undefined;

export function rolesOf(reader: Reader): string[] {
  return checkInput(z.array(nameSchema), reader ? [reader].flat() : [], 'The role');
}

/** These roles, and the database roles whose privileges they inherit. */
export async function withInheritedRoles(tx: Transaction, roles: string[]): Promise<string[]> {
  if (tx.kind === 'memory') return roles;
  const inherited = await tx.query<{ name: string }>(sql`
    select held.rolname as name from pg_roles reader, pg_roles held
    where reader.rolname = any(${roles}::name[]) and pg_has_role(reader.oid, held.oid, 'usage')`);
  return [...new Set([...roles, ...inherited.map(({ name }) => name)])];
}
