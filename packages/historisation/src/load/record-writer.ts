import type { Transaction } from '@red/core';
import type { DeliveryExtract } from '../delivery/delivery.js';
import { withAbsence } from '../model/timeline/full-runs.js';
import { absence, type IncomingStatement } from '../model/timeline/key-history.js';
import type { SameRow } from '../model/timeline/revise-versions.js';
import { classifyStatement } from './classify-claims.js';
import { type Fingerprint, gone, unmatchable } from './fingerprints/fingerprint.js';
import type { FingerprintLog } from './fingerprints/fingerprint-log.js';
import { type KeyMarks, mark } from './fingerprints/key-marks.js';
import type { StoredRows } from './fingerprints/stored-rows.js';
import type { HistoryWriter, KeyStatements, WriterContext } from './history-writer.js';
import { isBetterInOrder } from './is-better-in-order.js';
import { judgeRecords } from './parse/judge-records.js';
import type { Problem, ReadRecord, RecordReader } from './parse/record-reader.js';
import type { LoadPlan } from './plan/load-plan.js';
import { markUncertainKeys } from './ragged-keys.js';
import { outcomes, type RecordLedger } from './record-ledger.js';
import type { Resumed } from './resume-source.js';
import type { EntryScreen } from './screen-entries.js';
import { type KeptReject, StagingWriter } from './staging-writer.js';
import { linkDeletedKeys } from './unlinked-mentions.js';

/** A record that was read, with its place in the delivery. */
export interface Entry extends ReadRecord {
  readonly ordinal: number;
  readonly line: number;
  readonly text: string;
  readonly fingerprint: Fingerprint | undefined;
  /** Its text holds an erased person's data, and goes neither to TSA nor to ERR. */
  readonly withheld?: boolean;
  /** It stands in for a record that erasure deletes, and only ends what its key held before. */
  readonly suppressed?: boolean;
  /** Set where it is another person's: gives what may be kept of its reject. */
  readonly detach?: (reject: KeptReject) => KeptReject | undefined;
}

export interface RecordContext extends WriterContext {
  readonly tx: Transaction;
  readonly plan: LoadPlan;
  readonly extract: DeliveryExtract;
  readonly history: HistoryWriter;
  readonly ledger: RecordLedger;
  readonly marks: KeyMarks;
  readonly log: FingerprintLog | undefined;
  readonly storedRows: StoredRows | undefined;
  readonly stageAll: boolean;
  readonly reader: RecordReader;
  readonly screen: EntryScreen | undefined;
  readonly resumed?: Resumed;
}

interface JudgedKey extends KeyStatements {
  readonly accepted: readonly Entry[];
  readonly stated: readonly IncomingStatement[];
}

/** Judges the records that fingerprints did not recognise, and takes them to history. */
export class RecordWriter {
  readonly #context: RecordContext;
  readonly #identical: SameRow;
  readonly #staging: StagingWriter;
  #keyed = 0;

  constructor(context: RecordContext) {
    this.#context = context;
    this.#identical = context.layout.sameIn(() => true);
    this.#staging = new StagingWriter(context);
  }

