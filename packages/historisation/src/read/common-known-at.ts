import { isDeepStrictEqual } from 'node:util';
import type { Table } from '@red/core';
import { neverKnown } from '../model/timeline/business-time.js';
import { earliest } from '../model/timeline/intervals.js';
import { settledStamp } from './known-at.js';
import { type ReadScope, scopeOf } from './with-table.js';

export type StampOf = (scope: ReadScope) => Promise<string>;

/**
 * Returns a function that gives each table its stamp, so that all are read as known at one time: `given`, or the
 * present. Unlike with `knownNow`, a long load of some other table does not hold the present back.
 */
export async function commonKnownAt(
  first: ReadScope,
  tables: readonly Table[],
  given: string | Date | undefined,
): Promise<StampOf> {
  const knownAt = given ?? (await settledForAll(first, tables));
  if (given !== undefined || knownAt !== neverKnown) {
    const stamp = await settledStamp(first, knownAt);
    return (scope) => settledStamp(scope, stamp);
  }
  // On a replica no time is settled. If the tables' last stamps are the same twice in a row, they all held at one moment.
  for (let earlier: unknown; ; ) {
    const stamps = await lastStamps(first, tables);
    if (isDeepStrictEqual(stamps, earlier))
      return async ({ layout }) => stamps.get(layout.table.name) ?? neverKnown;
    earlier = stamps;
  }
}

async function settledForAll({ storage }: ReadScope, tables: readonly Table[]): Promise<string> {
  const stamps: string[] = [];
  for (const { name } of tables) stamps.push((await storage.clock.settled(name)).settled);
  return earliest(stamps);
}

async function lastStamps({ tx }: ReadScope, tables: readonly Table[]): Promise<Map<string, string>> {
  const stamps = new Map<string, string>();
  for (const table of tables) {
    const scope = await scopeOf(tx, table);
    if (scope) stamps.set(table.name, await settledStamp(scope, undefined));
  }
  return stamps;
}
