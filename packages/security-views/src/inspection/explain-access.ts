import type { Database } from '@red/core';
import { deepCopy } from '@red/core/internal';
import {
  type AcceptedValues,
  checkReader,
  type Entitlement,
  heldEntitlements,
  isAttribute,
  type MaskLevel,
  maskLevelsOf,
  type Reader,
  type SecuredShape,
  withAttributes,
} from '@red/historisation/internal';
import { splitTarget } from '../grants/grant-request.js';
import { grantables } from '../grants/grantables.js';
import { withGrants } from '../grants/with-grants.js';

/** What one grant gives a reader in one table or mart, with the columns' current names. */
export interface Access {
  readonly kind: 'table' | 'mart';
  readonly name: string;
  readonly grant: number;
  /** The role that has the grant: the reader, or one whose privileges it inherits. */
  readonly role: string;
  /** Set where the grant is on a group. */
  readonly group: string | undefined;
  /** True if the grant gives nothing: it filters on a column that left `rowsBy`, or its role was dropped or renamed. */
  readonly lapsed: boolean;
  /** What the grant accepts in each `rowsBy` column. */
  readonly rows: AcceptedValues;
  /** The values that this reader has for those `rows` that name an attribute. An empty list gives no row. */
  readonly attributeValues?: Readonly<Record<string, readonly string[]>>;
  /** How each protected column is seen in those rows. */
  readonly columns: Readonly<Record<string, MaskLevel | 'hidden'>>;
}

export function usesRemovedFilter({ filters }: SecuredShape, entitlement: Entitlement): boolean {
  return Object.keys(entitlement.filters).some((id) => !filters.some((filter) => filter.id === id));
}

/** Lists every grant that applies to a reader, oldest first. The reader sees nothing beyond these. */
export async function explainAccess(db: Database, reader: Reader): Promise<Access[]> {
  const { roles, attributes } = checkReader(reader);
  return withGrants(db, { snapshot: true }, async (store, tx) => {
    const orphaned = await store.orphanedGrants();
    const shapes = await grantables(tx);
    const targets = new Map((await store.grants({ active: true })).map(({ id, target }) => [id, target]));
    const held = await heldEntitlements(tx, roles);
    held.sort((left, right) => left.grant - right.grant || (left.relation < right.relation ? -1 : 1));

    return held.map((entitlement): Access => {
      const { grant, role, relation, filters, sights } = entitlement;
      const shape = shapes.get(relation) as SecuredShape;
      const target = splitTarget(targets.get(grant) as string);
      const rows = shape.filters.filter(({ id }) => Object.hasOwn(filters, id));
      const own = withAttributes(shape, entitlement, attributes).filters;
      const named = rows.filter(({ id }) => isAttribute(filters[id] ?? []));
      const columns = shape.columns
        .filter((column) => column.protected)
        .map(({ id, name, type }) => [
          name,
          maskLevelsOf(type).find((maskLevel) => maskLevel === sights[id]) ?? 'hidden',
        ]);
      return {
        ...(splitTarget(relation) as Pick<Access, 'kind' | 'name'>),
        grant,
        role,
        group: target.kind === 'group' ? target.name : undefined,
        lapsed: orphaned.has(grant) || usesRemovedFilter(shape, entitlement),
        rows: Object.fromEntries(rows.map(({ id, name }) => [name, deepCopy(filters[id] ?? [])])),
        ...(named.length > 0 && {
          attributeValues: Object.fromEntries(named.map(({ id, name }) => [name, own[id] ?? []])),
        }),
        columns: Object.fromEntries(columns),
      };
    });
  });
}
