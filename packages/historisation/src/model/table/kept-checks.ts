import type { Table, TableCheck } from '@red/core';
import { renameInCheck } from '@red/core/internal';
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
    // A reference of one column has that column's name. One with a name of its own keeps that.
    .map((check) =>
      check.kind === 'references' && declared.references.some(({ name }) => name === check.reference)
        ? check
        : renameInCheck(check, renamed),
    );
  const all = mergedByName(earlier, declared.checks ?? []);
  return all.length > 0 ? all : undefined;
}
