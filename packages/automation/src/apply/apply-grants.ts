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
import { grantWarnings } from '@red/security-views/internal';
import { hasWholeTables } from '../definition/warehouse-problems.js';
import type { ApplyContext } from './planned-change.js';

/** Stores a group as a target for grants. That indexes its tables, so it waits until a grant names the group. */
export async function applyGroups({ db, warehouse, step }: ApplyContext): Promise<void> {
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

/** Gives the definition's grants, and revokes those that left it. Returns the ids that the definition now manages. */
export async function applyGrants(context: ApplyContext): Promise<number[]> {
  const { db, warehouse, managed, options, step, note } = context;
  const before = await listGrants(db);
  const existing = new Set(before.map(({ id }) => id));
  const byHand = new Set([...existing].filter((id) => !managed.grants.includes(id)));
  const defined = new Set<number>();
  const doubtful = new Map<number, Grant>();
  let broken = warehouse.grants.length > 0 ? await rolesOfBrokenGrants(db) : [];

  for (const request of warehouse.grants) {
    await step(async () => {
      const given = await grant(db, { author: options.user, ...request });
      const change = { kind: 'grant', name: titleOf(given) } as const;
      defined.add(given.id);
      if (given.warnings) doubtful.set(given.id, given);
      const brokenBefore = broken.length;
      if (broken.includes(given.role)) broken = await rolesOfBrokenGrants(db);
      if (!existing.has(given.id)) {
        existing.add(given.id);
        return { ...change, action: 'create', summary: `Grant to ${describe(given)}` };
      }
      if (broken.length >= brokenBefore) return undefined;
      return { ...change, action: 'change', summary: `Renew the grant to ${describe(given)}` };
    });
  }

  for (const stored of before) {
    const { id, role, table, mart, group } = stored;
    if (defined.has(id) && byHand.has(id))
      note(`The grant to ${titleOf(stored)} was made by hand, and stays when the definition drops it.`);
    if (defined.has(id) || byHand.has(id)) continue;
    await step(async () => {
      const reason = 'It left the definition';
      const ended = await revoke(db, { id, role, table, mart, group, author: options.user, reason });
      if (ended.length === 0) return undefined;
      const summary = `Revoke from ${describe(stored)}`;
      return { kind: 'grant', name: titleOf(stored), action: 'remove', summary };
    });
  }
  // Only now are all grants there, and they add up.
  for (const given of doubtful.values()) for (const warning of await grantWarnings(db, given)) note(warning);
  return [...defined].filter((id) => !byHand.has(id));
}

/** The role of each grant that does not work, for example because the role was created after the grant. */
async function rolesOfBrokenGrants(db: Database): Promise<(string | undefined)[]> {
  const { findings } = await checkSecurity(db);
  return findings
    .filter(({ code }) => code === 'ROLE_NOT_ADMITTED' || code === 'GRANT_LAPSED')
    .map(({ role }) => role);
}

function titleOf({ role, table, mart, group }: Grant): string {
  return `"${role}" on ${table ? `table "${table}"` : mart ? `mart "${mart}"` : `group "${group}"`}`;
}

/** A grant's row filter, such as `rows with region in (North, West)`. */
export function describeRows(rows: Grant['rows']): string {
  const maxShown = 5;
  const filters = Object.entries(rows).map(([column, values]) =>
    'attribute' in values
      ? `${column} = the reader's ${values.attribute}`
      : `${column} in (${values.slice(0, maxShown).join(', ')}${values.length > maxShown ? ', …' : ''})`,
  );
  return filters.length > 0 ? `rows with ${filters.join(' and ')}` : 'all rows';
}

function describe(given: Grant): string {
  const terms = [
    describeRows(given.rows),
    ...given.reveal.map((column) => `revealing ${column}`),
    ...Object.entries(given.mask).map(([column, mask]) => `${column} as ${mask}`),
  ];
  return `${titleOf(given)}: ${terms.join(', ')}`;
}
