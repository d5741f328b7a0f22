import type { MaskLevel, SecuredShape } from '../table/secured-shape.js';
import { type Attributes, attributeValues } from './reader.js';

/** Stands in a grant for the value, or the values, of one of the reader's attributes. */
export interface ReaderAttribute {
  readonly attribute: string;
}

/** What a grant accepts in each row filter, such as `{ region: ['North'], tenant: { attribute: 'tenant' } }`. */
export type AcceptedValues = Readonly<Record<string, readonly string[] | ReaderAttribute>>;

/** What one grant gives in one table or mart. It refers to filters and columns by their ids, which survive renames. */
export interface Entitlement {
  /** The stored texts that each filter accepts, or the attribute that has them. */
  readonly filters: AcceptedValues;
  /** The mask level of each column that the grant reveals or masks. */
  readonly sights: Readonly<Record<string, MaskLevel>>;
}

export function isAttribute(accepted: readonly unknown[] | ReaderAttribute): accepted is ReaderAttribute {
  return !Array.isArray(accepted);
}

/** The entitlement with a reader's own values in place of the attributes that it names. */
export function withAttributes(
  shape: SecuredShape,
  { filters, sights }: Entitlement,
  attributes: Attributes,
): Pick<Entitlement, 'sights'> & { filters: Record<string, readonly string[]> } {
  const lists = Object.entries(filters).map(([id, accepted]) => {
    if (!isAttribute(accepted)) return [id, accepted];
    const type = shape.filters.find((filter) => filter.id === id)?.type;
    return [id, type ? attributeValues(attributes, accepted.attribute, type) : []];
  });
  return { filters: Object.fromEntries(lists), sights };
}
