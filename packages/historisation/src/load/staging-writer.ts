import { asDelivered } from '../delivery/delivery.js';
import type { RejectRecord, StagedRecord } from '../model/records/records.js';
import { knownRejects } from './known-rejects.js';
import type { Problem } from './parse/record-reader.js';
import { type Outcome, outcomes } from './record-ledger.js';
import type { Entry, RecordContext } from './record-writer.js';
import type { Resumed } from './resume-source.js';
import { type UnlinkedMentions, unlinkedMentions } from './unlinked-mentions.js';

/** A held delivery is rolled back, and these are written again so that its reasons can be inspected. */
const maxRejectsKept = 10_000;

export interface KeptReject extends RejectRecord {
  readonly key: string | undefined;
}

/** Counts each record's outcome, and takes it to TSA and ERR. */
export class StagingWriter {
  readonly keptRejects: KeptReject[] = [];
  readonly #context: RecordContext;
  readonly #unlinked: UnlinkedMentions | undefined;
  #staged: StagedRecord[] = [];
  /** Staged for an earlier batch, and superseded since. */
  #restaged: StagedRecord[] = [];
  #rejected: KeptReject[] = [];
  #keptLength = 0;
  #wasRejected: ((record: string) => boolean) | undefined;

  constructor(context: RecordContext) {
    this.#context = context;
    this.#unlinked = unlinkedMentions(context.layout, context.reader);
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

  settle(entry: Entry, outcome: Outcome, supersededBy?: readonly Entry[]): boolean {
    const { ordinal, line, text, withheld, suppressed } = entry;
    const counted = suppressed && outcome !== outcomes.deleted ? outcomes.suppressed : outcome;
    const isNew = this.#context.ledger.settle(ordinal, counted);
    if (withheld) return false;
    if (outcome !== outcomes.unchanged || this.#context.stageAll)
      this.stage(ordinal, line, text, this.#unlinked?.(entry, supersededBy));
    return isNew;
  }

  /** From now on, a record that the source has given before and that was rejected then counts as a duplicate. */
  async recallRejects({ name }: Resumed): Promise<void> {
    this.#wasRejected ??= await knownRejects(this.#context.stores, this.#context.domain, name);
  }

  reject(entry: Entry, problem: Problem): void {
    if (!entry.withheld) {
      if (this.#wasRejected?.(storable(asDelivered(this.#context.extract, entry.text).record)))
        this.settle(entry, outcomes.duplicate);
      else if (this.settle(entry, outcomes.rejected)) this.#keep(this.#rejectOf(entry, problem));
      return;
    }
    const left = entry.detach?.(this.#rejectOf(entry, problem));
    const isNew = this.#context.ledger.settle(entry.ordinal, left ? outcomes.rejected : outcomes.suppressed);
    if (left && isNew) this.#keep(left);
    else if (isNew && entry.key === undefined) this.#context.ledger.suppressedKeyless++;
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
    if (this.keptRejects.length < maxRejectsKept && this.#keptLength < 2 ** 25) {
      this.keptRejects.push(reject);
      this.#keptLength += reject.record.length;
    }
  }
}

/** Text in Postgres cannot hold NUL, so it is shown by its symbol. The fields in ERR are JSON, and keep it. */
function storable(record: string): string {
  return record.includes('\0') ? record.replaceAll('\0', '␀') : record;
}