  /** What erasure and retention leave of these entries. */
  async screened(read: readonly Entry[]): Promise<readonly Entry[]> {
    const { screen, ledger } = this.#context;
    const entries = await markUncertainKeys(this.#context, read);
    if (!screen) return entries;
    const left = await screen(entries);
    for (const [index, { ordinal }] of entries.entries())
      if (!left[index]) ledger.settle(ordinal, outcomes.suppressed);
    return left.filter((entry) => entry !== undefined);
  }

  /** Keys that an earlier batch had too are only marked, and judged once the delivery has been read. */
  async writeNew(entries: readonly Entry[]): Promise<void> {
    const { layout, keys, ledger, marks, resumed } = this.#context;
    const keyed = entries.filter(({ key }) => key !== undefined);
    const bsks = await keys.resolve(
      layout.table.name,
      keyed.map(({ key }) => key as string),
    );
    this.#keyed += bsks.length;
    const later = isBetterInOrder(bsks, this.#keyed, ledger.length);
    const groups = new Map<number, Entry[]>();
    keyed.forEach((entry, index) => {
      const bsk = bsks[index] as number;
      ledger.setKey(entry.ordinal, bsk);
      const group = marks.get(bsk) & mark.met ? groups.get(bsk) : undefined;
      if (group) group.push(entry);
      else if (!marks.meet(bsk)) return;
      else if (later) marks.add(bsk, mark.scattered | mark.unwritten);
      else groups.set(bsk, [entry]);
    });
    for (const entry of entries)
      if (entry.key === undefined) {
        if (resumed) await this.#staging.recallRejects(resumed);
        this.#staging.reject(entry, entry.problem as Problem);
      }
    await this.write(groups);
  }

  /** Settles the entries whose row history has already, and gives the others. */
  notStored(entries: readonly Entry[]): readonly Entry[] {
    const { storedRows, ledger, marks, log } = this.#context;
    if (!storedRows) return entries;
    const bsks = storedRows.keysOf(entries.map(({ incoming }) => incoming?.row));
    const others = entries.filter((entry, index) => {
      const bsk = bsks[index] as number;
      if (bsk === 0) return true;
      ledger.setKey(entry.ordinal, bsk);
      marks.meet(bsk);
      log?.add(bsk, entry.fingerprint as Fingerprint);
      this.#staging.settle(entry, outcomes.unchanged);
      return false;
    });
    this.#staging.flush();
    return others;
  }

  /** Each group holds all of a key's records. */
  async write(groups: Iterable<readonly [number, readonly Entry[]]>): Promise<void> {
    const { layout, history, run, log, resumed } = this.#context;
    const scope = this.#context.plan.completesFull ? layout.time.scope(run.date) : run.scope;
    const judged: JudgedKey[] = [];
    for (const [bsk, records] of groups) {
      const verdict = judgeRecords(records, this.#identical, layout.ownValidity);
      if ('problem' in verdict) {
        if (resumed) await this.#staging.recallRejects(resumed);
        for (const entry of records) this.#staging.reject(entry, entry.problem ?? verdict.problem);
        const incomingStatements = run.scope && [absence(run.scope, run.date, 'silent')];
        if (incomingStatements) judged.push({ bsk, incomingStatements, accepted: [], stated: [] });
        continue;
      }
      const { accepted } = verdict;
      if (accepted.length < records.length) {
        const kept = new Set(accepted);
        for (const entry of records)
          if (!kept.has(entry)) this.#staging.settle(entry, outcomes.duplicate, accepted);
      }
      // In a full delivery a sequence number only chooses among a key's records.
      const stated = accepted.map(({ incoming }) =>
        scope && incoming?.sequence !== undefined
          ? { ...incoming, sequence: undefined }
          : (incoming as IncomingStatement),
      );
      const incomingStatements =
        scope && layout.ownValidity ? withAbsence(stated, { scope, date: run.date }) : stated;
      judged.push({ bsk, incomingStatements, accepted, stated });
    }

    await history.write(judged, ({ bsk, accepted, stated }, believed, revision) => {
      for (let index = 0; index < accepted.length; index++) {
        this.#staging.settle(
          accepted[index] as Entry,
          classifyStatement(stated, index, believed, revision, layout.sameRow),
        );
      }
      // Evidence means that history does not show this record, so its fingerprint would say nothing true.
      if (revision.storedStatements.length > 0) log?.add(bsk, unmatchable);
      else log?.add(bsk, stated[0]?.kind === 'row' ? (accepted[0]?.fingerprint as Fingerprint) : gone);
    });
    if (this.#context.plan.deleted) await linkDeletedKeys(this.#context, judged);
    this.#staging.flush();
  }

  /** For a record that was recognised, and so has no entry. */
  stage(ordinal: number, line: number, text: string): void {
    this.#staging.stage(ordinal, line, text);
  }

  get keptRejects(): readonly KeptReject[] {
    return this.#staging.keptRejects;
  }
}
