import { sql, type Transaction } from '@red/core';
import { checkInput } from '@red/core/internal';
import { inheritedRolesQuery } from '@red/historisation/internal';
import { z } from 'zod';
import { nameSchema } from '../grants/grant-request.js';

/** A role, or several whose rights add up. A reader without a role sees nothing. */
export type Reader = string | readonly string[] | null | undefined;

const rolesSchema = z.array(nameSchema);

export function rolesOf(reader: Reader): string[] {
  return checkInput(rolesSchema, reader ? [reader].flat() : [], 'The role');
}

/** These roles, and the database roles whose privileges they inherit. */
export async function withInheritedRoles(tx: Transaction, roles: string[]): Promise<string[]> {
  if (tx.kind === 'memory') return roles;
  const inherited = await tx.query<{ name: string }>(inheritedRolesQuery(sql`${roles}`));
  return [...new Set([...roles, ...inherited.map(({ name }) => name)])];
}
