import type { ValueType } from '@red/core';
import { codecs } from '@red/core/internal';
import { type MaskLevel, maskLevelsOf, type SecuredShape } from '@red/historisation/internal';
import { maskValue } from './mask-value.js';

/** What one grant gives in one table or mart, by the ids of its filters and columns. Values are stored texts. */
export interface Entitlement {
  readonly filters: Readonly<Record<string, readonly string[]>>;
  readonly sights: Readonly<Record<string, MaskLevel>>;
}

/** A row's stored texts: one for each column of the shape, and one for each of its filters. */
export interface JudgedRow {
  readonly values: readonly (string | null)[];
  readonly filterValues: readonly (string | null)[];
  /** Its subject's processing is restricted. */
  readonly restricted?: boolean;
}

/**
 * What the holder of these entitlements sees of a row: nothing, or its values. A protected value is seen through the
 * best sight of the entitlements that cover this very row, so rights add up without reaching into each other's rows.
 */
export function visibleRow(
  shape: SecuredShape,
  held: readonly Entitlement[],
  row: JudgedRow,
  secret: Uint8Array,
): (string | null)[] | undefined {
  const covering = held.filter((entitlement) => covers(shape, entitlement, row));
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

/** A filter that the shape no longer has matches nothing, and neither does NULL. */
function covers({ filters }: SecuredShape, entitlement: Entitlement, { filterValues }: JudgedRow): boolean {
  return Object.entries(entitlement.filters).every(([id, listed]) => {
    const position = filters.findIndex((filter) => filter.id === id);
    const [filter, value] = [filters[position], filterValues[position]];
    return filter && typeof value === 'string' && listed.some((item) => isSame(filter.type, item, value));
  });
}

function isSame(type: ValueType, left: string, right: string): boolean {
  const { identity } = codecs[type];
  return left === right || (identity !== undefined && identity(left) === identity(right));
}
