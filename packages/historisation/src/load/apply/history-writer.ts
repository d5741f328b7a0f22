import { throwIfCancelled } from '@red/core/internal';
import type { ParsedRecord } from '../../delivery/parsed-record.js';
import { linkRows, removeUnusedLinks, rowsToLink } from '../../history/link-rows.js';
import { mapInTurns, overlapping } from '../../history/pacing.js';
import { inBatches } from '../../model/batches.js';
import { rowOf, rowsFrom } from '../../model/records/row-bytes.js';
import { sizes } from '../../model/sizes.js';
import { type AlikeKeys, rowAtIndex, sharedRevision } from '../../model/timeline/common-cases.js';
import type { IncomingStatement, Revision, Version } from '../../model/timeline/key-history.js';
import { rowAt } from '../../model/timeline/key-history.js';
import { createsRow } from '../../model/timeline/timeline.js';
import { type TouchedKeys, TouchedKeysBuilder } from '../../model/timeline/touched-keys.js';
import type { LoadPrivacy } from '../../privacy/loads/load-privacy.js';
import type { KeyedRevision } from '../../store/ports/history-store.js';
import type { Target } from '../admit/open-targets.js';
import type { ClassifiedKey, KeyStatements } from '../classify/classify-records.js';
import type { RecordReader } from '../parse/record-reader.js';
import { DatedRecord, type ReadRecord, type RowRecord } from '../parse/row-record.js';
import type { OpenLoad } from '../receive/open-load.js';
import { fingerprintToKeep, gone, unmatchable } from '../skip/fingerprint.js';
import type { Fingerprints } from '../skip/fingerprints.js';
import type { Outcome } from '../tally/record-tally.js';
import { type Histories, HistoryReader } from './history-reader.js';
import { LostValues } from './lost-values.js';
import { outcomesOf } from './record-outcome.js';
import { type Answers, type Case, sortIntoCases } from './sort-into-cases.js';
import { SuspectKeys } from './suspect-keys.js';

/** Applies a run's incoming statements to stored history, a batch of keys at a time, and keeps fingerprints in step. */
export class HistoryWriter {
  readonly lostValues: LostValues;
  /** The keys that had no row where a partial record starts. */
  readonly keysWithoutRow = new Set<number>();
  readonly suspects: SuspectKeys;
  private readonly reader: HistoryReader;
  private readonly touchedKeys: TouchedKeysBuilder;

