import { parentRejected } from '../../delivery/child-records.js';
import { asDelivered } from '../../delivery/delivery.js';
import type { DeliveredRecord, NewReject, ParsedRecord, Problem } from '../../delivery/parsed-record.js';
import { mentionOfReject } from '../../model/privacy/mentions.js';
import { fieldsWithOrigin } from '../../model/records/record-origin.js';
import type { RecordTemplate } from '../../model/records/record-template.js';
import type { StagedRecord } from '../../model/records/records.js';
import type { LoadPrivacy } from '../../privacy/loads/load-privacy.js';
import type { Target } from '../admit/open-targets.js';
import type { ClassifiedRecords } from '../classify/classify-records.js';
import type { KeyRecords } from '../classify/group-by-key.js';
import type { RecordReader } from '../parse/record-reader.js';
import { DatedRecord, type ReadRecord, RowRecord } from '../parse/row-record.js';
import type { OpenLoad } from '../receive/open-load.js';
import { type Outcome, outcomes, type RecordTally } from '../tally/record-tally.js';
import { flagProblem } from './flag-records.js';
import { knownRejects } from './known-rejects.js';

/** A held load is rolled back. Up to this many of its rejects are kept in memory, to be stored again afterwards. */
const maxRejectsKept = 10_000;
const maxLengthKept = 2 ** 25;

/** Counts each record's outcome, and writes the record to the staging table (TSA) and its reject to the error table (ERR). */
export class StagingWriter {
  /** The names of the checks that have rejected a record. */
  readonly rejectingChecks: Set<string> = new Set();
  /** The highest line of a record that is stored. */
  lastLine: number = 0;
  private toStage: StagedRecord[] = [];
  /** Records that an earlier batch staged, and that have turned out to be duplicates. */
  private toRestage: StagedRecord[] = [];
  private toReject: NewReject[] = [];
  /** The lines of a commit log that an earlier batch rejected, and that a later state has replaced. */
  private toWithdraw: number[] = [];
  /** The lines of records that an earlier batch flagged, and that are judged again. */
  private toUnflag: number[] = [];
  /** By line. */
  private readonly kept = new Map<number, NewReject>();
  /** By ordinal. Only a record that is in the error table is `stored`. */
  private readonly flagged = new Map<number, { flags: readonly Problem[]; stored: boolean }>();
  private lengthKept = 0;
  private leftAnyOut = false;
  private wasRejected: ((record: string) => boolean) | undefined;

  constructor(
    private readonly load: OpenLoad,
    private readonly target: Target,
    private readonly reader: RecordReader,
    private readonly tally: RecordTally,
    private readonly privacy: LoadPrivacy,
  ) {}

  /** The first rejected and flagged records of the load. */
  get rejects(): NewReject[] {
    return [...this.kept.values()];
  }

  /** The flags of all records, and the number of flagged records in the error table. */
  flagsSoFar(): { flags: Problem[]; stored: number } {
    const all = [...this.flagged.values()];
    return { flags: all.flatMap(({ flags }) => flags), stored: all.filter(({ stored }) => stored).length };
  }

  /** Says whether the outcome is new for this record, which may have been read before. */
  add(record: ParsedRecord, outcome: Outcome, acceptedInstead?: readonly ParsedRecord[]): boolean {
    const counted = record.suppressed && outcome !== outcomes.deleted ? outcomes.suppressed : outcome;
    const isWithdrawn = this.load.plan.isCommitLog && outcome === outcomes.duplicate;
    if (isWithdrawn && this.tally.isRejected(record.ordinal)) this.toWithdraw.push(record.line);
    const isNew = this.tally.setOutcome(record.ordinal, counted);
    if (!record.withheld && this.stages(outcome))
      this.stage(record, this.privacy.unlinkedParents(record, acceptedInstead));
    return isNew;
  }

  addUnchanged(record: ReadRecord): void {
    if (this.load.plan.stage === 'all') this.add(this.reader.parsed(record), outcomes.unchanged);
  }

  /** Each of these records has `opened` so many versions. One that staging can show from its version is left out. */
  addAlike(records: readonly RowRecord[], outcome: Outcome, opened: number): void {
    const isStaged = this.stages(outcome);
    // A record that the screen withholds opens a version too, and must not show.
    const mayBeShown = opened === 1 && this.target.stores.staging.showsHistory && !this.privacy.screen;
    // A deletion stores no row that would link it to the parents that it names.
    const hasParents = this.target.layout.table.references.length > 0;
    for (const record of records) {
      this.tally.setOutcome(record.ordinal, outcome);
      if (mayBeShown && record.fitsTemplate) this.leftAnyOut = true;
      else if (hasParents && record instanceof DatedRecord && record.deletes)
        this.add(this.reader.parsed(record), outcome);
      else if (isStaged) this.stage(record);
    }
  }

  /** Set if any record was left out. */
  template(): RecordTemplate | undefined {
    return this.leftAnyOut ? this.reader.template() : undefined;
  }

