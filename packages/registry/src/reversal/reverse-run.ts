import type { Database, Transaction } from '@red/core';
import { checkInput, retryOnDeadlock, signalOption, throwIfCancelled } from '@red/core/internal';
import { z } from 'zod';
import { codeStoreOf } from '../codes/store/store-of.js';
import { commitRuns } from '../runs/commit-runs.js';
import { failRun, finishRun } from '../runs/end-run.js';
import { checkHeartbeats } from '../runs/liveness.js';
import { logEntry, type NewLogEntry } from '../runs/model/log-entry.js';
import { thisProcess } from '../runs/model/process-identity.js';
import { isLoaded, type RunHandle, type RunInfo, reversalKind } from '../runs/model/run.js';
import { runNotFound } from '../runs/model/run-errors.js';
import { runId, runLabelsShape } from '../runs/model/run-labels.js';
import { commitNewRun, insertWithin } from '../runs/start-run.js';
import { type NewRun, requireRun } from '../runs/store/run-store.js';
import { runStoreOf } from '../runs/store/store-of.js';
import { walkLineage } from '../runs/walk-lineage.js';
import { onFirstUse, storableText } from '../schemas.js';
import { type Reversal, reversalsOf } from './define-reversal.js';
import { planReversal } from './plan-reversal.js';

/** The options of `reverseRun`. */
export interface ReverseOptions {
  /** Also reverses the runs that depend on this one. */
  readonly cascade?: boolean | undefined;
  /** Also removes the data physically. */
  readonly purge?: boolean | undefined;
  readonly reason?: string | undefined;
  readonly user?: string | undefined;
  readonly signal?: AbortSignal | undefined;
  /** Called after each run of a cascade. Nothing is committed before the last. */
  readonly onProgress?: ((progress: { reversed: number; total: number }) => void) | undefined;
}

/** The reversal of the run that was asked for, and all reversed runs in the order of their reversal. */
export interface ReversalResult extends RunHandle {
  readonly reversed: number[];
}

const optionsSchema = onFirstUse(() =>
  z.strictObject({
    cascade: z.boolean().optional(),
    purge: z.boolean().optional(),
    reason: storableText.optional(),
    user: runLabelsShape.user,
    signal: signalOption,
    onProgress: z.function().optional(),
  }),
);
const countsSchema = onFirstUse(() => z.record(z.string(), z.record(z.string(), z.number())).optional());

/** Undoes a run in one transaction. A refusal or failure changes nothing, and stays in the group's log. */
export function reverseRun(db: Database, id: number, options: ReverseOptions = {}): Promise<ReversalResult> {
  return reverseRunAndReport(db, id, options, async (_tx, reversal) => reversal);
}

/** `report` runs before the commit. If it ran afterwards and failed, the error would hide a committed reversal. */
export async function reverseRunAndReport<Report>(
  db: Database,
  id: number,
  options: ReverseOptions,
  report: (
    tx: Transaction,
    reversal: ReversalResult,
    logged: (id: number) => Promise<RunInfo>,
  ) => Promise<Report>,
): Promise<Report> {
  checkRequest(id, options);
  const attempt = { ...reversalOf(id, options), process: thisProcess() };
  const by = await commitNewRun(db, attempt, startEntry(id, options));
  try {
    // Runs are numbered as they start, so such an id did not exist when the caller passed it.
    if (id >= by.id) throw runNotFound(id);
    const work = async (tx: Transaction): Promise<Report> =>
      report(tx, await reverseAll(tx, id, options, by), (run) => requireRun(runStoreOf(tx), run));
    return await retryOnDeadlock(() =>
      commitRuns(db, [by], work, { signal: options.signal, restartable: true }),
    );
  } catch (error) {
    await failRun(db, by, error);
    throw error;
  }
}

/** As `reverseRun`, as part of other work, such as loading the file anew. A rollback leaves no trace of it. */
export async function reverseRunWithin(
  tx: Transaction,
  id: number,
  options: ReverseOptions = {},
): Promise<ReversalResult> {
  checkRequest(id, options);
  return reverseAll(tx, id, options, undefined);
}

function checkRequest(id: number, options: ReverseOptions): void {
  checkInput(runId, id, 'The run to reverse');
  checkInput(optionsSchema(), options, 'The options of the reversal');
}