  constructor(
    load: OpenLoad,
    private readonly target: Target,
    private readonly fingerprints: Fingerprints | undefined,
    private readonly privacy: LoadPrivacy,
  ) {
    this.lostValues = new LostValues(load, target.layout.inWriter);
    this.suspects = new SuspectKeys(target.layout, target.run.date);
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
   * Writes the records whose keys are in a common case. Each of `records` is the first of its key. `onCase` hears of the
   * written ones, and of the number of versions that their key has opened. It gives the others, with their history.
   */
  async writeCases(
    records: readonly RowRecord[],
    reader: Pick<RecordReader, 'statementOf' | 'parsed'>,
    onCase: (records: readonly RowRecord[], outcome: Outcome, opened: number) => void,
  ): Promise<{ readonly irregular: readonly RowRecord[]; readonly histories: Histories }> {
    const { layout, stores, domain, run } = this.target;
    const areDated = records[0] instanceof DatedRecord;
    const statementsOf = (first: RowRecord): IncomingStatement[] =>
      rowsFrom(first).map((record) => reader.statementOf(record));
    const [since] = areDated ? spanOf(records as DatedRecord[]) : [];
    const firsts = since ? [{ date: since, from: since }] : statementsOf(records[0] as RowRecord);
    const histories = await this.reader.read(bsksOf(records), firsts);

    const irregular: RowRecord[] = [];
    const answers: Answers = new Map();
    const parts = await mapInTurns(inBatches(records, sizes.recordsPerTurn), (part) => {
      const sorted = sortIntoCases(part, statementsOf, areDated, histories, layout, answers);
      const watched = sorted.cases.filter(({ revision }) => this.lostValues.mustObserve(revision));
      irregular.push(...sorted.irregular, ...watched.flatMap(({ keys }) => keys));
      const cases = sorted.cases.filter((each) => !watched.includes(each));
      return cases.map((each) => ({ ...each, alike: this.share(each, each.keys, areDated) }));
    });

    const alikeOf = (cases: readonly { alike: AlikeKeys }[]): AlikeKeys[] => cases.map(({ alike }) => alike);
    stores.history.closeAlike(domain, run, alikeOf(parts.flat()));
    await mapInTurns(parts, (cases) => {
      stores.history.openAlike(domain, run, alikeOf(cases));
      for (const { keys, revision, outcomes, alike } of cases) {
        if (revision.changed.length > 0)
          this.suspects.addChanged(keys, (bsk) => histories.of(bsk).versions[0]);
        for (const record of keys) this.setFingerprint(record.bsk, revision, record);
        for (const [index, outcome] of outcomes.entries()) {
          const records = keys.map((first) => rowAtIndex(first, index) as RowRecord);
          onCase(records, outcome, alike.revision.opened.length);
          const last = records.reduce((left, right) => (left.ordinal > right.ordinal ? left : right));
          const first = keys[records.indexOf(last)] as RowRecord;
          this.lostValues.observeLast(last.ordinal, () =>
            histories.revise(histories.of(first.bsk), statementsOf(first)),
          );
        }
      }
    });
    if (layout.table.references.length > 0) {
      const stored = parts
        .flat()
        .filter(({ alike: { revision } }) => revision.opened.length + revision.storedStatements.length > 0);
      await this.linkRecords(
        stored.flatMap(({ keys }) => keys),
        reader,
        histories,
      );
    }
    return { irregular, histories };
  }

  /** Writes one statement of absence for each of these keys, and gives the number of keys that it changed. */
  async writeAbsence(bsks: readonly number[], statement: IncomingStatement): Promise<number> {
    const { stores, domain, run } = this.target;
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
          ? sortIntoCases(keys, () => statements, false, histories, this.target.layout)
          : { cases: [], irregular: keys };
      // `openAlike` stores a statement for each of its rows, and absent keys have none.
      const unstored = cases.filter(({ revision }) => revision.storedStatements.length === 0);
      stores.history.closeAlike(
        domain,
        run,
        unstored.map((each) => this.share(each, [], false)),
      );
      for (const { keys: alike, revision } of unstored) for (const { bsk } of alike) onRevised(bsk, revision);
      const others = irregular.concat(...cases.map((each) => (unstored.includes(each) ? [] : each.keys)));
      await this.writeEach(others, histories, ({ bsk }, _before, revision) => onRevised(bsk, revision));
    });
    return changed;
  }

  /** Writes statements that no record stands for. */
  writeStatements(keys: readonly KeyStatements[]): Promise<void> {
    return this.writeEach(keys, undefined, ({ bsk }, _before, revision) =>
      this.setFingerprint(bsk, revision, undefined),
    );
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

  /** Counts the keys of a case as touched, and gives what storage is to do to them. `rows` has the first of each key. */
  private share(
    { keys, statements, revision }: Case<{ readonly bsk: number }>,
    rows: readonly RowRecord[],
    areDated: boolean,
  ): AlikeKeys {
    const bsks = bsksOf(keys);
    this.touchedKeys.addAll(bsks, revision);
    if (areDated) for (const date of spanOf(rows as DatedRecord[])) this.touchedKeys.addDate(date);
    const shared = sharedRevision(revision, this.target.run.id, areDated ? statements : []);
    return { revision: shared, keys: bsks, rows };
  }

  /** Links these keys' records to their parents. A version that has the same references has its links already. */
  private async linkRecords(
    firsts: readonly RowRecord[],
    reader: Pick<RecordReader, 'parsed'>,
    histories: Histories,
  ): Promise<void> {
    const { layout, stores, keys } = this.target;
    const referring = new Set(layout.table.references.flatMap(({ columns }) => columns));
    const sameParents = layout.sameIn(({ name }) => referring.has(name));
    const rows = new Map<number, string[]>();
    const deletions: { bsk: number; accepted: ParsedRecord[] }[] = [];
    for (const first of firsts) {
      const { bsk } = first;
      const version = histories.of(bsk).versions[0];
      const accepted: ParsedRecord[] = [];
      for (const record of rowsFrom(first)) {
        const row = rowOf(record);
        if (record instanceof DatedRecord && record.deletes) accepted.push(reader.parsed(record));
        else if (!(version && sameParents(version.row, row)) && !rows.get(bsk)?.push(row))
          rows.set(bsk, [row]);
      }
      if (accepted.length > 0) deletions.push({ bsk, accepted });
    }
    await linkRows(layout, stores, keys, rows, histories.areEmpty ? [] : undefined);
    await this.privacy.linkDeleteMarkers(deletions);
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
      if (revision.opened.length > 0) this.suspects.add(key.bsk);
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

/** The earliest and the latest date among all records of these keys. */
function spanOf(firsts: readonly DatedRecord[]): [first: string, last: string] {
  let first = (firsts[0] as DatedRecord).date;
  let last = first;
  for (const start of firsts) {
    for (let record: DatedRecord | undefined = start; record; record = record.next) {
      if (record.date < first) first = record.date;
      else if (record.date > last) last = record.date;
    }
  }
  return [first, last];
}
