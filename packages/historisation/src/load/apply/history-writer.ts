import { throwIfCancelled } from '@red/core/internal';
import type { ParsedRecord } from '../../delivery/parsed-record.js';
import { linkRows, removeUnusedLinks, rowsToLink } from '../../history/link-rows.js';
import { overlapping } from '../../history/pacing.js';
import { inBatches } from '../../model/batches.js';
import { type KeyedRow, rowOf } from '../../model/records/row-bytes.js';
import { sizes } from '../../model/sizes.js';
import { type SharedRevision, sharedRevision } from '../../model/timeline/common-cases.js';
import type { IncomingStatement, Revision, Version } from '../../model/timeline/key-history.js';
import { rowAt } from '../../model/timeline/key-history.js';
import { createsRow } from '../../model/timeline/timeline.js';
import { type TouchedKeys, TouchedKeysBuilder } from '../../model/timeline/touched-keys.js';
import type { LoadPrivacy } from '../../privacy/loads/load-privacy.js';
import type { KeyedRevision } from '../../store/ports/history-store.js';
import type { Target } from '../admit/open-targets.js';
import type { ClassifiedKey, KeyStatements } from '../classify/classify-records.js';
import type { ReadRecord, RowRecord } from '../parse/row-record.js';
import type { OpenLoad } from '../receive/open-load.js';
import { fingerprintToKeep, gone, unmatchable } from '../skip/fingerprint.js';
import type { Fingerprints } from '../skip/fingerprints.js';
import type { Outcome } from '../tally/record-tally.js';
import { type Histories, HistoryReader } from './history-reader.js';
import { LostValues } from './lost-values.js';
import { outcomesOf } from './record-outcome.js';
import { sortIntoCases } from './sort-into-cases.js';

/** Applies a run's incoming statements to stored history, a batch of keys at a time, and keeps fingerprints in step. */
export class HistoryWriter {
  readonly lostValues: LostValues;
  /** The keys that had no row where a partial record starts. */
  readonly keysWithoutRow = new Set<number>();
  private readonly reader: HistoryReader;
  private readonly touchedKeys: TouchedKeysBuilder;

  constructor(
    load: OpenLoad,
    private readonly target: Target,
    private readonly fingerprints: Fingerprints | undefined,
    private readonly privacy: LoadPrivacy,
  ) {
    this.lostValues = new LostValues(load, target.layout.inWriter);
    this.reader = new HistoryReader(load, target);
    this.touchedKeys = new TouchedKeysBuilder(target.run.date, target.layout.openEnd);
  }

  /** The general way. `onOutcome` hears what each accepted record did to its key. */
  async writeRecords(
    keys: readonly ClassifiedKey[],
    onOutcome: (record: ParsedRecord, outcome: Outcome) => void,
    fetched?: Histories,
  ): Promise<void> {
    const { layout } = this.target;
    await this.writeEach(keys, fetched, (key, before, revision) => {
      const { bsk, accepted, ofRecords } = key;
      this.lostValues.observe(key, revision);
      outcomesOf(ofRecords, before, revision, layout).forEach((outcome, index) => {
        onOutcome(accepted[index] as ParsedRecord, outcome);
      });
      if (ofRecords.some(({ columns }) => columns)) {
        if (
          ofRecords.some((each) => each.columns && !createsRow(each) && !rowAt(before, revision, each.from))
        )
          this.keysWithoutRow.add(bsk);
        else this.keysWithoutRow.delete(bsk);
      }
      this.setFingerprint(bsk, revision, ofRecords[0]?.kind === 'row' ? accepted[0] : undefined);
    });
    await this.privacy.linkDeleteMarkers(keys);
  }

  /**
   * Writes the records whose keys are in a common case. `onCase` hears of them, and of the number of versions that each
   * has opened. It gives the other records, with their history.
   */
  async writeCases(
    records: readonly RowRecord[],
    statementOf: (record: RowRecord) => IncomingStatement,
    onCase: (records: readonly RowRecord[], outcome: Outcome, opened: number) => void,
  ): Promise<{ readonly irregular: readonly RowRecord[]; readonly histories: Histories }> {
    const { layout, stores, keys: writers } = this.target;
    const last = records.reduce((left, right) => (left.ordinal > right.ordinal ? left : right));
    const ofLast = [statementOf(last)];
    const histories = await this.reader.read(bsksOf(records), ofLast);
    this.lostValues.observeLast(last.ordinal, histories.revise(histories.of(last.bsk), ofLast));

    const { cases, irregular } = sortIntoCases(records, statementOf, histories, layout);
    const watched = cases.filter(({ revision }) => this.lostValues.mustObserve(revision));
    for (const { keys, revision, outcome } of cases.filter((each) => !watched.includes(each))) {
      const { opened, storedStatements } = this.writeAlike(bsksOf(keys), revision, keys);
      for (const record of keys) this.setFingerprint(record.bsk, revision, record);
      onCase(keys, outcome, opened.length);
      if (layout.table.references.length === 0 || opened.length + storedStatements.length === 0) continue;
      const rows = new Map(keys.map((record) => [record.bsk, [rowOf(record)]]));
      await linkRows(layout, stores, writers, rows, histories.areEmpty ? [] : undefined);
    }
    return { irregular: irregular.concat(...watched.map(({ keys }) => keys)), histories };
  }

