import { type Database, RedError, sql } from '@red/core';
import { type Grant, grant, listGrants, type Mask, revoke } from '@red/security-views';
import { type Assignment, splitList } from '../flag-values.js';
import { describeRow, several } from '../output/describe-values.js';
import { type Format, printListing } from '../output/print-listing.js';
import { mistake } from '../session/explain-error.js';
import { findTable } from '../session/find-table.js';
import type { Session } from '../session/session.js';

interface GrantFlags {
  readonly table?: string;
  readonly mart?: string;
  readonly group?: string;
  readonly rows?: readonly Assignment[];
  readonly reveal?: readonly string[];
  readonly mask?: readonly Assignment[];
  readonly id?: number;
  readonly history?: boolean;
  readonly reason?: string;
  readonly format: Format;
}

type Target = Pick<GrantFlags, 'table' | 'mart' | 'group'>;

function targetOf({ table, mart, group }: GrantFlags): Target {
  if ([table, mart, group].filter(Boolean).length === 1) return { table, mart, group };
  throw mistake('Name exactly one of --table, --mart and --group.');
}

function describeTarget({ table, mart, group }: Target): string {
  return table ?? (mart === undefined ? `group ${group}` : `mart ${mart}`);
}

function printGrants(
  session: Session,
  { format, history }: GrantFlags,
  items: readonly Grant[],
): Promise<void> {
  return printListing(session, format, {
    items,
    header: ['id', 'role', 'on', 'rows', 'reveal', 'mask', ...(history ? ['granted', 'revoked'] : [])],
    lines: (each) => [
      [
        ...[each.id, each.role, describeTarget(each), describeRow(each.rows) || 'all'],
        ...[each.reveal.join(', ') || undefined, describeRow(each.mask) || undefined],
        ...(history ? [each.grantedAt, each.revoked?.at] : []),
      ],
    ],
    none: 'No grants.',
  });
}

export async function grantAccess(session: Session, flags: GrantFlags, role: string): Promise<void> {
  const target = targetOf(flags);
  const db = await session.toChange();
  if (target.table !== undefined) await findTable(db, target.table);
  const rows = new Map<string, string[]>();
  for (const [column, values] of flags.rows ?? [])
    rows.set(column, [...(rows.get(column) ?? []), ...splitList(values)]);

  const given = await grant(db, {
    ...{ role, ...target, reveal: flags.reveal, reason: flags.reason, author: session.user },
    rows: Object.fromEntries(rows),
    mask: Object.fromEntries(flags.mask ?? []) as Record<string, Mask>,
  });
  await printGrants(session, flags, [given]);
  if (await lacksRole(db, role)) {
    session.output.say(`The server has no role "${role}". If you create it, repeat this grant.`);
  }
}

async function lacksRole(db: Database, role: string): Promise<boolean> {
  if (db.kind === 'memory' || db.engine === 'embedded') return false;
  return (await db.query(sql`select from pg_catalog.pg_roles where rolname = ${role}`)).length === 0;
}

export async function revokeAccess(session: Session, flags: GrantFlags, role: string): Promise<void> {
  const target = targetOf(flags);
  const ended = await revoke(await session.toChange(), {
    role,
    ...target,
    id: flags.id,
    reason: flags.reason,
    author: session.user,
  });
  // After a typing error, "done" would leave a reader with access that is thought to be gone.
  if (ended.length === 0) {
    throw new RedError(
      'GRANT_NOT_FOUND',
      `Role "${role}" has no such grant on ${describeTarget(target)}. Nothing was changed. \`red grants\` lists them.`,
    );
  }
  await printGrants(session, flags, ended);
  session.output.say(`Revoked ${several(ended.length, 'grant')}.`);
  if ((await session.warehouse())?.grants.some((each) => each.role === role)) {
    session.output.say(`The configuration has grants for "${role}", which the next apply gives again.`);
  }
}

export async function showGrants(session: Session, flags: GrantFlags, role?: string): Promise<void> {
  const { table, mart, group, history } = flags;
  const db = await session.toRead();
  const found = await listGrants(db, { role, table, mart, group, history });
  if (found.length === 0 && table !== undefined) await findTable(db, table);
  await printGrants(session, flags, found);
}
