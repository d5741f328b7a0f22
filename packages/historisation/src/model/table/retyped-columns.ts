import type { Conversion } from './convert-value.js';
import type { StoredColumn, StoredTable } from './stored-table.js';
import { canWiden } from './widening.js';

/** A column whose new type may not fit all of its values, or may give its keys another text. */
export interface RetypedColumn extends Conversion {
  /** As the new definition has it. */
  readonly column: StoredColumn;
  readonly inKey: boolean;
  /** Its position in the new definition, and that in the one before. */
  readonly position: number;
  readonly origin: number;
}

/** The changes of type for which stored values have to be read. A widening needs no such look. */
export function retypedColumns(
  previous: StoredTable | undefined,
  next: StoredTable,
  origins: readonly number[],
): RetypedColumn[] {
  return next.columns.flatMap((column, position) => {
    const origin = origins[position] as number;
    const [from, to, inKey] = [previous?.columns[origin]?.type, column.type, next.key.includes(column.name)];
    if (!from || from === to || canWiden(from, to, inKey)) return [];
    return { column, inKey, position, origin, from, to, timeZone: next.timeZone };
  });
}
