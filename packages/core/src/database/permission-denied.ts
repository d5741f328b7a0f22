import { RedError } from '../red-error.js';
import type { Fragment } from '../sql/fragment.js';

export const insufficientPrivilege = '42501';

const changes = {
  INSERT: 'insert\\s+into|copy',
  UPDATE: 'update',
  DELETE: 'delete\\s+from',
  TRUNCATE: 'truncate',
};

/**
 * Postgres names the object that it refuses, but not the privilege. That is read from the `statements` among which one
 * failed. A server that reports in another language gets its own words passed on.
 */
export function permissionDenied(
  reported: string,
  statements: readonly Fragment[],
  undone: string,
): RedError {
  const text = statements.flatMap(({ texts }) => texts).join(' ');
  const [, kind, name] =
    /^(?:permission denied for|must be owner of) (\w+(?: view)?) (.+)$/s.exec(reported) ?? [];
  const privilege = reported.startsWith('must be owner')
    ? 'ownership'
    : kind && privilegeOn(kind, name as string, text);
  const object = `${kind} ${name}`;
  const lack = privilege
    ? `This call needs ${privilege === 'ownership' ? 'ownership of' : `the privilege ${privilege} on`} ${object}, which this role lacks`
    : `This role lacks a privilege that the call needs (${reported})`;
  const advice = reported.includes('row-level security')
    ? 'RED must see all rows of that table: give the role BYPASSRLS, or do not force row security on its owner'
    : 'Make the call as the owner. If it is one that applications or loaders may make, run apply, which gives them privileges on new objects';
  return new RedError('PERMISSION_DENIED', `${lack}. ${undone} ${advice}.`, {
    details: { sqlState: insufficientPrivilege, ...(privilege && { privilege, object }) },
  });
}

function privilegeOn(kind: string, name: string, text: string): string {
  if (['function', 'procedure', 'routine'].includes(kind)) return 'EXECUTE';
  if (kind === 'database') return /\bcreate\s+temp/i.test(text) ? 'TEMPORARY' : 'CREATE';
  if (kind === 'schema') return /\bcreate\s/i.test(text) ? 'CREATE' : 'USAGE';
  if (kind === 'sequence') return 'USAGE or UPDATE';
  const literal = name.replaceAll('"', '""').replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  const table = `(?:only\\s+)?(?:[^\\s.]+\\.)?"?${literal}"?(?![\\w"])`;
  const has = (pattern: string): boolean => new RegExp(pattern, 'i').test(text);
  const needed = Object.entries(changes).flatMap(([privilege, verb]) =>
    has(`\\b(?:${verb})\\s+${table}`) ? privilege : [],
  );
  if (needed.includes('INSERT') && !needed.includes('UPDATE') && has('\\bdo\\s+update\\b'))
    needed.push('UPDATE');
  if (needed.length > 0) return needed.join(' and ');
  return /\block\s+table\s|\bfor\s+(?:no key )?(?:update|share)\b/i.test(text)
    ? 'SELECT or UPDATE'
    : 'SELECT';
}
