import { IntervalList } from './intervals.js';
import { isBelieved, type StampedRun, type Version } from './key-history.js';
import { compareTimes } from './timeline.js';

/** What one run did to a key's versions. */
interface VersionStep {
  readonly run: StampedRun;
  readonly closed: Version[];
  readonly opened: Version[];
}

/** Walks forward through a key's technical time. Reading it at n stamps then looks at each version once, not n times. */
export class KnownVersions {
  /** The versions that were believed at the stamp that the walk has reached. */
  readonly known: IntervalList<Version> = new IntervalList();
  readonly #steps: VersionStep[];
  #next = 0;

  constructor(versions: readonly Version[]) {
    const steps = new Map<string, VersionStep>();
    const stepAt = (stamp: string, id: number): VersionStep => {
      const step = steps.get(stamp) ?? { run: { id, stamp }, closed: [], opened: [] };
      steps.set(stamp, step);
      return step;
    };
    for (const version of versions) {
      if (version.knownFrom >= version.knownTo) continue;
      stepAt(version.knownFrom, version.openedRun).opened.push(version);
      if (!isBelieved(version)) stepAt(version.knownTo, version.closedRun as number).closed.push(version);
    }
    this.#steps = [...steps.values()].sort((left, right) => compareTimes(left.run.stamp, right.run.stamp));
  }

  /** Goes on to a stamp, which must not lie before the last one. */
  at(stamp: string): IntervalList<Version> {
    while (this.#next < this.#steps.length && (this.#steps[this.#next] as VersionStep).run.stamp <= stamp)
      this.#advance();
    return this.known;
  }

  /** Goes on to each later stamp at which something changed. */
  *steps(): Generator<VersionStep> {
    while (this.#next < this.#steps.length) yield this.#advance();
  }

  #advance(): VersionStep {
    const step = this.#steps[this.#next++] as VersionStep;
    for (const version of step.closed) this.known.remove(version);
    for (const version of step.opened) this.known.add(version);
    return step;
  }
}