async function reverseAll(
  tx: Transaction,
  id: number,
  options: ReverseOptions,
  started: RunHandle | undefined,
): Promise<ReversalResult> {
  const store = runStoreOf(tx);
  const purge = options.purge ?? false;
  const plan = await lockedPlan(tx, id, options);
  let by = started;
  for (const [index, run] of plan.entries()) {
    throwIfCancelled(options.signal);
    const recorded = run.id === id ? started : undefined;
    by = recorded ?? (await insertWithin(tx, reversalOf(run.id, options), startEntry(run.id, options, id)));
    const step = { run, by, purge, alreadyReversed: run.status === 'reversed' };
    const returned = await tx.guard(() => reversalFor(tx, run).reverse(tx, step));
    const subject = `The counts that the reversal of run ${run.id} returned`;
    const counts = checkInput(countsSchema(), returned, subject);
    if (purge) await codeStoreOf(tx).forgetRuns([run.id]);
    await store.markReversed(run.id, run.reversedBy ?? by.id, purge ? by.id : undefined);
    await finishRun(tx, by, { counts });
    options.onProgress?.({ reversed: index + 1, total: plan.length });
  }
  return { ...(by as RunHandle), reversed: plan.map((run) => run.id) };
}

/** Plans, locks and plans again. If a new dependant has appeared, it takes all locks again, to keep their order. */
async function lockedPlan(tx: Transaction, id: number, options: ReverseOptions): Promise<RunInfo[]> {
  let plan = await currentPlan(tx, id, options);
  for (;;) {
    const ids = new Set(plan.map((run) => run.id));
    const locks = new Set(plan.flatMap((run) => reversalFor(tx, run).locks?.(run) ?? []));
    const held = await runStoreOf(tx).lockRuns([...locks].sort(), [...ids], async () => {
      plan = await currentPlan(tx, id, options);
      return plan.every((run) => ids.has(run.id)) ? plan : undefined;
    });
    if (held) return held;
  }
}

async function currentPlan(tx: Transaction, id: number, options: ReverseOptions): Promise<RunInfo[]> {
  const { cascade = false, purge = false } = options;
  const store = runStoreOf(tx);
  let run = await requireRun(store, id);
  if (run.status === 'running') run = await requireRun(store, id, (await checkHeartbeats(tx)).dead);
  const statuses = purge ? (['done', 'reversed'] as const) : (['done'] as const);
  const partsOf = async ({ id, parameters }: RunInfo): Promise<RunInfo[]> =>
    parameters.hasParts === true
      ? (await store.find({ parameters: { partOf: id }, statuses })).filter(
          ({ purgedBy }) => purgedBy === undefined,
        )
      : [];
  const parts = await partsOf(run);
  const all = new Map([run, ...parts].map((each) => [each.id, each]));
  // The loop also visits the parts that it adds. A dependant's own dependants are in the first answer already.
  for (const each of all.values()) {
    const isWalked = each === run || each.parameters.partOf !== undefined;
    const dependants = isWalked && isLoaded(each) ? await walkLineage(store, each, 'downstream') : [];
    for (const found of [...dependants, ...(each === run ? [] : await partsOf(each))])
      if (!all.has(found.id)) all.set(found.id, found);
  }
  const dependants = [...all.values()].slice(1 + parts.length);
  return planReversal(run, parts, dependants, { cascade, purge, reversibleKinds: reversalsOf(tx.db) });
}

/** `planReversal` has checked that each run's kind has a reversal. */
function reversalFor(tx: Transaction, run: RunInfo): Reversal {
  return reversalsOf(tx.db).get(run.kind) as Reversal;
}

function reversalOf(id: number, { user }: ReverseOptions): NewRun {
  return { kind: reversalKind, reverses: id, user, dependsOn: [] };
}

function startEntry(id: number, { reason, purge = false }: ReverseOptions, asked: number = id): NewLogEntry {
  const cascadeFrom = asked === id ? undefined : asked;
  const details = { reverses: id, purge, reason, cascadeFrom };
  return logEntry('info', 'REVERSAL_STARTED', `The reversal of run ${id} started.`, details);
}
