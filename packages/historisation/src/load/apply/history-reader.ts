import { activeFullRuns, readArrivals } from '../../history/run-ranks.js';
import { type StatementApplier, statementApplier } from '../../model/timeline/apply-statements.js';
import { earliest } from '../../model/timeline/intervals.js';
import {
  type IncomingStatement,
  type KeyHistory,
  needArrivals,
  noHistory,
  type Revision,
  withArrivals,
} from '../../model/timeline/key-history.js';
import { type LiveReading, liveStatements } from '../../model/timeline/live-statements.js';
import { none } from '../../model/timeline/revise-versions.js';
import { byStart } from '../../model/timeline/timeline.js';
import type { Target } from '../admit/open-targets.js';
import type { OpenLoad } from '../receive/open-load.js';

/** The stored history of a batch of keys, with the timeline rule set up for it. */
export interface Histories {
  /** True in a first load. */
  readonly areEmpty: boolean;
  of(bsk: number): KeyHistory;
  /** False where the rule treats a statement of this date as it does one of any later date, given the same history. */
  dependsOnDate(date: string): boolean;
  /** Asks the rule what the run's statements do to a key. It writes nothing. */
  revise(history: KeyHistory, statements: readonly IncomingStatement[]): Revision;
}

/** Fetches what the timeline rule needs to know about keys and earlier runs. */
export class HistoryReader {
  private readonly live: LiveReading | undefined;
  private arrivals: ReadonlyMap<number, string> | undefined;
  /** The timeline rule, set up with the full deliveries from `since` on. */
  private rule:
    | { readonly since: string; readonly lastFullDate: string; readonly apply: StatementApplier }
    | undefined;

  constructor(
    load: OpenLoad,
    private readonly target: Target,
  ) {
    this.live = liveReadingOf(load, target);
  }

  /** No statement on these keys may have an earlier date or start than the earliest among `firsts`. */
  async read(
    bsks: readonly number[],
    firsts: readonly Pick<IncomingStatement, 'date' | 'from'>[],
  ): Promise<Histories> {
    const { layout, stores, domain, run, isFirstRun } = this.target;
    const since = layout.earlier?.lacksColumns
      ? layout.time.beginning
      : earliest(firsts.map(({ date }) => date));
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
    const hasPartial = (): boolean => [...(stated?.values() ?? [])].some(needArrivals);
    this.arrivals ??= arrivals ?? (hasPartial() ? await readArrivals(stores, domain) : undefined);
    const stored = stated && this.arrivals ? withArrivals(stated, this.arrivals) : stated;
    if (!this.rule || since < this.rule.since)
      this.rule = {
        since,
        lastFullDate: fullRuns?.at(-1)?.date ?? '',
        apply: statementApplier(run, fullRuns ?? [], layout),
      };

    const { live, rule } = this;
    return {
      areEmpty: !versions,
      of: (bsk) =>
        versions
          ? { versions: versions.get(bsk)?.sort(byStart) ?? none, storedStatements: stored?.get(bsk) ?? none }
          : noHistory,
      dependsOnDate: (date) => live !== undefined || date <= rule.lastFullDate,
      revise: (history, statements) =>
        rule.apply(history, live ? liveStatements(statements, history, live, layout) : statements),
    };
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
