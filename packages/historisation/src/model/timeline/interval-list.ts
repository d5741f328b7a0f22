import { firstIndex } from './intervals.js';
import type { Interval } from './timeline.js';

/** Intervals in order of their start, found by binary search. A key can have thousands. */
export class IntervalList<Item extends Interval> {
  readonly items: Item[] = [];

  add(item: Item): void {
    const place = firstIndex(this.items, ({ from }) => from > item.from);
    this.items.splice(place, 0, item);
  }

  remove(item: Item): void {
    this.items.splice(this.indexOf(item), 1);
  }

  indexOf(item: Item): number {
    const first = firstIndex(this.items, ({ from }) => from >= item.from);
    return this.items.indexOf(item, first);
  }

  /** Those that overlap or adjoin the window. They must not overlap each other. */
  touching(window: Interval): Item[] {
    return this.items.slice(
      firstIndex(this.items, ({ to }) => to >= window.from),
      firstIndex(this.items, ({ from }) => from > window.to),
    );
  }
}
