import { type Database, RedError, type Table } from '@red/core';
import { addAlias } from '@red/surrogate-keys/internal';
import { keyDomainOf } from '../model/table/stored-table.js';
import { findErasedSubjects } from '../privacy/ledger/find-entries.js';
import { encodeKeyIfValid } from '../read/build-query.js';
import { withTable } from '../read/with-table.js';

/** A row's key before and after the source changed it. */
export type KeyChange = readonly [before: object, after: object];

/**
 * Makes the new key of each erased person an alias of their old one, so that they stay out. `changes` gives them in
 * order, in parts, and is not called for a table without erasures. A key that has had rows of its own cannot be an alias.
 */
export async function followErasedKeys(
  db: Database,
  table: Table,
  changes: () => Iterable<readonly KeyChange[]>,
): Promise<void> {
  const state = await withTable(db, table, {}, ({ stores }) => stores.control.state());
  if (!state?.erasedTables.includes(table.name)) return;
  for (const part of changes()) {
    if (part.length === 0) continue;
    const aliases = await withTable(db, table, {}, async (scope) => {
      const pairs = part.map((change) => change.map((key) => encodeKeyIfValid(scope, key)));
      const found = await findErasedSubjects(
        scope.tx,
        table.name,
        pairs.flatMap(([before]) => before ?? []),
      );
      /** For each name of an erased person, the one under which the ledger has them. */
      const erased = new Map([...found.keys()].map((key) => [key, key]));
      const moved: [alias: string, key: string][] = [];
      for (const [before, after] of pairs) {
        const key = erased.get(before ?? '');
        if (key === undefined || after === undefined) continue;
        erased.set(after, key);
        moved.push([after, key]);
      }
      return moved;
    });
    for (const [alias, key] of aliases ?? [])
      await addAlias(db, keyDomainOf(table.name), alias, key).catch((error: unknown) => {
        if (!(error instanceof RedError) || error.code !== 'KEY_CONFLICT') throw error;
      });
  }
}
