import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { apply, type Plan, plan, type Warehouse } from '@red/automation';
import { reword } from '@red/core';
import { type ExitCode, exitCodes } from '../exit-codes.js';
import { countOf } from '../output/describe-values.js';
import { byProperties } from '../output/print-listing.js';
import { printable } from '../output/printable.js';
import { usageError } from '../session/explain-error.js';
import type { Session } from '../session/session.js';

interface PlanFlags {
  readonly sql?: boolean;
  readonly script?: boolean;
  readonly check?: boolean;
}

export async function showPlan(session: Session, flags: PlanFlags): Promise<ExitCode> {
  const warehouse = await session.requiredWarehouse();
  const planned = await (flags.script
    ? printScript(session, warehouse)
    : printChanges(session, flags, warehouse));
  const count = planned.changes.length;
  const maker = flags.script ? 'The script' : '`red apply`';
  session.output.say(
    count > 0 ? `${maker} would make ${countOf(count, 'change')}.` : 'The warehouse is up to date.',
  );
  return flags.check && count > 0 ? exitCodes.attention : exitCodes.done;
}

async function printChanges(session: Session, flags: PlanFlags, warehouse: Warehouse): Promise<Plan> {
  const { user, signal } = session;
  const db = await session.openToPlan();
  const planned = db
    ? await plan(db, warehouse, { user, signal })
    : await planOnEmptyFolder(session, warehouse);
  await printPlan(session, flags, planned);
  return planned;
}

async function printScript(session: Session, warehouse: Warehouse): Promise<Plan> {
  const db = 'url' in session.location && (await session.openToPlan());
  if (!db)
    throw usageError('psql cannot reach a folder. Give the URL of a server with --db, or run `red apply`.');
  const planned = await plan(db, warehouse, { script: true, user: session.user, signal: session.signal });
  await session.output.writeExact(planned.script);
  printNotes(session, planned);
  return planned;
}

/** Plans in a temporary folder. A plan must not create the real one, whose name may be mistyped. */
async function planOnEmptyFolder({ output, flags, signal }: Session, warehouse: Warehouse): Promise<Plan> {
  output.say('There is no database yet, so this is the plan for an empty one.');
  const { openEmbedded } = await import('@red/embedded');
  const folder = await mkdtemp(join(tmpdir(), 'red-plan-'));
  try {
    const db = await openEmbedded(folder, { prefix: flags.prefix });
    return await plan(db, warehouse, { signal }).finally(() => db.close());
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

export async function applyPlan(session: Session, flags: PlanFlags): Promise<void> {
  const warehouse = await session.requiredWarehouse();
  const { user, signal } = session;
  const applied = await apply(await session.openOrCreate('to apply'), warehouse, { user, signal });
  await printPlan(session, flags, applied);
  const count = applied.changes.length;
  session.output.say(count > 0 ? `Made ${countOf(count, 'change')}.` : 'The warehouse is up to date.');
}

async function printPlan(session: Session, { sql }: PlanFlags, planned: Plan): Promise<void> {
  if (sql && session.flags.format === 'table') {
    for (const { action, kind, name, summary, sql } of planned.changes) {
      const statements = sql.map((statement) => `${statement.trim().replace(/;$/, '')};\n`).join('');
      const comment = printable(`${action} ${kind} ${name}: ${summary}`);
      await session.output.writeExact(`-- ${comment}\n${statements}\n`);
    }
  } else {
    const columns = ['action', 'kind', 'name', 'summary', ...(sql ? (['sql'] as const) : [])] as const;
    await session.printResult(planned, byProperties(planned.changes, columns));
  }
  printNotes(session, planned);
}

function printNotes(session: Session, { notes, remedies = [] }: Plan): void {
  for (const message of notes) session.output.say(`Note: ${reword({ message, remedies }, session.wording)}`);
}
