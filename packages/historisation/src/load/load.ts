import type { Database } from '@red/core';
import { throwIfCancelled } from '@red/core/internal';
import { refuseEarlyDate } from '../history/horizon.js';
import { overlapping } from '../history/pacing.js';
import { inBatches } from '../model/batches.js';
import type { CheckFailure } from '../model/checks/check-failure.js';
import { sizes } from '../model/sizes.js';
import { type LoadPrivacy, openLoadPrivacy, withRecheck } from '../privacy/loads/load-privacy.js';
import { admitFiles } from './admit/admit-file.js';
import { type AdmittedLoad, openTargets, type Target } from './admit/open-targets.js';
import { RecordApplier } from './apply/apply-records.js';
import { HistoryWriter } from './apply/history-writer.js';
import { mapBatches, regroup } from './apply/record-batches.js';
import { StagingWriter } from './apply/staging-writer.js';
import { WriteQueue } from './apply/write-queue.js';
import { judgeFailures } from './check/judge-failures.js';
import { RecordChecker } from './check/record-checker.js';
import { runAssertions, type WrittenLoad } from './check/run-assertions.js';
import { ParentRecords } from './children/parent-records.js';
import { UnlistedChildren } from './children/unlisted-children.js';
import { groupInKeyOrder, keyGrouper } from './classify/group-by-key.js';
import { readPostponed } from './classify/read-postponed.js';
import { checkDelivery } from './finish/check-delivery.js';
import { controlRecordOf } from './finish/control-record.js';
import { endRun, endSkippedRun, type LoadOutcome, type LoadResult } from './finish/end-run.js';
import { findEffects } from './finish/find-effects.js';
import { MissingKeys } from './finish/missing-keys.js';
import { cleanUpOlderRuns, findOlderRuns, heldPollsWith } from './finish/older-runs.js';
import { judgeRelease } from './held/release.js';
import { LoadRuns, type WriteLoads } from './load-runs.js';
import { type CodeTranslation, openCodeTranslation } from './parse/code-translation.js';
import { RaggedRecords } from './parse/ragged-records.js';
import { RecordReader } from './parse/record-reader.js';
import type { ReadRecord } from './parse/row-record.js';
import { withChildResults } from './plan/child-plans.js';
import type { LoadPlan } from './plan/load-plan.js';
import { refuseUnplannedLateness } from './receive/receive-children.js';
import { prepareWarehouse, withDeliveries } from './receive/with-deliveries.js';
import { openFingerprints } from './skip/fingerprints.js';
import { skipKnownRows, skipUnchanged } from './skip/skip-unchanged.js';
import { DeliveredKeys } from './tally/delivered-keys.js';
import { RecordTally } from './tally/record-tally.js';

// A load from top to bottom: receive, admit, skip unchanged, parse, classify, apply, finish, check. Each stage has a folder.
// The stages share two read-only values: `load` is what comes in, with its open reading of the delivery as `extract`,
// and `target` is the locked table that it goes to.

/** Runs loads in one transaction. Each is in the run log from its start, whatever becomes of it. */
export async function runLoads(
  db: Database,
  plans: readonly LoadPlan[],
  signal: AbortSignal | undefined,
): Promise<LoadResult[]> {
  throwIfCancelled(signal);
  await prepareWarehouse(db, plans);
  const runs = new LoadRuns(db, signal);
  try {
    await runs.start(plans);
    // 1. Receive: each source becomes a delivery, that is, records of text that can be read more than once.
    return await withDeliveries(db, plans, signal, async (open, added) => {
      const all = [...plans, ...added];
      await runs.start(all);
      return withChildResults(all, await runs.commit(open, writeLoads)).slice(0, plans.length);
    });
  } catch (error) {
    await runs.fail(error);
    throw error;
  }
}

