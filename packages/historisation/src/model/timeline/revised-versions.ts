import { firstIndex, IntervalList } from './intervals.js';
import {
  closedBy,
  covers,
  isBelieved,
  openedBy,
  type Revision,
  type StampedRun,
  type Version,
} from './key-history.js';
import { compareTimes } from './timeline.js';

/** A key's versions while one run after another revises them. A revision's cost does not grow with their number. */
export class RevisedVersions {
  /** In the order in which they were opened. */
  readonly all: Version[];
  readonly believed: IntervalList<Version> = new IntervalList();
  readonly #places = new Map<Version, number>();

  constructor(versions: readonly Version[]) {
    this.all = versions.toSorted((left, right) => compareTimes(left.knownFrom, right.knownFrom));
    for (const [place, version] of this.all.entries()) if (isBelieved(version)) this.#believe(version, place);
  }

  revise({ closed, opened }: Revision, run: StampedRun): void {
    for (const version of closed) {
      this.believed.remove(version);
      this.all[this.#places.get(version) as number] = closedBy(version, run);
    }
    for (const each of opened) {
      const version = { ...each, ...openedBy(run) };
      this.#believe(version, this.all.push(version) - 1);
    }
  }

  /** The last version for a date that was opened up to a stamp. If any version was believed for the date then, it was this. */
  lastOn(date: string, stamp: string): Version | undefined {
    let place = firstIndex(this.all, ({ knownFrom }) => knownFrom > stamp) - 1;
    while (place >= 0 && !covers(this.all[place] as Version, date)) place--;
    return this.all[place];
  }

  #believe(version: Version, place: number): void {
    this.believed.add(version);
    this.#places.set(version, place);
  }
}
