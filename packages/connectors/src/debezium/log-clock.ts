const maxSteps = 200_000;

/** All that is after this place in the log has at least this time. */
export type Step = readonly [order: bigint, time: number];

/** The time along one server's log, as far as it is known. It never runs backwards. */
export class LogClock {
  /** The places at which time rose. Both their orders and their times rise. */
  readonly #steps: Step[] = [];
  /** The furthest place that has been read. Steps from the memos of earlier loads do not count. */
  furthest: bigint | undefined;

  get last(): Step | undefined {
    return this.#steps.at(-1);
  }

  /** The step with the latest time of those that are earlier in the log. */
  before(order: bigint): Step | undefined {
    return this.#steps[this.#countBefore(order) - 1];
  }

  add(step: Step): void {
    const [steps, [order, time]] = [this.#steps, step];
    const start = this.#countBefore(order);
    const known = steps[start]?.[0] === order ? steps[start] : steps[start - 1];
    if (known && known[1] >= time) return;
    let end = start;
    while (end < steps.length && (steps[end] as Step)[1] <= time) end++;
    steps.splice(start, end - start, step);
    if (steps.length > maxSteps) steps.splice(0, maxSteps / 2);
  }

  #countBefore(order: bigint): number {
    const steps = this.#steps;
    let [low, high] = [0, steps.length];
    if (high > 0 && (steps[high - 1] as Step)[0] < order) return high;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((steps[middle] as Step)[0] < order) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
