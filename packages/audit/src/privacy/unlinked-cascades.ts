import { type Fragment, identifier, type SqlTransaction, sql } from '@red/core';
import { join, raw } from '@red/core/internal';
import { blocked } from './erasure-blocked.js';
import { type ForeignKey, isKeyOf } from './foreign-keys.js';
import { isAmong } from './read-states.js';
import type { TablePlan } from './rules/plan-erasure.js';
import type { RowLink } from './rules/row-links.js';
import { isLive, type RowState } from './rules/row-states.js';

/** An erasure's plans, with the foreign keys that can carry it further. */
export interface Cascades {
  readonly plans: ReadonlyMap<string, TablePlan>;
  readonly links: readonly RowLink[];
  readonly foreignKeys: readonly ForeignKey[];
}

/** A condition on the rows of a table under an alias. */
type Selection = (alias: string) => Fragment;

function refersTo({ columns, parent, parentColumns }: ForeignKey, selection: Selection): Selection {
  return (alias) => {
    const list = (side: string, names: readonly string[]): Fragment =>
      join(names.map((name) => identifier(side, name)));
    const inner = `${alias}_`;
    return sql`(${list(alias, columns)}) in (
      select ${list(inner, parentColumns)} from ${raw(parent)} ${identifier(inner)} where ${selection(inner)})`;
  };
}

/** The present rows that the plan deletes, or would have deleted. */
function dueIn({ deleted, retained }: TablePlan): RowState[] {
  return deleted.filter(isLive).concat(retained);
}

/** The rows that refer to a selection through a foreign key, less those that the plan takes care of. */
function leftReferring({ plans }: Cascades, key: ForeignKey, selection: Selection): Selection {
  const { deleted = [], changed = [] } = plans.get(key.table) ?? {};
  const moved = changed.filter(({ values }) => key.columns.some((name) => values.has(name)));
  const planned = deleted.concat(moved.map(({ state }) => state)).filter(isLive);
  return (alias) => sql`${refersTo(key, selection)(alias)} and not ${isAmong(alias, planned)}`;
}

function unlinkedKeysTo({ foreignKeys, links }: Cascades, table: string): ForeignKey[] {
  return foreignKeys.filter((key) => key.parent === table && !links.some((link) => isKeyOf(link, key)));
}

/**
 * Refuses if ON DELETE CASCADE would take rows that no link covers, and that may be another person's or have a history.
 * Any other cascade is left to Postgres, such as that to a table of sessions.
 */
export async function refuseUnsafeCascades(tx: SqlTransaction, cascades: Cascades): Promise<void> {
  const { plans, foreignKeys } = cascades;
  async function check(key: ForeignKey, selection: Selection, path: readonly ForeignKey[]): Promise<void> {
    if (key.onDelete !== 'cascade' || path.includes(key)) return;
    const taken = leftReferring(cascades, key, selection);
    const refuseIf = async (condition: Fragment, problem: string): Promise<void> => {
      const found = await tx.query(
        sql`select from ${raw(key.table)} t where ${taken('t')} and ${condition} limit 1`,
      );
      if (found.length > 0)
        throw blocked(`The erasure cascades to ${key.table}, ${problem}`, 'Link that table too', {
          table: key.table,
          constraint: key.name,
        });
    };
    if (plans.has(key.table)) return refuseIf(sql`true`, 'to rows that no link gives to the person');
    if (key.tracking === 'history') return refuseIf(sql`true`, 'whose history would keep the rows');
    for (const other of foreignKeys.filter((each) => each.table === key.table && each !== key)) {
      const plan = plans.get(other.parent);
      if (!plan) continue;
      const own = dueIn(plan).concat(
        plan.changed.flatMap(({ state, isOwn }) => (isOwn && isLive(state) ? state : [])),
      );
      const others = refersTo(other, (alias) => sql`not ${isAmong(alias, own)}`);
      await refuseIf(others('t'), `to rows that also refer to another person's in ${other.parent}`);
    }
    for (const next of foreignKeys.filter(({ parent }) => parent === key.table))
      await check(next, taken, [...path, key]);
  }

  for (const [table, plan] of plans) {
    const due = dueIn(plan);
    for (const key of due.length > 0 ? unlinkedKeysTo(cascades, table) : [])
      await check(key, (alias) => isAmong(alias, due), []);
  }
}

/** A row that stays blank is not deleted, so Postgres starts no cascade. These statements do what that would have done. */
export function cascadesOfRetained(cascades: Cascades): Fragment[] {
  return [...cascades.plans].flatMap(([table, { retained }]) =>
    (retained.length > 0 ? unlinkedKeysTo(cascades, table) : []).flatMap((key) => {
      if (key.onDelete === 'other' || cascades.plans.has(key.table)) return [];
      const referring = refersTo(key, (alias) => isAmong(alias, retained))('t');
      if (key.onDelete === 'cascade') return sql`delete from ${raw(key.table)} t where ${referring}`;
      const cleared = key.cleared.map((name) => sql`${identifier(name)} = null`);
      return sql`update ${raw(key.table)} t set ${join(cleared)} where ${referring}`;
    }),
  );
}
