import type { Table, TableCheck } from '@red/core';
import { mergedByName, successorOf } from './protection.js';
import type { StoredTable } from './stored-table.js';

/**
 * The stored checks, each replaced by a declared one of its name, and then the new ones. So a script that lacks a check
 * does not switch it off. Only those in `turnedOff` go.
 */
export function keptChecks(
  stored: StoredTable | undefined,
  declared: Table,
  turnedOff: readonly string[] = [],
): TableCheck[] | undefined {
  const renamed = (name: string): string => successorOf({ name }, declared)?.name ?? name;
  const earlier = (stored?.checks ?? [])
    .filter(({ name }) => !turnedOff.includes(`${name}.check`))
    .map((check): TableCheck => {
      if (check.kind === 'unique') return { ...check, columns: check.columns.map(renamed) };
      if (check.kind === 'total') return { ...check, column: check.column && renamed(check.column) };
      // A reference of one column has that column's name.
      const isRenamed =
        check.kind === 'references' && !declared.references.some(({ name }) => name === check.reference);
      return isRenamed ? { ...check, reference: renamed(check.reference) } : check;
    });
  const all = mergedByName(earlier, declared.checks ?? []);
  return all.length > 0 ? all : undefined;
}
