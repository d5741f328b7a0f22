import type { ValueType } from '@red/core';

/** How a reader sees a protected value, from the most telling to the least. */
export type MaskLevel = 'clear' | 'partial' | 'hash' | 'year';

/** The sights that keep a column's type, in the same order. */
export function maskLevelsOf(type: ValueType): MaskLevel[] {
  if (type === 'text') return ['clear', 'partial', 'hash'];
  return type === 'date' || type === 'timestamp' ? ['clear', 'year'] : ['clear'];
}

/** Grants hold on to the `id`, which outlasts a rename and never passes to another column. */
export interface RowFilter {
  readonly id: string;
  readonly name: string;
  readonly type: ValueType;
}

export interface SecuredColumn extends RowFilter {
  /** It reads as NULL unless a grant says otherwise. */
  readonly protected: boolean;
  readonly inKey: boolean;
}

/** What grants can speak of in a table or a mart. */
export interface SecuredShape {
  /** `psv.` or `apv.`, and its name. */
  readonly relation: string;
  readonly columns: readonly SecuredColumn[];
  readonly filters: readonly RowFilter[];
}

/** A filter for a `rowsBy` entry, if values of its type can be listed. */
export function rowFilter(id: string, name: string, type: ValueType): RowFilter[] {
  if (type === 'json' || type === 'geometry') return [];
  // The days listed for a date do not name instants, so their grants lapse when it is widened.
  return [{ id: type === 'timestamp' ? `${id}:instant` : id, name, type }];
}
