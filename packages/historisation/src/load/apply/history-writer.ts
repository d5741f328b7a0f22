import { throwIfCancelled } from '@red/core/internal';
import type { ParsedRecord } from '../../delivery/parsed-record.js';
import { linkRows, relinkKeys } from '../../history/link-rows.js';
import { overlapping } from '../../history/pacing.js';
import { activeFullRuns, readArrivals } from '../../history/run-ranks.js';
import { inBatches } from '../../model/batches.js';
import { sizes } from '../../model/sizes.js';
import { type StatementApplier, statementApplier } from '../../model/timeline/apply-statements.js';
import { earliest } from '../../model/timeline/intervals.js';
import {
  type IncomingStatement,
  noHistory,
  type Revision,
  type Version,
  withArrivals,
} from '../../model/timeline/key-history.js';
import { type LiveReading, liveStatements } from '../../model/timeline/live-statements.js';
import { byStart } from '../../model/timeline/timeline.js';
import { type TouchedKeys, TouchedKeysBuilder } from '../../model/timeline/touched-keys.js';
import type { LoadPrivacy } from '../../privacy/loads/load-privacy.js';
import type { KeyedRevision } from '../../store/ports/history-store.js';
import type { Target } from '../admit/open-targets.js';
import type { ClassifiedKey, KeyStatements } from '../classify/classify-records.js';
import type { OpenLoad } from '../receive/open-load.js';
import { fingerprintToKeep, gone, unmatchable } from '../skip/fingerprint.js';
import type { Fingerprints } from '../skip/fingerprints.js';
import type { Outcome } from '../tally/record-tally.js';
import { LostValues } from './lost-values.js';
import { outcomeOf } from './record-outcome.js';

/** Applies a run's incoming statements to stored history, a batch of keys at a time, and keeps fingerprints in step. */
export class HistoryWriter {
  readonly lostValues: LostValues;
  private readonly live: LiveReading | undefined;
  private readonly touchedKeys: TouchedKeysBuilder;
  private arrivals: ReadonlyMap<number, string> | undefined;
  /** The timeline rule, set up with the full deliveries from `since` on. */
  private rule: { readonly since: string; readonly apply: StatementApplier } | undefined;

  constructor(
    load: OpenLoad,
    private readonly target: Target,
    private readonly fingerprints: Fingerprints | undefined,
    private readonly privacy: LoadPrivacy,
  ) {
    this.lostValues = new LostValues(load, target.layout.table);
    this.live = liveReadingOf(load, target);
    this.touchedKeys = new TouchedKeysBuilder(target.run.date, target.layout.openEnd);
  }

  /** `onOutcome` hears what each accepted record did to its key. */
  async writeRecords(
    keys: readonly ClassifiedKey[],
    onOutcome: (record: ParsedRecord, outcome: Outcome) => void,
  ): Promise<void> {
    const { sameRow } = this.target.layout;
    await this.write(keys, (key, before, revision) => {
      const { bsk, accepted, ofRecords } = key;
      this.lostValues.observe(key, revision);
      for (let index = 0; index < accepted.length; index++)
        onOutcome(accepted[index] as ParsedRecord, outcomeOf(ofRecords, index, before, revision, sameRow));
      this.setFingerprint(bsk, revision, ofRecords[0]?.kind === 'row' ? accepted[0] : undefined);
    });
    await this.privacy.linkDeleteMarkers(keys);
  }

  /** Writes one statement of absence for each of these keys, and gives the number of keys that it changed. */
  async writeAbsence(keys: readonly number[], statement: IncomingStatement): Promise<number> {
    const statements = [statement];
    let changed = 0;
    await overlapping(inBatches(keys, sizes.writeBatch), (batch) => {
      throwIfCancelled(this.target.signal);
      return this.write(
        batch.map((bsk) => ({ bsk, statements })),
        ({ bsk }, _before, revision) => {
          if (revision.changed.length > 0) changed++;
          if (statement.kind === 'silent') this.fingerprints?.set(bsk, unmatchable);
          else this.setFingerprint(bsk, revision, undefined);
        },
      );
    });
    return changed;
  }

