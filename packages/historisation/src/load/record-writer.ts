import { asDelivered, type DeliveryExtract } from '../delivery/delivery.js';
import { judgeRecords } from '../delivery/judge-records.js';
import type { Problem, ReadRecord, RecordReader } from '../delivery/record-reader.js';
import { type Fingerprint, gone, unmatchable } from '../fingerprints/fingerprint.js';
import type { FingerprintLog } from '../fingerprints/fingerprint-log.js';
import { type KeyMarks, mark } from '../fingerprints/key-marks.js';
import type { StoredRows } from '../fingerprints/stored-rows.js';
import type { RejectRecord, StagedRecord } from '../storage/records.js';
import { withAbsence } from '../timeline/full-runs.js';
import { absence, type Claim } from '../timeline/key-history.js';
import type { SameRow } from '../timeline/revise-versions.js';
import { classifyClaim } from './classify-claims.js';
import type { HistoryWriter, KeyClaims, WriterContext } from './history-writer.js';
import { isBetterInOrder } from './is-better-in-order.js';
import type { LoadPlan } from './load-plan.js';
import { type Outcome, outcomes, type RecordLedger } from './record-ledger.js';
import type { EntryScreen } from './screen-entries.js';
import { linkDeletedKeys, type UnlinkedMentions, unlinkedMentions } from './unlinked-mentions.js';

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
}

interface JudgedKey extends KeyClaims {
  readonly accepted: readonly Entry[];
  readonly stated: readonly Claim[];
}

/** A held delivery is rolled back, and these are written again so that its reasons can be inspected. */
const mostRejectsKept = 10_000;

export interface KeptReject extends RejectRecord {
  readonly key: string | undefined;
}

/** Takes records that fingerprints did not recognise to history, TSA and ERR. */
export class RecordWriter {
  readonly keptRejects: KeptReject[] = [];
  readonly #context: RecordContext;
  readonly #identical: SameRow;
  readonly #unlinked: UnlinkedMentions | undefined;
  #staged: StagedRecord[] = [];
  /** Staged for an earlier batch, and superseded since. */
  #restaged: StagedRecord[] = [];
  #rejected: KeptReject[] = [];
  #keptLength = 0;
  #keyed = 0;

  constructor(context: RecordContext) {
    this.#context = context;
    this.#identical = context.layout.sameIn(() => true);
    this.#unlinked = unlinkedMentions(context.layout, context.reader);
  }

  /** What erasure and retention leave of these entries. */
  async screened(entries: readonly Entry[]): Promise<readonly Entry[]> {
    const { screen, ledger } = this.#context;
    if (!screen) return entries;
    const left = await screen(entries);
    for (const [index, { ordinal }] of entries.entries())
      if (!left[index]) ledger.settle(ordinal, outcomes.suppressed);
    return left.filter((entry) => entry !== undefined);
  }

  /** Keys that an earlier batch had too are only marked, and judged once the delivery has been read. */
  async writeNew(entries: readonly Entry[]): Promise<void> {
    const { layout, keys, ledger, marks } = this.#context;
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
    for (const entry of entries) if (entry.key === undefined) this.#reject(entry, entry.problem as Problem);
    await this.write(groups);
  }

  /** Settles the entries whose row history has already, and gives the others. */
  notStored(entries: readonly Entry[]): readonly Entry[] {
    const { storedRows, ledger, marks, log } = this.#context;
    if (!storedRows) return entries;
    const bsks = storedRows.keysOf(entries.map(({ claim }) => claim?.row));
    const others = entries.filter((entry, index) => {
      const bsk = bsks[index] as number;
      if (bsk === 0) return true;
      ledger.setKey(entry.ordinal, bsk);
      marks.meet(bsk);
      log?.add(bsk, entry.fingerprint as Fingerprint);
      this.#settle(entry, outcomes.unchanged);
      return false;
    });
    this.flush();
    return others;
  }

