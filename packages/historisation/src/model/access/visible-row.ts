import type { ValueType } from '@red/core';
import { codecs } from '@red/core/internal';
import { maskLevelsOf, type SecuredShape } from '../table/secured-shape.js';
import { type Entitlement, withAttributes } from './entitlement.js';
import { maskValue } from './mask-value.js';
import type { Attributes } from './reader.js';

/** A row or a key as a reader gets it. A hidden value is null. */
export type Nullable<Row> = { [Name in keyof Row]: Row[Name] | null };

/** The row that `visibleRow` decides on, as stored texts: one for each column of the shape, and one for each filter. */
export interface JudgedRow {
  readonly values: readonly (string | null)[];
  readonly filterValues: readonly (string | null)[];
  /** True if the row is about a person whose processing is restricted. */
  readonly restricted?: boolean;
}

/**
 * The values of a row as the holder of these entitlements sees them, or nothing if the row is hidden. A protected value
 * gets the best mask level among the entitlements that cover this row. So a grant that reveals salaries in the North
 * reveals none in the South, even if another grant shows the rows of the South. `attributes` are the reader's.
 */
export function visibleRow(
  shape: SecuredShape,
  held: readonly Entitlement[],
  row: JudgedRow,
  secret: Uint8Array,
  attributes: Attributes = {},
): (string | null)[] | undefined {
  const covering = held.filter((entitlement) =>
    covers(shape, withAttributes(shape, entitlement, attributes).filters, row),
  );
  if (row.restricted || covering.length === 0) return undefined;
  return shape.columns.map((column, position) => {
    const value = row.values[position] ?? null;
    if (value === null || !column.protected) return value;
    const maskLevel = maskLevelsOf(column.type).find((each) =>
      covering.some(({ sights }) => sights[column.id] === each),
    );
    return maskLevel ? maskValue(maskLevel, column.type, value, secret) : null;
  });
}

/** A filter that the table no longer has matches no row. A NULL value matches no list. */
function covers(
  { filters }: SecuredShape,
  lists: Record<string, readonly string[]>,
  { filterValues }: JudgedRow,
): boolean {
  return Object.entries(lists).every(([id, listed]) => {
    const position = filters.findIndex((filter) => filter.id === id);
    const [filter, value] = [filters[position], filterValues[position]];
    return filter && typeof value === 'string' && listed.some((item) => isSame(filter.type, item, value));
  });
}

function isSame(type: ValueType, left: string, right: string): boolean {
  const { identity } = codecs[type];
  return left === right || (identity !== undefined && identity(left) === identity(right));
}
