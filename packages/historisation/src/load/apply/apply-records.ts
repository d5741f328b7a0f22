import { throwIfCancelled } from '@red/core/internal';
import { overlapping } from '../../history/pacing.js';
import { inBatches } from '../../model/batches.js';
import { rowsFrom } from '../../model/records/row-bytes.js';
import { sizes } from '../../model/sizes.js';
import type { Target } from '../admit/open-targets.js';
import { classifyRecords } from '../classify/classify-records.js';
import type { GroupedBatch, GroupedRecords, KeyRecords } from '../classify/group-by-key.js';
import type { RecordReader } from '../parse/record-reader.js';
import type { RowRecord } from '../parse/row-record.js';
import type { LoadPlan } from '../plan/load-plan.js';
import { outcomes } from '../tally/record-tally.js';
import { flaggedRecords } from './flag-records.js';
import type { Histories } from './history-reader.js';
import type { HistoryWriter } from './history-writer.js';
import type { StagingWriter } from './staging-writer.js';

/** Writes batches: statements go to history, each record to staging with its outcome, and rejects to the error table. */
export class RecordApplier {
  constructor(
    private readonly plan: LoadPlan,
    private readonly target: Target,
    private readonly reader: RecordReader,
    private readonly history: HistoryWriter,
    private readonly staging: StagingWriter,
  ) {}

  async apply({ single, byKey, keyless }: GroupedBatch): Promise<void> {
    const { signal, stores } = this.target;
    const parts = [
      ...Array.from(inBatches(single, sizes.keysForCases), (part) => () => this.applyCases(part)),
      ...Array.from(
        inBatches(byKey, 2 * sizes.writeBatch),
        (part) => () => this.applyEach({ byKey: part, keyless: [] }),
      ),
    ];
    if (keyless.length > 0) parts.unshift(() => this.applyEach({ byKey: [], keyless }));
    await overlapping(parts, async (applyPart) => {
      throwIfCancelled(signal);
      await applyPart();
      await stores.keepUp();
    });
  }

  /** The general way, on which the records of each key are classified and the rule is asked about that key. */
  async applyEach(records: GroupedRecords, fetched?: Histories): Promise<void> {
    const { history, staging, plan, target } = this;
    const classified = classifyRecords(records, plan, target);
    const { keys, duplicates, rejected } = classified;
    staging.withdrawFlags(records.byKey);
    const statesTimelines = target.layout.ownValidity && Boolean(target.run.scope || plan.completesFull);
    const flagged = flaggedRecords(classified, statesTimelines);
    if (flagged.size > 0) await staging.flag(flagged);
    if (rejected.length > 0) await staging.reject(rejected);
    for (const [record, acceptedInstead] of duplicates)
      staging.add(record, outcomes.duplicate, acceptedInstead);
    await history.writeRecords(keys, (record, outcome) => staging.add(record, outcome), fetched);
    staging.flush();
  }

  private async applyCases(records: readonly RowRecord[]): Promise<void> {
    const { reader, history, staging } = this;
    const { irregular, histories } = await history.writeCases(records, reader, (alike, outcome, opened) =>
      staging.addAlike(alike, outcome, opened),
    );
    const byKey = irregular.map(
      (record): KeyRecords => [record.bsk, rowsFrom(record).map((each) => reader.parsed(each))],
    );
    await this.applyEach({ byKey, keyless: [] }, histories);
  }
}
