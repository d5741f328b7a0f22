import type { Database, Table } from '@red/core';
import { checkInput } from '@red/core/internal';
import { nameSchema } from '@red/historisation/internal';
import { z } from 'zod';
import { admitRole } from './admit-role.js';
import { entitle } from './entitle.js';
import { splitTarget, targetOf, targetShape } from './grant-request.js';
import { requireGrantables } from './grantables.js';
import { whileGranting, whileRevoking, withGrants } from './with-grants.js';

/** A named set of tables. One grant on the group applies to all of them. */
export interface TableGroup<Member = string> {
  readonly name: string;
  readonly tables: readonly Member[];
}

/** Creates a group or replaces its tables. Its grants start for tables that join, and end for those that leave. */
export async function defineTableGroup(db: Database, group: TableGroup<Table | string>): Promise<void> {
  const schema = z.strictObject({ name: nameSchema, tables: z.array(targetShape.table.unwrap()) });
  const { name, tables } = checkInput(schema, group, 'The group');
  const relations = [...new Set(tables.map((table) => targetOf({ table })))].sort();
  await whileGranting(db, tables, relations, async (store, tx) => {
    const shapes = await requireGrantables(tx, relations);
    const before = (await store.groups()).get(name) ?? [];
    await store.secure(relations);
    await store.setGroup(name, relations);

    const joined = shapes.filter(({ relation }) => !before.includes(relation));
    const joinedNames = joined.map(({ relation }) => relation);
    const left = before.filter((relation) => !relations.includes(relation));
    for (const record of await store.grants({ target: `group.${name}`, active: true })) {
      const entitlements = joined.map((shape) => entitle(record.terms, shape, 'any'));
      await store.entitle(record, entitlements, left);
      await admitRole(tx, record.role, joinedNames);
    }
  });
}

/** Deletes a group and ends its grants. */
export async function removeTableGroup(db: Database, name: string): Promise<void> {
  checkInput(nameSchema, name, 'The group');
  await whileRevoking(db, async (store) => {
    const ids = (await store.grants({ target: `group.${name}`, active: true })).map(({ id }) => id);
    await store.endGrants(ids, {});
    await store.setGroup(name, undefined);
  });
}

/** All table groups with their tables, in order of name. */
export async function listTableGroups(db: Database): Promise<TableGroup[]> {
  const groups = await withGrants(db, {}, (store) => store.groups());
  return [...groups.keys()].sort().map((name) => ({
    name,
    tables: (groups.get(name) ?? []).map((relation) => splitTarget(relation).name).sort(),
  }));
}
