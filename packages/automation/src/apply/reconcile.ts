import { type Fragment, migrate, type Transaction } from '@red/core';
import { type Advice, advise, installWarehouse, joinTransaction } from '@red/core/internal';
import { definitionDigest } from '../definition/definition-digest.js';
import type { Warehouse } from '../definition/warehouse.js';
import type { ScriptWriter } from '../script/script-writer.js';
import type { Managed } from '../storage/automation-store.js';
import { automationFormat } from '../storage/postgres/automation-format.js';
import { withStore } from '../storage/store-of.js';
import { applyCodes } from './apply-codes.js';
import { applyGrants, applyGroups } from './apply-grants.js';
import { applyJobs } from './apply-jobs.js';
import { applyErasureRules, applyRetentionRules, statedHolds } from './apply-privacy.js';
import { grantRoles, revokeFormerRoles } from './apply-roles.js';
import { applyTablesAndMarts } from './apply-tables.js';
import type { ApplyContext, Plan, PlannedChange } from './planned-change.js';
import { reportLosses } from './protection-losses.js';
import { recordStatements } from './record-statements.js';

/** The options of `plan` and `apply`. */
export interface ApplyOptions {
  /** Recorded as the author of the definition, its grants and its codes. */
  readonly user?: string | undefined;
  readonly signal?: AbortSignal | undefined;
  /** Called after each change. Nothing is committed before the last one. */
  readonly onProgress?: ((change: PlannedChange) => void) | undefined;
}

const nothingManaged: Managed = { grants: [], retention: [], erasure: [], holds: {}, loaders: [] };

/** Makes the warehouse match its definition, within the caller's transaction. Returns the changes that it made. */
export async function reconcile(
  tx: Transaction,
  warehouse: Warehouse,
  { user: author, onProgress, keepProtection }: ApplyOptions & { readonly keepProtection?: boolean },
  script?: ScriptWriter,
): Promise<Plan> {
  const recording = recordStatements(script?.tx ?? tx);
  const db = joinTransaction(recording.tx);
  const changes: PlannedChange[] = [];
  const notes: Advice[] = [];
  async function addChange(change: PlannedChange, inScript?: Fragment): Promise<void> {
    await script?.keep(change, inScript);
    changes.push(change);
    onProgress?.(change);
  }

  if (db.kind === 'postgres') await installWarehouse(db, true);
  await migrate(db, automationFormat);
  // Bound values are left out of the plan, because an upgrade may carry stored ones over.
  const installation = recording.take(false);
  if (installation.length > 0) {
    const summary = "Install RED's own schemas, tables and functions";
    await addChange({ kind: 'format', name: 'red', action: 'create', summary, sql: installation });
  }

  const last = await withStore(db, (store) => store.applied());
  const context: ApplyContext = {
    db,
    warehouse,
    managed: last?.managed ?? nothingManaged,
    options: { user: author, keepProtection },
    async step(work, { showValues = true, inScript } = {}) {
      recording.take(false);
      await script?.keep();
      const change = await work();
      if (!change) return script?.drop();
      await addChange({ ...change, sql: recording.take(showValues) }, script && inScript?.(script.tx.db));
    },
    note: (note) => notes.push(advise`${note}`),
  };

  const losses = await applyTablesAndMarts(context);
  await applyCodes(context);
  await revokeFormerRoles(context);
  await applyGroups(context);
  const managed: Managed = {
    grants: await applyGrants(context),
    retention: await applyRetentionRules(context),
    erasure: await applyErasureRules(context),
    holds: statedHolds(warehouse),
    loaders: warehouse.loaders,
    applications: warehouse.applications,
  };
  await reportLosses(context, losses);
  await grantRoles(context);
  await applyJobs(context);

  const digest = definitionDigest(warehouse);
  await context.step(async () => {
    if (changes.length === 0 && digest === last?.digest) return undefined;
    const version = (last?.version ?? 0) + 1;
    const { jobLogDays } = warehouse;
    await withStore(db, (store) => store.addApplied({ version, digest, managed, jobLogDays, author }));
    const summary = `Record the definition as version ${version}`;
    return { kind: 'definition', name: 'warehouse', action: last ? 'change' : 'create', summary };
  });
  const remedies = notes.flatMap((note) => note.remedies);
  return { changes, notes: notes.map(({ message }) => message), ...(remedies.length > 0 && { remedies }) };
}
