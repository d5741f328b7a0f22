import { type Database, RedError, reword, sql } from '@red/core';
import { type Grant, type GrantRequest, grant, listGrants, type Mask, revoke } from '@red/security-views';
import { type Assignment, listsOf } from '../flag-values.js';
import { countOf, describeRow } from '../output/describe-values.js';
import { byColumns } from '../output/print-listing.js';
import { usageError } from '../session/explain-error.js';
import { findTable } from '../session/find-table.js';
import type { Session } from '../session/session.js';

interface GrantFlags {
  readonly table?: string;
  readonly mart?: string;
  readonly group?: string;
  readonly rows?: readonly Assignment[];
  readonly attribute?: readonly Assignment[];
  readonly reveal?: readonly string[];
  readonly mask?: readonly Assignment[];
  readonly id?: number;
  readonly history?: boolean;
  readonly reason?: string;
}

type Target = Pick<GrantFlags, 'table' | 'mart' | 'group'>;

function targetOf({ table, mart, group }: GrantFlags): Target {
  if ([table, mart, group].filter(Boolean).length === 1) return { table, mart, group };
  throw usageError('Name exactly one of --table, --mart and --group.');
}

function describeTarget({ table, mart, group }: Target): string {
  return table ?? (mart === undefined ? `group ${group}` : `mart ${mart}`);
}

function rowsOf({ rows, attribute = [] }: GrantFlags): GrantRequest['rows'] {
  const lists = listsOf(rows);
  const columns = [...Object.keys(lists), ...attribute.map(([column]) => column)];
  if (new Set(columns).size < columns.length)
    throw usageError('A column takes either --rows or one --attribute. Make a second grant for the other.');
  return {
    ...lists,
    ...Object.fromEntries(attribute.map(([column, name]) => [column, { attribute: name }])),
  };
}

function describeRows(rows: Grant['rows']): string {
  const shown = Object.entries(rows).map(([column, accepted]) => [
    column,
    'attribute' in accepted ? `the reader's ${accepted.attribute}` : accepted,
  ]);
  return describeRow(Object.fromEntries(shown));
}

function printGrants(session: Session, { history }: GrantFlags, grants: readonly Grant[]): Promise<void> {
  const listing = byColumns(grants, {
    id: ({ id }) => id,
    role: ({ role }) => role,
    on: describeTarget,
    rows: ({ rows }) => describeRows(rows) || 'all',
    reveal: ({ reveal }) => reveal.join(', ') || undefined,
    mask: ({ mask }) => describeRow(mask) || undefined,
    ...(history && { granted: (each) => each.grantedAt, revoked: (each) => each.revoked?.at }),
  });
  return session.print({ ...listing, none: 'No grants.' });
}

export async function grantAccess(session: Session, flags: GrantFlags, role: string): Promise<void> {
  const target = targetOf(flags);
  const db = await session.openToChange();
  if (target.table !== undefined) await findTable(db, target.table);

  const given = await grant(db, {
    ...{ role, ...target, reveal: flags.reveal, reason: flags.reason, author: session.user },
    rows: rowsOf(flags),
    mask: Object.fromEntries(flags.mask ?? []) as Record<string, Mask>,
  });
  await printGrants(session, flags, [given]);
  for (const warning of given.warnings ?? []) session.output.say(`Note: ${reword(warning, session.wording)}`);
  if (!flags.attribute && (await lacksRole(db, role))) {
    session.output.say(`The server has no role "${role}". If you create it, repeat this grant.`);
  }
}

async function lacksRole(db: Database, role: string): Promise<boolean> {
  if (db.kind === 'memory' || db.engine === 'embedded') return false;
  return (await db.query(sql`select from pg_catalog.pg_roles where rolname = ${role}`)).length === 0;
}

export async function revokeAccess(session: Session, flags: GrantFlags, role: string): Promise<void> {
  const target = targetOf(flags);
  const { id, reason } = flags;
  const ended = await revoke(await session.openToChange(), {
    role,
    ...target,
    id,
    reason,
    author: session.user,
  });
  // If a mistyped name were reported as done, a reader would keep access that the user believes is gone.
  if (ended.length === 0) {
    throw new RedError(
      'GRANT_NOT_FOUND',
      `Role "${role}" has no such grant on ${describeTarget(target)}. Nothing was changed. \`red grants\` lists them.`,
    );
  }
  await printGrants(session, flags, ended);
  session.output.say(`Revoked ${countOf(ended.length, 'grant')}.`);
  if ((await session.warehouse())?.grants.some((each) => each.role === role)) {
    session.output.say(`The configuration has grants for "${role}", which the next apply gives again.`);
  }
}

export async function showGrants(session: Session, flags: GrantFlags, role?: string): Promise<void> {
  const { table, mart, group, history } = flags;
  const db = await session.openToRead();
  const found = await listGrants(db, { role, table, mart, group, history });
  if (found.length === 0 && table !== undefined) await findTable(db, table);
  await printGrants(session, flags, found);
}
