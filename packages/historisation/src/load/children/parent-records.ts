import type { Verdict } from '../../delivery/child-records.js';
import { readAgain, textOf } from '../../delivery/delivery.js';
import { earliest } from '../../model/timeline/intervals.js';
import { competes, type IncomingStatement } from '../../model/timeline/key-history.js';
import type { Target } from '../admit/open-targets.js';
import type { RecordReader } from '../parse/record-reader.js';
import type { OpenLoad } from '../receive/open-load.js';
import { KeySet } from '../tally/key-set.js';
import { outcomes, type RecordTally } from '../tally/record-tally.js';

/** A *listing* is a parent's record that has all of its children. This is where it ranks. */
export type Listing = Pick<IncomingStatement, 'date' | 'sequence'>;

/** What a load has made of its records, for the loads of its child tables. */
export class ParentRecords {
  constructor(
    private readonly load: OpenLoad,
    private readonly target: Target,
    private readonly reader: RecordReader,
    private readonly tally: RecordTally,
    /** The keys that a record with too many or too few fields may belong to. */
    private readonly possibleKeys: KeySet,
  ) {}

  get run(): number {
    return this.load.run.id;
  }

  /** A duplicate's items count, since equal rows may differ in their lists, unless it has lost or was rejected before. */
  verdictOf(ordinal: number): Verdict {
    const outcome = this.tally.outcomeOf(ordinal);
    if (outcome === outcomes.rejected) return 'reject';
    if (outcome === outcomes.suppressed && this.tally.suppressedRejects.has(ordinal)) return 'skip';
    const { plan, cursorReading } = this.load;
    return outcome === outcomes.duplicate && (plan.sequenceColumn || cursorReading) ? 'skip' : 'load';
  }

  /** The keys of which no record was accepted. The delivery says nothing about their children. */
  unacceptedKeys(): number[] {
    const [accepted, others] = [new KeySet(), new KeySet()];
    for (const bsk of this.possibleKeys.toArray()) others.add(bsk);
    for (let ordinal = 0; ordinal < this.tally.length; ordinal++) {
      const bsk = this.tally.keyOf(ordinal);
      if (bsk > 0) (this.verdictOf(ordinal) === 'load' ? accepted : others).add(bsk);
    }
    return others.toArray(accepted);
  }

  /** By key, the listings of this delivery. `unlisted` are the ordinals of records that lack the list. */
  async listings(unlisted: ReadonlySet<number>): Promise<Map<number, readonly Listing[]>> {
    const { plan, delivery } = this.load;
    const byKey = new Map<number, readonly Listing[]>();
    const keyOf = (ordinal: number): number =>
      this.verdictOf(ordinal) === 'load' && !unlisted.has(ordinal) ? this.tally.keyOf(ordinal) : 0;
    if (!plan.dateColumn && !plan.sequenceColumn) {
      const shared = [{ date: plan.date, sequence: undefined }];
      for (let ordinal = 0; ordinal < this.tally.length; ordinal++)
        if (keyOf(ordinal)) byKey.set(keyOf(ordinal), shared);
      return byKey;
    }
    let ordinal = 0;
    await readAgain(delivery, (batch) => {
      for (const [index, line] of batch.lines.entries()) {
        const bsk = keyOf(ordinal);
        const record = { ordinal: ordinal++, line, text: textOf(batch, index), fingerprint: undefined };
        const incoming = bsk ? this.reader.read(record).incoming : undefined;
        if (incoming)
          byKey.set(bsk, [...(byKey.get(bsk) ?? []), { date: incoming.date, sequence: incoming.sequence }]);
      }
    });
    return byKey;
  }

  /** By key, the listings for a child table that earlier deltas have made for later dates. */
  async laterListings(
    child: string,
    own: ReadonlyMap<number, readonly Listing[]>,
  ): Promise<Map<number, Listing[]>> {
    const { stores, domain, run, isFirstRun } = this.target;
    if (isFirstRun) return new Map();
    const firstDate = (bsk: number): string => earliest((own.get(bsk) as Listing[]).map(({ date }) => date));
    const keys = [...own.keys()];
    const stored = await stores.history.storedStatements(domain, keys, earliest(keys.map(firstDate)));
    const later = [...stored].flatMap(([bsk, statements]) =>
      statements
        .filter((each) => competes(each) && each.openedRun !== run.id && each.date > firstDate(bsk))
        .map((statement) => ({ bsk, ...statement })),
    );
    if (later.length === 0) return new Map();
    const fulls = await stores.control.list({ domain, fullSince: earliest(later.map(({ date }) => date)) });
    const records = await stores.control.list({
      runs: [...new Set(later.map(({ openedRun }) => openedRun))],
    });
    const listing = records.filter(
      ({ mode, reading }) => mode === 'delta' && reading?.children?.some(({ table }) => table === child),
    );
    // A partial record may have lacked the list.
    const isWhole = new Map(listing.map(({ run, reading }) => [run, !reading?.partial]));
    const byKey = new Map<number, Listing[]>();
    for (const { bsk, openedRun, knownFrom, kind, date, sequence } of later) {
      const isOutranked =
        sequence === undefined && fulls.some((full) => full.date === date && full.stamp > knownFrom);
      if (!isOutranked && (isWhole.get(openedRun) || (isWhole.has(openedRun) && kind === 'absent')))
        byKey.set(bsk, [...(byKey.get(bsk) ?? []), { date, sequence }]);
    }
    return byKey;
  }
}
