import { runsAbove } from '../../history/run-ranks.js';
import type { Counts } from '../../model/records/records.js';
import { absence } from '../../model/timeline/key-history.js';
import { nextMicrosecond } from '../../model/timeline/next-microsecond.js';
import { keysIn } from '../../model/timeline/touched-keys.js';
import type { AdmittedLoad, Target } from '../admit/open-targets.js';
import type { HistoryWriter } from '../apply/history-writer.js';
import type { Fingerprints } from '../skip/fingerprints.js';
import type { DeliveredKeys } from '../tally/delivered-keys.js';
import { KeySet } from '../tally/key-set.js';
import { type EndedKeys, harmlessEndedShare } from './hold-thresholds.js';

/** The counts are exact wherever the share of ended keys could hold the delivery. */
export interface FoundMissing extends EndedKeys {
  /** The keys that the delivery lacks, and whose history that may change. */
  readonly keys: readonly number[];
  /** Set if corrections or edits may keep some of them alive, so that `ended` can be too high. */
  readonly mayBeCorrected?: boolean;
}

/** Finds, counts and ends the keys for which a full delivery has no record. */
export class MissingKeys {
  private readonly delivered: KeySet;
  private hasEnded = false;

  constructor(
    private readonly load: AdmittedLoad,
    private readonly target: Target,
    delivered: DeliveredKeys,
    private readonly fingerprints: Fingerprints | undefined,
    private readonly history: HistoryWriter,
  ) {
    this.delivered = delivered.all;
  }

  /** Records that the delivery says nothing about these keys, unless it has a record for them. They are then not missing. */
  async keepUnchanged(keys: KeySet): Promise<void> {
    const { scope, date } = this.target.run;
    if (!scope && !this.load.plan.endsMissing) return;
    const kept = keys.toArray(this.delivered);
    if (scope) await this.history.writeAbsence(kept, absence(scope, date, 'silent'));
    for (const bsk of kept) this.delivered.add(bsk);
  }

  async find({ deleted, duplicate }: Counts): Promise<FoundMissing> {
    const { layout, stores, run, domain, isFirstRun } = this.target;
    const fingerprints = this.fingerprints;
    if (isFirstRun || !(run.scope || this.load.plan.endsMissing))
      return { keys: [], alive: 0, ended: 0, lacking: 0 };
    if (!run.scope) return this.count(deleted);

    // Each unchanged key is alive. If the missing ones are few even beside those, history need not be counted.
    if (fingerprints?.knowsAllKeys) {
      const keys = fingerprints.mayBeAlive.toArray(this.delivered);
      const ended = keys.length + deleted;
      const alive = fingerprints.countMatches() - duplicate;
      if (ended <= harmlessEndedShare(layout.table) * alive)
        return { keys, alive, ended, lacking: keys.length };
    }

    const [counted, corrected] = await Promise.all([
      this.count(deleted),
      stores.control.touchedKeys({ domain, ...runsAbove(layout.table, run.scope.from) }),
    ]);
    const mayBeAlive = fingerprints?.mayBeAlive ?? new KeySet();
    for (const bsk of [...counted.keys, ...keysIn(corrected)]) mayBeAlive.add(bsk);
    return { ...counted, keys: mayBeAlive.toArray(this.delivered), mayBeCorrected: corrected.length > 0 };
  }

  /** Compares the delivery with the keys that were alive on its date. `deleted` keys had a delete marker in it. */
  async count(deleted: number): Promise<FoundMissing> {
    const { comparison } = this.load;
    const alive = comparison?.missing ?? (await this.aliveBefore(this.target.run.stamp)).toArray();
    const keys = alive.filter((bsk) => !this.delivered.has(bsk));
    return {
      keys,
      alive: comparison?.alive ?? alive.length,
      ended: keys.length + deleted,
      lacking: keys.length,
    };
  }

  /** Once all is written, counts the keys that were alive on the delivery's date before a stamp, and no longer are. */
  async countEndedSince(stamp: string): Promise<FoundMissing> {
    const after = await this.aliveBefore(nextMicrosecond(this.target.run.stamp));
    const before = await this.aliveBefore(stamp);
    const ended = before.toArray(after);
    const lacking = ended.filter((bsk) => !this.delivered.has(bsk));
    return { keys: lacking, alive: before.toArray().length, ended: ended.length, lacking: lacking.length };
  }

  /** Unlike `find`, it gives only keys that end, and can be called before or after `end`. */
  async countExactly(deleted: number): Promise<Pick<FoundMissing, 'ended' | 'keys'>> {
    const { run, isFirstRun } = this.target;
    if (isFirstRun || !(run.scope || this.load.plan.endsMissing)) return { keys: [], ended: deleted };
    return this.hasEnded ? this.countEndedSince(this.load.replacedAt ?? run.stamp) : this.count(deleted);
  }

  /** States that these keys are absent, and gives the number of keys that this ended. */
  end(keys: readonly number[]): Promise<number> {
    const { layout, run } = this.target;
    this.hasEnded = true;
    return this.history.writeAbsence(keys, absence(layout.time.scope(run.date), run.date));
  }

  private async aliveBefore(stamp: string): Promise<KeySet> {
    const { layout, stores, domain, run } = this.target;
    const alive = new KeySet();
    await stores.history.forEachKeyAlive(domain, layout.time.readBackInterval(run.date), stamp, (bsk) =>
      alive.add(bsk),
    );
    return alive;
  }
}
