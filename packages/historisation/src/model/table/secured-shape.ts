import type { ValueType } from '@red/core';

/** How a reader sees a protected value, from the level that shows most to the one that shows least. */
export type MaskLevel = 'clear' | 'partial' | 'hash' | 'year';

/** The mask levels that keep a column's type, in the same order. */
export function maskLevelsOf(type: ValueType): MaskLevel[] {
  if (type === 'text') return ['clear', 'partial', 'hash'];
  return type === 'date' || type === 'timestamp' ? ['clear', 'year'] : ['clear'];
}

/** Grants refer to the `id`, which survives a rename and is never given to another column. */
export interface RowFilter {
  readonly id: string;
  readonly name: string;
  readonly type: ValueType;
}

export interface SecuredColumn extends RowFilter {
  /** It reads as NULL unless a grant says otherwise. */
  readonly protected: boolean;
  readonly inKey: boolean;
  readonly description?: string | undefined;
}

/** The columns and row filters of a table or a mart that grants can name. */
export interface SecuredShape {
  /** `psv.` or `apv.`, and its name. */
  readonly relation: string;
  readonly description?: string | undefined;
  readonly columns: readonly SecuredColumn[];
  readonly filters: readonly RowFilter[];
}

export function canFilterOn(type: ValueType): boolean {
  return type !== 'json' && type !== 'geometry';
}

/** A filter for a `rowsBy` entry, if values of its type can be listed. */
export function rowFilter(id: string, name: string, type: ValueType): RowFilter[] {
  if (!canFilterOn(type)) return [];
  // The days listed for a date do not name instants, so widening it to a timestamp ends those grants.
  return [{ id: type === 'timestamp' ? `${id}:instant` : id, name, type }];
}
