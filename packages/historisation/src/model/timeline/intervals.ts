import type { Interval } from './timeline.js';

export function earliest(moments: readonly string[]): string {
  return moments.reduce((least, moment) => (moment < least ? moment : least));
}

export function latest(moments: readonly string[]): string {
  return moments.reduce((most, moment) => (moment > most ? moment : most));
}

/** The index of the first item that passes, in a list where all that fail come first. */
export function firstIndex<Item>(items: readonly Item[], passes: (item: Item) => boolean): number {
  let low = 0;
  let high = items.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (passes(items[middle] as Item)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** The items are in order of time, and disjoint. */
export function firstEndingAfter<Item extends Interval>(
  items: readonly Item[],
  moment: string,
): Item | undefined {
  const first = items[0];
  return !first || first.to > moment ? first : items[firstIndex(items, ({ to }) => to > moment)];
}

interface Overlay<Left, Right> extends Interval {
  readonly left: Left | undefined;
  readonly right: Right | undefined;
}

/** Cuts two ordered lists of disjoint intervals at each other's ends, and pairs the parts. */
export function overlay<Left extends Interval, Right extends Interval>(
  lefts: readonly Left[],
  rights: readonly Right[],
): Overlay<Left, Right>[] {
  const parts: Overlay<Left, Right>[] = [];
  let [leftIndex, rightIndex, done] = [0, 0, ''];
  while (leftIndex < lefts.length || rightIndex < rights.length) {
    const nextLeft = lefts[leftIndex];
    const nextRight = rights[rightIndex];
    const start = earlier(nextLeft?.from, nextRight?.from);
    const from = start > done ? start : done;
    const left = nextLeft && nextLeft.from <= from ? nextLeft : undefined;
    const right = nextRight && nextRight.from <= from ? nextRight : undefined;
    done = earlier(left ? left.to : nextLeft?.from, right ? right.to : nextRight?.from);
    parts.push({ from, to: done, left, right });
    if (left?.to === done) leftIndex++;
    if (right?.to === done) rightIndex++;
  }
  return parts;
}

function earlier(left: string | undefined, right: string | undefined): string {
  return (left === undefined || (right !== undefined && right < left) ? right : left) as string;
}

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
