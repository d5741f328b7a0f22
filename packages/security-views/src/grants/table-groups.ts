import { type Database, migrate, type Table, transact } from '@red/core';
import { checkInput } from '@red/core/internal';
import { z } from 'zod';
import { securityFormat } from '../storage/postgres/security-format.js';
import { storeOf } from '../storage/store-of.js';
import { entitle } from './entitle.js';
import { name as groupName, splitTarget, targetOf, targetShape } from './grant-request.js';
import { createMissing, grantables, grantsLock, lockForGranting, requireGrantable } from './grantables.js';

export interface TableGroup<Member = string> {
  readonly name: string;
  readonly tables: readonly Member[];
}

/** Creates a group or replaces its members. The group's grants reach the tables that join, and leave those that go. */
export async function defineTableGroup(db: Database, group: TableGroup<Table | string>): Promise<void> {
  const schema = z.strictObject({ name: groupName, tables: z.array(targetShape.table.unwrap()) });
  const { name, tables } = checkInput(schema, group, 'The group');
  const relations = [...new Set(tables.map((table) => targetOf({ table })))].sort();
  await createMissing(db, tables);
  await transact(
    db,
    async (tx) => {
      const store = storeOf(tx);
      await lockForGranting(tx, relations);
      const all = await grantables(tx);
      const shapes = relations.map((relation) => requireGrantable(all, relation));
      const before = (await store.groups()).get(name) ?? [];
      await store.secure(relations);
      await store.setGroup(name, relations);

      for (const record of await store.grants({ target: `group.${name}`, standing: true })) {
        const joined = shapes
          .filter(({ relation }) => !before.includes(relation))
          .map((shape) => ({ relation: shape.relation, ...entitle(record.terms, shape, 'any') }));
        await store.entitle(record, joined);
        await store.disentitle(
          record.id,
          before.filter((relation) => !relations.includes(relation)),
        );
      }
    },
    { restartable: true },
  );
}

/** Forgets a group and ends its grants. */
export async function removeTableGroup(db: Database, name: string): Promise<void> {
  checkInput(groupName, name, 'The group');
  await migrate(db, securityFormat);
  await transact(
    db,
    async (tx) => {
      const store = storeOf(tx);
      await tx.lock(grantsLock);
      const standing = await store.grants({ target: `group.${name}`, standing: true });
      await store.endGrants(
        standing.map(({ id }) => id),
        {},
      );
      await store.setGroup(name, undefined);
    },
    { restartable: true },
  );
}

export async function listTableGroups(db: Database): Promise<TableGroup[]> {
  await migrate(db, securityFormat);
  const groups = await transact(db, (tx) => storeOf(tx).groups());
  return [...groups.keys()].sort().map((name) => ({
    name,
    tables: (groups.get(name) ?? []).map((relation) => splitTarget(relation).name).sort(),
  }));
}
