import { RedError } from '@red/core';
import { defaultDomain, encodeField } from '@red/core/internal';
import { lookupEncodedKeys } from '@red/surrogate-keys';
import { refuseEarlyDate } from '../history/horizon.js';
import type { Condition, Ordering, VersionQuery } from '../model/records/version-query.js';
import { withKeyOrder } from '../model/table/declared-indexes.js';
import { domainOf } from '../model/table/domain-of.js';
import type { RowLayout } from '../model/table/row-layout.js';
import { keyDomainOf } from '../model/table/stored-table.js';
import { buildConditions, type Columns, requireOrder } from './build-conditions.js';
import type { CheckedReadOptions } from './read-options.js';
import type { ReadScope } from './with-table.js';

const maxKeysLookedUp = 100_000;

/**
 * Checks the `domain` option. The default domain is always allowed: it has the rows from before domains were declared.
 */
export function domainFilter({ layout }: Pick<ReadScope, 'layout'>, domain?: string): string | undefined {
  return domain === undefined || domain === defaultDomain ? domain : domainOf(layout.table, domain);
}

/** Turns a read's options into a query, except for its technical time. */
export async function buildQuery(
  scope: ReadScope,
  options: CheckedReadOptions,
): Promise<VersionQuery & { on: string }> {
  const filter = buildFilter(scope, options);
  const domain = domainFilter(scope, options.domain);
  // If the filter names whole keys, the key map turns them into `bsk`, and the read can use the index on that.
  const named = keysNamedBy(scope.layout, filter.conditions);
  const [on, found] = await Promise.all([momentToRead(scope, options.on), named && lookUp(scope, named)]);
  return { ...filter, domain, on, keys: found?.filter((bsk) => bsk !== undefined) };
}

/** The conditions, order and limit of a query. */
export function buildFilter(
  scope: Columns,
  options: Pick<CheckedReadOptions, 'where' | 'search' | 'columns' | 'orderBy' | 'limit'>,
): { conditions: Condition[]; order: Ordering[] | undefined; limit: number | undefined } {
  return {
    conditions: buildConditions(scope, options),
    order: options.orderBy === false ? undefined : orderOf(scope, options.orderBy),
    limit: options.limit,
  };
}

function orderOf(scope: Columns, given: Exclude<CheckedReadOptions['orderBy'], false> = []): Ordering[] {
  const terms = [given].flat().map((term) => (typeof term === 'string' ? { column: term } : term));
  return withKeyOrder(
    scope.layout.table,
    terms.map(({ column, descending = false }) => ({ position: requireOrder(scope, column), descending })),
  );
}

/** The encoded keys that the conditions name, if they list values for every column of the key. */
export function keysNamedBy(layout: RowLayout, conditions: readonly Condition[]): string[] | undefined {
  let rows: string[][] = [[]];
  for (const position of layout.keyPositions) {
    const list = conditions.find(
      (condition) => condition.operator === 'in' && condition.position === position,
    );
    if (!list || !('values' in list) || rows.length * list.values.length > maxKeysLookedUp) return undefined;
    rows = rows.flatMap((fields) =>
      list.values.map((value) => Object.assign([...fields], { [position]: encodeField(value) })),
    );
  }
  return rows.map((fields) => layout.keyOf(fields));
}

function lookUp({ tx, layout }: ReadScope, keys: readonly string[]): Promise<(number | undefined)[]> {
  return lookupEncodedKeys(tx, keyDomainOf(layout.table.name), keys);
}

/** Encodes a key that a caller gave as an object. Other properties are ignored, so a whole row will do. */
export function encodeKey({ shape, layout }: Columns, key: object): string {
  if (typeof key !== 'object' || key === null) {
    const example = shape.keyNames.map((name) => `${name}: …`).join(', ');
    throw new RedError('INVALID_VALUE', `A key is an object, such as { ${example} }.`);
  }
  const fields: string[] = [];
  for (const name of shape.keyNames)
    fields[shape.positionOf(name)] = encodeField(shape.stored(name, Reflect.get(key, name)));
  return layout.keyOf(fields);
}

/** Gives nothing for a key that does not fit its columns. */
export function encodeKeyIfValid(scope: Columns, key: object): string | undefined {
  try {
    return encodeKey(scope, key);
  } catch (error) {
    if (error instanceof RedError) return undefined;
    throw error;
  }
}

/** The `bsk` of keys that a caller gave as objects. */
export function bsksOf(scope: ReadScope, keys: readonly object[]): Promise<(number | undefined)[]> {
  const encoded = keys.map((key) => encodeKey(scope, key));
  return lookUp(scope, encoded);
}

/** The business time of a read. It fails if retention has removed that time, which never happens to the present. */
export async function momentToRead(
  { layout, stores }: ReadScope,
  on: string | Date | undefined,
): Promise<string> {
  if (on === undefined) return layout.time.now();
  const moment = layout.time.option('on', on);
  refuseEarlyDate(layout, (await stores.control.state()).horizon, moment, 'There is no answer for');
  return moment;
}
