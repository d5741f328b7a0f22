import { migrate, type Transaction } from '@red/core';
import { installWarehouse, joinTransaction } from '@red/core/internal';
import { definitionDigest } from '../definition/definition-digest.js';
import type { Warehouse } from '../definition/warehouse.js';
import type { Managed } from '../storage/automation-store.js';
import { automationFormat } from '../storage/postgres/automation-format.js';
import { withStore } from '../storage/store-of.js';
import type { ApplyOptions } from './apply.js';
import { applyCodes } from './apply-codes.js';
import { applyGrants, applyGroups } from './apply-grants.js';
import { applyJobs } from './apply-jobs.js';
import { admitLoaders, dismissLoaders } from './apply-loaders.js';
import { applyErasureRules, applyRetentionRules, statedHolds } from './apply-privacy.js';
import { applyTablesAndMarts } from './apply-tables.js';
import type { Plan, PlannedChange, Reconciliation } from './planned-change.js';
import { reportLosses } from './protection-losses.js';
import { recordStatements } from './record-statements.js';

const nothingManaged: Managed = { grants: [], retention: [], erasure: [], holds: {}, loaders: [] };

/** Brings the warehouse in line with its definition, within the transaction, and says what that took. */
export async function reconcile(
  tx: Transaction,
  warehouse: Warehouse,
  { user: author, onProgress, keepProtection }: ApplyOptions & { readonly keepProtection?: boolean },
): Promise<Plan> {
  const recording = recordStatements(tx);
  const db = joinTransaction(recording.tx);
  const changes: PlannedChange[] = [];
  const notes: string[] = [];
  function enter(change: PlannedChange): void {
    changes.push(change);
    onProgress?.(change);
  }

  if (db.kind === 'postgres') await installWarehouse(db, true);
  await migrate(db, automationFormat);
  // The values include the secret of the masks.
  const installation = recording.take(false);
  if (installation.length > 0) {
    const summary = "Install RED's own schemas, tables and functions";
    enter({ kind: 'format', name: 'red', action: 'create', summary, sql: installation });
  }

  const last = await withStore(db, (store) => store.applied());
  const reconciliation: Reconciliation = {
    db,
    warehouse,
    managed: last?.managed ?? nothingManaged,
    options: { user: author, keepProtection },
    async step(work, { values } = { values: true }) {
      recording.take(false);
      const change = await work();
      if (change) enter({ ...change, sql: recording.take(values) });
    },
    note: (text) => notes.push(text),
  };

  const losses = await applyTablesAndMarts(reconciliation);
  await applyCodes(reconciliation, author);
  await dismissLoaders(reconciliation);
  await applyGroups(reconciliation);
  const managed: Managed = {
    grants: await applyGrants(reconciliation, author),
    retention: await applyRetentionRules(reconciliation),
    erasure: await applyErasureRules(reconciliation),
    holds: statedHolds(warehouse),
    loaders: warehouse.loaders,
  };
  await reportLosses(reconciliation, losses);
  await admitLoaders(reconciliation);
  await applyJobs(reconciliation);

  const digest = definitionDigest(warehouse);
  await reconciliation.step(async () => {
    if (changes.length === 0 && digest === last?.digest) return undefined;
    const version = (last?.version ?? 0) + 1;
    const { jobLogDays } = warehouse;
    await withStore(db, (store) => store.addApplied({ version, digest, managed, jobLogDays, author }));
    const summary = `Record the definition as version ${version}`;
    return { kind: 'definition', name: 'warehouse', action: last ? 'change' : 'create', summary };
  });
  return { changes, notes };
}
