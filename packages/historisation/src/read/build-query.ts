import { RedError } from '@red/core';
import { defaultDomain, encodeField, isDate } from '@red/core/internal';
import { lookupEncodedKeys } from '@red/surrogate-keys';
import { refuseEarlyDate } from '../history/horizon.js';
import type { Condition, Ordering, VersionQuery } from '../model/records/version-query.js';
import { domainOf } from '../model/table/domain-of.js';
import type { RowLayout } from '../model/table/row-layout.js';
import { keyDomainOf } from '../model/table/stored-table.js';
import { invalidRead, type ReadOptions } from './read-options.js';
import type { ReadScope } from './with-table.js';

const ranges = { lt: '<', lte: '<=', gt: '>', gte: '>=' } as const;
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
  options: ReadOptions,
): Promise<VersionQuery & { on: string }> {
  const filter = buildFilter(scope, options);
  const domain = domainFilter(scope, options.domain);
  // If the filter names whole keys, the key map turns them into `bsk`, and the read can use the index on that.
  const named = keysNamedBy(scope.layout, filter.conditions);
  const [on, found] = await Promise.all([momentToRead(scope, options.on), named && lookUp(scope, named)]);
  return { ...filter, domain, on, keys: found?.filter((bsk) => bsk !== undefined) };
}

type Columns = Pick<ReadScope, 'shape' | 'layout'>;

/** The conditions, order and limit of a query. */
export function buildFilter(
  scope: Columns,
  options: Pick<ReadOptions, 'where' | 'orderBy' | 'limit'>,
): { conditions: Condition[]; order: Ordering[] | undefined; limit: number | undefined } {
  return {
    conditions: Object.entries(options.where ?? {}).flatMap(([name, given]) =>
      conditionsOn(scope, name, given),
    ),
    order: options.orderBy === false ? undefined : orderOf(scope, options.orderBy),
    limit: options.limit,
  };
}

function conditionsOn(scope: Columns, name: string, given: unknown): Condition[] {
  const { shape } = scope;
  const position = shape.positionOf(name);
  const isComparison = typeof given === 'object' && given !== null && !isDate(given);
  const comparisons = Object.entries(isComparison ? given : { eq: given });
  if (comparisons.length === 0) throw invalidRead(`The filter on "${name}" is empty`);

  return comparisons.map(([operator, operand]): Condition => {
    const listed = operator === 'in' || operator === 'notIn';
    if (listed ? Array.isArray(operand) : operator === 'eq' || operator === 'ne') {
      const values = (listed ? (operand as unknown[]) : [operand]).map((value) => shape.stored(name, value));
      return { position, operator: operator === 'eq' || operator === 'in' ? 'in' : 'notIn', values };
    }
    if (!Object.hasOwn(ranges, operator) || operand === null) {
      throw invalidRead(
        `The filter on "${name}" takes a value, eq or ne, lt, lte, gt or gte with a value, and in or notIn with a list`,
      );
    }
    requireOrder(scope, name);
    const value = shape.stored(name, operand) as string;
    return { position, operator: ranges[operator as keyof typeof ranges], value };
  });
}

function orderOf(scope: Columns, given: Exclude<ReadOptions['orderBy'], false> = []): Ordering[] {
  const terms = [given].flat().map((term) => (typeof term === 'string' ? { column: term } : term));
  return [
    ...terms.map(({ column, descending = false }) => ({ position: requireOrder(scope, column), descending })),
    ...scope.layout.keyPositions.map((position) => ({ position, descending: false })),
  ];
}

function requireOrder({ shape, layout }: Columns, name: string): number {
  const position = shape.positionOf(name);
  const type = layout.table.columns[position]?.type;
  if (type === 'json' || type === 'geometry') throw invalidRead(`"${name}" is ${type}, which has no order`);
  return position;
}

/** The encoded keys that the conditions name, if they list values for every column of the key. */
export function keysNamedBy(layout: RowLayout, conditions: readonly Condition[]): string[] | undefined {
  let rows: string[][] = [[]];
  for (const position of layout.keyPositions) {
    const list = conditions.find(
      (condition) => condition.position === position && condition.operator === 'in',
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
