import { RedError, type Transaction } from '@red/core';
import { isAttribute } from '../../model/access/entitlement.js';
import { convertExactly } from '../../model/table/convert-value.js';
import type { RetypedColumn } from '../../model/table/retyped-columns.js';
import type { RowFilter } from '../../model/table/secured-shape.js';
import { securedName, securedTable } from '../../model/table/secured-table.js';
import type { EntitlementRecord, GrantRecord } from '../../store/security/security-store.js';
import { securityStoreOf } from '../../store/security/security-store-of.js';
import { storageOf } from '../../store/storage-of.js';
import { martSource } from '../../views/marts/mart-source.js';
import { martsOver, storedMarts } from '../../views/marts/stored-mart.js';
import type { Retyping } from './history-converter.js';

interface GrantCheck {
  /** The columns on which some grant may filter. */
  readonly watched: ReadonlySet<RetypedColumn>;
  /** Call it after the change. `inexact` are the watched columns in which different values may have become equal. */
  convert(inexact: ReadonlySet<RetypedColumn>): Promise<void>;
}

/** A row filter of a table or a mart, with the retyped columns that may give it its values. */
interface Filter extends RowFilter {
  readonly relation: string;
  readonly columns: readonly RetypedColumn[];
}

/**
 * Lets grants follow the columns on which they filter. A grant must show just the same rows afterwards, so the change
 * is refused where values could become equal, as the tenants `7` and `+7` would.
 */
export async function openGrantCheck(tx: Transaction, retyping: Retyping): Promise<GrantCheck> {
  const security = securityStoreOf(tx);
  const isSecured = (await security.secured()).size > 0;
  const entitlements = isSecured ? await security.entitlements() : [];
  const usedBy = ({ relation, id }: Filter): EntitlementRecord[] =>
    entitlements.filter((each) => each.relation === relation && Object.hasOwn(each.filters, id));
  const before = (isSecured ? await filtersOn(tx, retyping) : []).filter((each) => usedBy(each).length > 0);

  async function convert(inexact: ReadonlySet<RetypedColumn>): Promise<void> {
    if (before.length === 0) return;
    const after = await filtersOn(tx, retyping);
    const grants = await security.grants({ active: true });
    const converted = new Map<EntitlementRecord, EntitlementRecord>();
    for (const old of before) {
      const filter =
        after.find(({ relation, name }) => relation === old.relation && name === old.name) ??
        after.find(
          ({ relation, columns }) =>
            relation === old.relation && columns.length === 1 && columns[0] === old.columns[0],
        );
      const mayGiveValues = ({ column, to }: RetypedColumn): boolean =>
        to === filter?.type || column.name === old.name;
      const mayShowMore = old.columns.some((column) => inexact.has(column) && mayGiveValues(column));
      if (filter?.type === old.type && !mayShowMore) continue;
      for (const stored of usedBy(old)) {
        const entitlement = converted.get(stored) ?? stored;
        const { [old.id]: accepted = [], ...others } = entitlement.filters;
        if (!filter || mayShowMore) throw grantBlocks(stored, old);
        const conversion = { from: old.type, to: filter.type, timeZone: retyping.next.timeZone };
        const listed = (value: string): string => {
          const result = convertExactly(value, conversion);
          if (result === undefined) throw grantBlocks(stored, old);
          return result;
        };
        const filters = { ...others, [filter.id]: isAttribute(accepted) ? accepted : accepted.map(listed) };
        converted.set(stored, { ...entitlement, filters });
      }
    }
    for (const entitlement of converted.values())
      await security.entitle(
        grants.find(({ id }) => id === entitlement.grant) as GrantRecord,
        [entitlement],
        [],
      );
  }
  return { watched: new Set(before.flatMap(({ columns }) => columns)), convert };
}

async function filtersOn(tx: Transaction, { next, columns }: Retyping): Promise<Filter[]> {
  const tables = await storageOf(tx).catalog.definitions();
  const ofTables = tables.flatMap((table) =>
    securedTable(table, tables).filters.flatMap(({ hops, column, ...filter }) => {
      const isOwn = (hops.at(-1)?.parent ?? table).name === next.name;
      const retyped = columns.filter((each) => isOwn && each.column.id === column.id);
      return retyped.length > 0 ? { ...filter, relation: securedName(table.name), columns: retyped } : [];
    }),
  );
  if (tx.kind === 'memory') return ofTables;
  // Only its SQL knows which of the table's columns a mart's column comes from.
  const ofMarts = martsOver(await storedMarts(tx), [next.name]).flatMap((mart) => {
    const { relation, filters } = martSource(tx.db, mart);
    return filters.map(({ id, name, type }) => ({ id, name, type, relation, columns }));
  });
  return [...ofTables, ...ofMarts];
}

function grantBlocks({ role, relation }: EntitlementRecord, { name }: Filter): RedError {
  return new RedError(
    'CHANGE_BLOCKED',
    `The grant of ${relation} to the role "${role}" filters on "${name}", and might show other rows in the new type: ` +
      'some listed or stored values are written in another way there, or do not fit. Nothing was changed. Revoke the ' +
      'grant, change the type, and give the grant again.',
    { details: { role, relation } },
  );
}
