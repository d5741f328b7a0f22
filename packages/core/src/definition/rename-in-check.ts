import type { TableCheck } from './check-definition.js';

/** The same check for new names of columns and references. The text of a query stays as it is. */
export function renameInCheck(check: TableCheck, renamed: (name: string) => string): TableCheck {
  if (check.kind === 'unique') return { ...check, columns: check.columns.map(renamed) };
  if (check.kind === 'total') return { ...check, column: check.column && renamed(check.column) };
  return check.kind === 'references' ? { ...check, reference: renamed(check.reference) } : check;
}