  /** Writes one statement of absence for each of these keys, and gives the number of keys that it changed. */
  async writeAbsence(bsks: readonly number[], statement: IncomingStatement): Promise<number> {
    const statements = [statement];
    let changed = 0;
    const onRevised = (bsk: number, revision: Revision): void => {
      if (revision.changed.length > 0) changed++;
      this.setFingerprint(bsk, revision, undefined);
    };
    await overlapping(inBatches(bsks, sizes.writeBatch), async (batch) => {
      throwIfCancelled(this.target.signal);
      const histories = await this.reader.read(batch, statements);
      const keys = batch.map((bsk) => ({ bsk, statements }));
      const { cases, irregular } =
        bsks.length >= sizes.minKeysForCases
          ? sortIntoCases(keys, () => statement, histories, this.target.layout)
          : { cases: [], irregular: keys };
      const others = [...irregular];
      for (const { keys: alike, revision } of cases) {
        // `reviseAlike` stores a statement for each of its rows, and absent keys have none.
        if (revision.storedStatements.length > 0) others.push(...alike);
        else {
          this.writeAlike(bsksOf(alike), revision, []);
          for (const { bsk } of alike) onRevised(bsk, revision);
        }
      }
      await this.writeEach(others, histories, ({ bsk }, _before, revision) => onRevised(bsk, revision));
    });
    return changed;
  }

  /** Takes back what this run has written for some keys, and lets `write` write them anew. */
  async replacing(bsks: readonly number[], write: () => Promise<void>): Promise<void> {
    const { layout, stores, keys, domain, run } = this.target;
    stores.history.undo(domain, run, bsks);
    await write();
    await removeUnusedLinks(layout, stores, keys, bsks);
    await stores.keepUp();
  }

  touched(): TouchedKeys {
    return this.touchedKeys.build();
  }

  /** A statement is stored separately where history does not show it. A fingerprint would then say something untrue. */
  private setFingerprint(bsk: number, { storedStatements }: Revision, record: ReadRecord | undefined): void {
    this.fingerprints?.set(
      bsk,
      storedStatements.length > 0 ? unmatchable : record ? fingerprintToKeep(record) : gone,
    );
  }

  /** Does to all these keys what `revision` does to the first. */
  private writeAlike(bsks: readonly number[], revision: Revision, rows: readonly KeyedRow[]): SharedRevision {
    const { stores, domain, run } = this.target;
    const shared = sharedRevision(revision, run.id);
    if (this.touchedKeys.addAll(bsks, revision)) stores.history.reviseAlike(domain, run, shared, bsks, rows);
    return shared;
  }

  /** Asks the rule about each key. `onRevised` hears what its statements did, with the versions that it had before. */
  private async writeEach<Key extends KeyStatements>(
    batch: readonly Key[],
    fetched: Histories | undefined,
    onRevised: (key: Key, before: readonly Version[], revision: Revision) => void,
  ): Promise<void> {
    if (batch.length === 0) return;
    const { layout, stores, keys, domain, run } = this.target;
    const firsts = batch.map(({ statements }) => statements[0] as IncomingStatement);
    const histories = fetched ?? (await this.reader.read(bsksOf(batch), firsts));
    const revisions: KeyedRevision[] = [];
    for (const key of batch) {
      const history = histories.of(key.bsk);
      const revision = histories.revise(history, key.statements);
      if (this.touchedKeys.add(key.bsk, revision)) revisions.push({ bsk: key.bsk, revision });
      onRevised(key, history.versions, revision);
    }

    if (layout.table.references.length > 0)
      await linkRows(layout, stores, keys, rowsToLink(revisions, run.id));
    stores.history.revise(domain, run, revisions);
  }
}

function bsksOf(keys: readonly { readonly bsk: number }[]): number[] {
  return keys.map(({ bsk }) => bsk);
}