/** The work inside the transaction, once the tables are locked. A dry run does the same, and rolls it back. */
export const writeLoads: WriteLoads = (tx, loads, prepared, signal, onOutcome) =>
  withRecheck(tx, async () => {
    // 2. Admit: a file that is loaded already is refused, skipped or replaced. Each other load gets its stamp.
    const { admitted, skipped } = await admitFiles(tx, loads, prepared);
    await refuseUnplannedLateness(tx, loads);
    const results = new Map<number, LoadResult>();
    for (const each of skipped) results.set(each.load.run.id, await endSkippedRun(tx, each));
    async function end(
      { load, target, outcome: unjudged }: Written,
      failures: readonly CheckFailure[],
    ): Promise<void> {
      const outcome = await judgeRelease(load, loads, judgeFailures(load, target, unjudged, failures));
      await onOutcome(load, target, outcome);
      results.set(load.run.id, await endRun(load, target, outcome));
    }
    const hasChecks = [...prepared.tables.values()].some(({ checks }) => checks);
    const waiting: Written[] = [];
    const parents = new Map<unknown, ParentRecords>();
    for await (const [load, target] of openTargets(tx, admitted, prepared, signal)) {
      const { parent, children } = load.plan;
      const written = await writeDelivery(load, target, parent && parents.get(loads[parent.index]?.plan));
      if (children.length > 0) parents.set(load.plan, written.asParent);
      if (hasChecks && written.outcome.record) waiting.push(written);
      else await end(written, []);
    }
    // 8. Check: the assertions see the tables as all deliveries together leave them.
    for (const [index, failures] of (await runAssertions(waiting)).entries())
      await end(waiting[index] as Written, failures);
    return loads.map(({ run }) => results.get(run.id) as LoadResult);
  });

interface Written extends WrittenLoad {
  readonly outcome: LoadOutcome;
  readonly asParent: ParentRecords;
}