  /** Each group holds all of a key's records. */
  async write(groups: Iterable<readonly [number, readonly Entry[]]>): Promise<void> {
    const { layout, history, run, log } = this.#context;
    const scope = this.#context.plan.completesFull ? layout.time.scope(run.date) : run.scope;
    const judged: JudgedKey[] = [];
    for (const [bsk, records] of groups) {
      const verdict = judgeRecords(records, this.#identical, layout.ownValidity);
      if ('problem' in verdict) {
        for (const entry of records) this.#reject(entry, entry.problem ?? verdict.problem);
        const claims = run.scope && [absence(run.scope, run.date, 'silent')];
        if (claims) judged.push({ bsk, claims, accepted: [], stated: [] });
        continue;
      }
      const { accepted } = verdict;
      if (accepted.length < records.length) {
        const kept = new Set(accepted);
        for (const entry of records) if (!kept.has(entry)) this.#settle(entry, outcomes.duplicate, accepted);
      }
      // In a full delivery a sequence number only chooses among a key's records.
      const stated = accepted.map(({ claim }) =>
        scope && claim?.sequence !== undefined ? { ...claim, sequence: undefined } : (claim as Claim),
      );
      const claims = scope && layout.ownValidity ? withAbsence(stated, { scope, date: run.date }) : stated;
      judged.push({ bsk, claims, accepted, stated });
    }

    await history.write(judged, ({ bsk, accepted, stated }, believed, revision) => {
      for (let index = 0; index < accepted.length; index++) {
        this.#settle(
          accepted[index] as Entry,
          classifyClaim(stated, index, believed, revision, layout.sameRow),
        );
      }
      // Evidence means that history does not show this record, so its fingerprint would say nothing true.
      if (revision.evidence.length > 0) log?.add(bsk, unmatchable);
      else log?.add(bsk, stated[0]?.kind === 'row' ? (accepted[0]?.fingerprint as Fingerprint) : gone);
    });
    if (this.#context.plan.deleted) await linkDeletedKeys(this.#context, judged);
    this.flush();
  }

  stage(ordinal: number, line: number, text: string, mentions?: readonly string[]): void {
    const { ledger, extract } = this.#context;
    const isNew = ledger.stage(ordinal);
    if (!isNew && !mentions) return;
    const record = storable(asDelivered(extract, text).record);
    (isNew ? this.#staged : this.#restaged).push({
      line,
      bsk: ledger.keyOf(ordinal) || undefined,
      record,
      mentions,
    });
  }

  flush(): void {
    const { stores, run } = this.#context;
    if (this.#restaged.length > 0)
      stores.disposal.unstage(this.#restaged.map(({ line }) => ({ run: run.id, line })));
    stores.staging.stage(run.id, this.#staged.concat(this.#restaged));
    stores.staging.reject(this.#rejected);
    [this.#staged, this.#restaged, this.#rejected] = [[], [], []];
  }

  #settle(entry: Entry, outcome: Outcome, supersededBy?: readonly Entry[]): boolean {
    const { ordinal, line, text, withheld, suppressed } = entry;
    const counted = suppressed && outcome !== outcomes.deleted ? outcomes.suppressed : outcome;
    const isNew = this.#context.ledger.settle(ordinal, counted);
    if (withheld) return false;
    if (outcome !== outcomes.unchanged || this.#context.stageAll)
      this.stage(ordinal, line, text, this.#unlinked?.(entry, supersededBy));
    return isNew;
  }

  #reject(entry: Entry, problem: Problem): void {
    if (!entry.withheld) {
      if (this.#settle(entry, outcomes.rejected)) this.#keep(this.#rejectOf(entry, problem));
      return;
    }
    const left = entry.detach?.(this.#rejectOf(entry, problem));
    const isNew = this.#context.ledger.settle(entry.ordinal, left ? outcomes.rejected : outcomes.suppressed);
    if (left && isNew) this.#keep(left);
  }

  #rejectOf(entry: Entry, { column, code, reason }: Problem): KeptReject {
    const { extract, ledger, run, domain, reader } = this.#context;
    const { text, line } = entry;
    const { record, fields } = asDelivered(extract, text);
    return {
      run: run.id,
      line,
      bsk: ledger.keyOf(entry.ordinal) || undefined,
      key: entry.key,
      domain,
      date: run.date,
      column,
      code,
      reason,
      record: storable(record),
      fields: fields(),
      mentions: reader.mentionsIn(text, entry),
    };
  }

  #keep(reject: KeptReject): void {
    this.#rejected.push(reject);
    if (this.keptRejects.length < mostRejectsKept && this.#keptLength < 2 ** 25) {
      this.keptRejects.push(reject);
      this.#keptLength += reject.record.length;
    }
  }
}

/** Text in Postgres cannot hold NUL, so it is shown by its symbol. The fields in ERR are JSON, and keep it. */
function storable(record: string): string {
  return record.includes('\0') ? record.replaceAll('\0', '␀') : record;
}