  /** `mentions` names the parents by which an erasure finds the staged record. */
  stage(record: Omit<DeliveredRecord, 'fingerprint'>, mentions?: readonly string[]): void {
    const { ordinal, line } = record;
    const { originalAt } = this.load.extract;
    const isNew = this.tally.setStaged(ordinal);
    if (!isNew && !mentions) return;
    if (line > this.lastLine) this.lastLine = line;
    const staged = {
      line,
      bsk: this.tally.keyOf(ordinal) || undefined,
      // That is JSON, which has no NUL.
      record:
        originalAt && record instanceof RowRecord
          ? originalAt(record.batch, record.index)
          : this.storedText(record.text),
      mentions,
    };
    (isNew ? this.toStage : this.toRestage).push(staged);
  }

  async reject(rejected: ClassifiedRecords['rejected']): Promise<void> {
    await this.readKnownRejects();
    for (const [record, problem] of rejected) {
      if (problem.check !== undefined) this.rejectingChecks.add(problem.check);
      if (record.withheld) this.rejectWithheld(record, problem);
      // An incremental source gives a bad record again with each overlap, and it is rejected only once.
      else if (this.wasRejected?.(this.storedText(record.text))) this.add(record, outcomes.duplicate);
      else if (this.add(record, outcomes.rejected)) this.keep(this.rejectOf(record, problem));
    }
  }

  /** Keeps records that are loaded in the error table too, so that they can be listed and fixed as rejects are. */
  async flag(records: ReadonlyMap<ParsedRecord, readonly Problem[]>): Promise<void> {
    await this.readKnownRejects();
    for (const [record, flags] of records) {
      if (record.suppressed || this.wasRejected?.(this.storedText(record.text))) continue;
      const whole = this.rejectOf(record, flagProblem(flags));
      const reject = record.withheld ? record.detach?.(whole) : whole;
      this.flagged.set(record.ordinal, { flags, stored: reject !== undefined });
      if (reject) this.keep(reject);
    }
  }

  /** Call it before these records are judged, since those of a postponed key have been judged before. */
  withdrawFlags(byKey: readonly KeyRecords[]): void {
    if (this.flagged.size === 0) return;
    for (const { ordinal, line } of byKey.flatMap(([, records]) => records)) {
      if (!this.flagged.delete(ordinal)) continue;
      this.toUnflag.push(line);
      this.kept.delete(line);
    }
  }

  flush(): void {
    const { stores, run } = this.target;
    if (this.toUnflag.length > 0)
      stores.rejects.remove({ places: this.toUnflag.splice(0).map((line) => ({ run: run.id, line })) });
    if (this.toRestage.length > 0)
      stores.staging.remove({ places: this.toRestage.map(({ line }) => ({ run: run.id, line })) });
    if (this.toWithdraw.length > 0) {
      const places = this.toWithdraw.splice(0).map((line) => ({ run: run.id, line }));
      stores.staging.remove({ places });
      stores.rejects.remove({ places });
    }
    stores.staging.add(run.id, this.toStage.concat(this.toRestage));
    stores.rejects.add(this.toReject);
    [this.toStage, this.toRestage, this.toReject] = [[], [], []];
  }

  keepUp(): Promise<void> {
    return this.target.stores.keepUp();
  }

  private async readKnownRejects(): Promise<void> {
    const { cursorReading } = this.load;
    if (cursorReading)
      this.wasRejected ??= await knownRejects(this.target.stores, this.target.domain, cursorReading.name);
  }

  private stages(outcome: Outcome): boolean {
    const { isCommitLog, stage } = this.load.plan;
    return isCommitLog ? outcome === outcomes.rejected : outcome !== outcomes.unchanged || stage === 'all';
  }

  private rejectWithheld(record: ParsedRecord, problem: Problem): void {
    const detached = record.detach?.(this.rejectOf(record, problem));
    if (!detached) this.tally.suppressedRejects.add(record.ordinal);
    if (!this.tally.setOutcome(record.ordinal, detached ? outcomes.rejected : outcomes.suppressed)) return;
    if (detached) this.keep(detached);
    else if (record.key === undefined) this.tally.suppressedKeyless++;
  }

  private rejectOf(record: ParsedRecord, { column, code, reason }: Problem): NewReject {
    const { run, domain } = this.target;
    const { extract, plan, childRecords } = this.load;
    const [fields, origin] = [asDelivered(extract, record.text).fields(), extract.originOf?.(record.line)];
    const hasOtherLine = origin && (plan.parent || origin.line !== record.line);
    const mentions = this.reader.mentionsIn(record);
    if (childRecords && origin && code === parentRejected.code)
      mentions.push(mentionOfReject({ run: childRecords.parents.run, line: origin.line }));
    return {
      run: run.id,
      line: record.line,
      bsk: this.tally.keyOf(record.ordinal) || undefined,
      key: record.key,
      domain,
      date: run.date,
      column,
      code,
      reason: hasOtherLine ? `${reason} (record ${origin.index + 1} from line ${origin.line})` : reason,
      record: this.storedText(record.text),
      fields: origin ? fieldsWithOrigin(fields, origin) : fields,
      mentions,
    };
  }

  private keep(reject: NewReject): void {
    this.toReject.push(reject);
    if (this.kept.size >= maxRejectsKept || this.lengthKept >= maxLengthKept) return;
    this.kept.set(reject.line, reject);
    this.lengthKept += reject.record.length;
  }

  /** Text in Postgres cannot hold NUL, so its symbol is stored. A reject's fields are JSON, and keep it. */
  private storedText(text: string): string {
    const { record } = asDelivered(this.load.extract, text);
    return record.includes('\0') ? record.replaceAll('\0', '␀') : record;
  }
}