/** Takes one delivery into its table's history. Records stream through in batches, so memory never holds them all. */
async function writeDelivery(
  load: AdmittedLoad,
  target: Target,
  parent: ParentRecords | undefined,
): Promise<Written> {
  const { plan, extract, childRecords } = load;
  if (parent && childRecords) childRecords.parents = parent;
  const { tx, layout, stores, signal } = target;
  refuseEarlyDate(layout, target.state.horizon, plan.date, 'Nothing can be loaded for');
  const olderRuns = findOlderRuns(plan, target);

  const tally = new RecordTally();
  const delivered = new DeliveredKeys();
  const codes = await openCodeTranslation(tx, layout.table, plan);
  const reader = new RecordReader(layout, plan, extract, codes);
  const checker = new RecordChecker(load, layout, reader);
  const privacy = await openPrivacy(load, target, reader, codes);
  const fingerprints = await openFingerprints(load, target, codes, privacy.screen !== undefined);
  const ragged = new RaggedRecords(target, extract, reader, tally);
  const staging = new StagingWriter(load, target, reader, tally, privacy);
  const history = new HistoryWriter(load, target, fingerprints, privacy);
  const applier = new RecordApplier(plan, target, reader, history, staging);
  const writes = new WriteQueue(load, target, tally, applier);

  // 3. Skip unchanged: a record whose fingerprint is known is only counted. That of a row is known only after parsing.
  const changed = skipUnchanged(load, fingerprints, tally, staging, signal);

  // 4. Parse: each other record becomes a row, a statement or a problem, less what erasure and retention forbid.
  const parsed = mapBatches(changed, async (part) => {
    const records = await ragged.check(checker.check(reader.readAll(part)));
    return skipKnownRows(records, fingerprints?.ofRows?.(records, true), tally, staging);
  });
  async function screen(records: readonly ReadRecord[]): Promise<readonly ReadRecord[]> {
    if (!privacy.screen) return records;
    // Whose record this is can depend on what the batches before it have written.
    await writes.finished();
    const given = records.map((record) => reader.parsed(record));
    const screened = (await privacy.screen(given)).map((each, at) =>
      each === given[at] ? records[at] : each,
    );
    for (const [at, { ordinal, problem }] of given.entries())
      if (problem && !screened[at]) tally.suppressedRejects.add(ordinal);
    return tally.countSuppressed(records, screened);
  }
  // The screen queries the database, so it gets whole batches.
  const allowed = privacy.screen
    ? mapBatches(
        regroup(parsed, () => writes.batchSize()),
        screen,
      )
    : parsed;
  const notStored = mapBatches(allowed, (records) =>
    skipKnownRows(records, fingerprints?.inHistory?.(records), tally, staging),
  );

  // 5. Classify: the records of each key are judged together, as accepted, duplicate or rejected.
  // 6. Apply: the timeline rule turns accepted statements into versions. Reading goes on meanwhile.
  await writes.run(notStored, keyGrouper(plan, target, reader, tally, delivered));
  staging.flush();
  fingerprints?.forEachMatchedKey((bsk) => delivered.add(bsk));
  // A second reading must not count an unmatched code again.
  codes.stopCounting();
  if (target.isFirstRun && !(await stores.history.hasIndexes())) stores.history.buildIndexes();

  // Stages 4 to 6 again for the postponed keys, whose records came in different batches.
  for await (const part of readPostponed(load, fingerprints, tally, delivered, signal)) {
    const records = await ragged.check(checker.check(part.map((record) => reader.read(record))));
    fingerprints?.ofRows?.(records, false);
    const groups = groupInKeyOrder(
      (await screen(records)).map((record) => reader.parsed(record)),
      tally,
    );
    await overlapping(inBatches(groups, sizes.writeBatch), (byKey) =>
      history.replacing(
        byKey.map(([bsk]) => bsk),
        () => applier.applyEach({ byKey, keyless: [] }),
      ),
    );
  }

  // 7. Finish: hold a delivery that looks broken. Otherwise end the keys that it lacks, and record the run.
  const missing = new MissingKeys(load, target, delivered, fingerprints, history);
  await missing.keepUnchanged(ragged.possibleKeys);
  const unlisted = parent && new UnlistedChildren(parent, load, target, history, delivered.all);
  const endedChildren = (await unlisted?.settle(missing, staging.rejects)) ?? 0;
  const { rejects } = staging;
  const heldPolls = load.cursorReading ? await heldPollsWith(target, (await olderRuns).held, rejects) : [];
  const findings = { wasHeld: heldPolls.length > 0, lostValues: history.lostValues };
  const { counts: ofRecords, reasons, ended } = await checkDelivery(load, target, tally, missing, findings);
  const { flags, stored: flagged } = staging.flagsSoFar();
  const counts = flagged > 0 ? { ...ofRecords, flagged } : ofRecords;
  const effects: LoadOutcome['effects'] = () => findEffects(target, history, missing, counts);
  const outcome = {
    counts,
    reasons,
    rejects,
    flags,
    checks: [...staging.rejectingChecks],
    codes,
    effects,
  };
  const touched = history.touched();
  const asParent = new ParentRecords(load, target, reader, tally, ragged.possibleKeys);
  const written = { load, target, tally, checker, touched, suspects: history.suspects, asParent };
  if (reasons.length > 0 && !plan.force) return { ...written, outcome };

  const record = await controlRecordOf(
    load,
    target,
    counts,
    ended + endedChildren,
    reasons,
    staging.lastLine,
  );
  await cleanUpOlderRuns(load, target, await olderRuns, { keys: delivered, records: counts.read, heldPolls });
  stores.control.add({ ...(await privacy.screenRun(record)), template: staging.template() }, touched);
  fingerprints?.store(load.run.id, counts.read);
  await codes.record(tx, load.run);
  const keysWithoutRow = history.keysWithoutRow.size;
  return { ...written, outcome: { ...outcome, counts: record.counts, record, keysWithoutRow } };
}

/** The stages meet erasure and retention only through the object that this gives. */
function openPrivacy(
  { plan, extract, cursorReading }: AdmittedLoad,
  target: Target,
  reader: RecordReader,
  codes: CodeTranslation,
): Promise<LoadPrivacy> {
  return openLoadPrivacy(target, {
    delivery: plan,
    isRereading: cursorReading?.isRereading === true,
    readKeys: (record) => reader.readKeys(record),
    onErased: ({ problem, flags, text }) => (problem || flags) && codes.discard(extract.fields(text)),
  });
}
