import { isDeepStrictEqual } from 'node:util';
import type { Database } from '@red/core';
import {
  checkSecurity,
  defineTableGroup,
  type Grant,
  grant,
  listGrants,
  listTableGroups,
  revoke,
} from '@red/security-views';
import { hasWholeTables } from '../definition/warehouse-problems.js';
import type { Reconciliation } from './planned-change.js';

/** A group becomes one for grants only once a grant names it, since that indexes its tables. */
export async function applyGroups({ db, warehouse, step }: Reconciliation): Promise<void> {
  const stored = new Map((await listTableGroups(db)).map(({ name, tables }) => [name, tables]));
  for (const { name, feeds } of warehouse.groups) {
    const granted = stored.has(name) || warehouse.grants.some(({ group }) => group === name);
    const tables = [...new Set(feeds.map(({ table }) => table))].sort();
    if (!granted || !hasWholeTables(warehouse, feeds) || isDeepStrictEqual(stored.get(name), tables))
      continue;
    await step(async () => {
      await defineTableGroup(db, { name, tables });
      const summary = `Let the grants on group "${name}" reach ${tables.join(', ')}`;
      return { kind: 'group', name, action: stored.has(name) ? 'change' : 'create', summary };
    });
  }
}

/** Gives the definition's grants, and ends those that an earlier one gave. Returns the ids of those that it owns. */
export async function applyGrants(
  { db, warehouse, managed, step, note }: Reconciliation,
  author: string | undefined,
): Promise<number[]> {
  const before = await listGrants(db);
  const standing = new Set(before.map(({ id }) => id));
  const byHand = new Set([...standing].filter((id) => !managed.grants.includes(id)));
  const defined = new Set<number>();
  let faulty = warehouse.grants.length > 0 ? await rolesOfFaults(db) : [];

  for (const request of warehouse.grants) {
    await step(async () => {
      const given = await grant(db, { author, ...request });
      const change = { kind: 'grant', name: titleOf(given) } as const;
      defined.add(given.id);
      const earlierFaults = faulty.length;
      if (faulty.includes(given.role)) faulty = await rolesOfFaults(db);
      if (!standing.has(given.id)) {
        standing.add(given.id);
        return { ...change, action: 'create', summary: `Grant to ${describe(given)}` };
      }
      if (faulty.length >= earlierFaults) return undefined;
      return { ...change, action: 'change', summary: `Renew the grant to ${describe(given)}` };
    });
  }

  for (const held of before) {
    const { id, role, table, mart, group } = held;
    if (defined.has(id) && byHand.has(id))
      note(`The grant to ${titleOf(held)} was made by hand, and stays when the definition drops it.`);
    if (defined.has(id) || byHand.has(id)) continue;
    await step(async () => {
      const ended = await revoke(db, {
        id,
        role,
        table,
        mart,
        group,
        author,
        reason: 'It left the definition',
      });
      if (ended.length === 0) return undefined;
      return {
        kind: 'grant',
        name: titleOf(held),
        action: 'remove',
        summary: `Revoke from ${describe(held)}`,
      };
    });
  }
  return [...defined].filter((id) => !byHand.has(id));
}

/** One entry for each grant that does not work, as when its role was created after it. */
async function rolesOfFaults(db: Database): Promise<(string | undefined)[]> {
  const { findings } = await checkSecurity(db);
  return findings
    .filter(({ code }) => code === 'ROLE_NOT_ADMITTED' || code === 'GRANT_LAPSED')
    .map(({ role }) => role);
}

function titleOf({ role, table, mart, group }: Grant): string {
  return `"${role}" on ${table ? `table "${table}"` : mart ? `mart "${mart}"` : `group "${group}"`}`;
}

function describe(given: Grant): string {
  const maxShown = 5;
  const listed = (values: readonly string[]): string =>
    [...values.slice(0, maxShown), ...(values.length > maxShown ? ['…'] : [])].join(', ');
  const filters = Object.entries(given.rows).map(([column, values]) => `${column} in (${listed(values)})`);
  const terms = [
    filters.length > 0 ? `rows with ${filters.join(' and ')}` : 'all rows',
    ...given.reveal.map((column) => `revealing ${column}`),
    ...Object.entries(given.mask).map(([column, mask]) => `${column} as ${mask}`),
  ];
  return `${titleOf(given)}: ${terms.join(', ')}`;
}