  /** Takes back what this run has written for some keys, and lets `write` write them anew. */
  async replacing(written: readonly number[], write: () => Promise<void>): Promise<void> {
    const { layout, stores, keys, domain, run } = this.target;
    if (written.length > 0) stores.history.undo(domain, run, written);
    await write();
    if (written.length > 0) await relinkKeys(layout, stores, keys, written);
    await stores.keepUp();
  }

  touched(): TouchedKeys {
    return this.touchedKeys.build();
  }

  /** A statement is stored separately where history does not show it. A fingerprint would then say something untrue. */
  private setFingerprint(
    bsk: number,
    { storedStatements }: Revision,
    record: ParsedRecord | undefined,
  ): void {
    this.fingerprints?.set(
      bsk,
      storedStatements.length > 0 ? unmatchable : record ? fingerprintToKeep(record) : gone,
    );
  }

  /** `onRevised` hears what each key's statements did, with the versions that it had before. */
  private async write<Key extends KeyStatements>(
    batch: readonly Key[],
    onRevised: (key: Key, before: readonly Version[], revision: Revision) => void,
  ): Promise<void> {
    if (batch.length === 0) return;
    const { layout, stores, keys, domain, run, isFirstRun } = this.target;
    const live = this.live;
    const firsts = batch.map(({ statements }) => statements[0] as IncomingStatement);
    const since = earliest(firsts.map(({ date }) => date));
    const bsks = batch.map(({ bsk }) => bsk);
    const needsEarlierRuns = !this.rule || since < this.rule.since;
    // In this order they take one round trip, because nothing can be sent behind a COPY until it has started.
    const [fullRuns, arrivals, stated, versions] = isFirstRun
      ? []
      : await Promise.all([
          needsEarlierRuns ? activeFullRuns(stores, layout.time, domain, since) : undefined,
          run.arrival ? (this.arrivals ?? readArrivals(stores, domain)) : undefined,
          stores.history.storedStatements(domain, bsks, since),
          stores.history.versions(domain, bsks, earliest(firsts.map(({ from }) => from))),
        ]);
    this.arrivals = arrivals;
    const stored = stated && arrivals ? withArrivals(stated, arrivals) : stated;
    if (!this.rule || since < this.rule.since)
      this.rule = { since, apply: statementApplier(run, fullRuns ?? [], layout) };

    const revisions: KeyedRevision[] = [];
    for (const key of batch) {
      const { bsk, statements } = key;
      const history = versions
        ? { versions: versions.get(bsk)?.sort(byStart) ?? [], storedStatements: stored?.get(bsk) ?? [] }
        : noHistory;
      const revision = this.rule.apply(
        history,
        live ? liveStatements(statements, history, live, layout) : statements,
      );
      if (this.touchedKeys.add(bsk, revision)) revisions.push({ bsk, revision });
      onRevised(key, history.versions, revision);
    }

    if (layout.table.references.length > 0) await linkRows(layout, stores, keys, newRows(revisions, run.id));
    stores.history.revise(domain, run, revisions);
  }
}

/** Only a delta from an incremental source tells of the source's present state. */
function liveReadingOf({ plan, cursorReading }: OpenLoad, { state }: Target): LiveReading | undefined {
  if (!cursorReading || plan.mode === 'full') return undefined;
  const { fullDate, isRereading } = cursorReading;
  return {
    now: plan.date,
    fullDate,
    isRereading,
    isComplete: plan.endsMissing === true,
    horizon: state.horizon?.business,
  };
}

/** The rows of stored statements count too, since a reversal can turn them into versions. */
function newRows(revisions: readonly KeyedRevision[], run: number): Map<number, string[]> {
  const rows = new Map<number, string[]>();
  for (const { bsk, revision } of revisions) {
    const stated = [
      ...revision.opened.filter(({ statedRun }) => statedRun === run),
      ...revision.storedStatements,
    ];
    const own = stated.flatMap(({ row }) => row ?? []);
    if (own.length > 0) rows.set(bsk, own);
  }
  return rows;
}
