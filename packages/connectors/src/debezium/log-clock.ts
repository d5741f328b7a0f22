const maxSteps = 200_000;

/**
 * Keeps time from running backwards along a log. History goes by time first, but MySQL dates a change by its statement's
 * start, and a snapshot is dated after changes that follow it. An event therefore gets at least the time of each event
 * seen that is before it in the log. Events that come again, or from a slower partition, keep their place.
 */
export class LogClock {
  /** The places at which time rose. Both lists rise. */
  readonly #orders: bigint[] = [];
  readonly #times: number[] = [];

  /** The time of an event. One without a place counts as following all that were seen. */
  date(given: bigint | undefined, time: number): number {
    const [orders, times] = [this.#orders, this.#times];
    const order = given ?? orders.at(-1) ?? 0n;
    const steps = this.#stepsUpTo(order);
    const earliest = times[steps - 1] ?? 0;
    if (time <= earliest) return earliest;
    let end = steps;
    while (end < times.length && (times[end] as number) <= time) end++;
    orders.splice(steps, end - steps, order);
    times.splice(steps, end - steps, time);
    if (orders.length > maxSteps) for (const list of [orders, times]) list.splice(0, maxSteps / 2);
    return time;
  }

  /** The same, but later than all events before it, if only by a microsecond. */
  dateAfterOthers(order: bigint | undefined, time: number): number {
    const steps = order === undefined ? this.#times.length : this.#stepsUpTo(order - 1n);
    return this.date(order, Math.max(time, (this.#times[steps - 1] ?? 0) + 1));
  }

  #stepsUpTo(order: bigint): number {
    const orders = this.#orders;
    let [low, high] = [0, orders.length];
    if (high > 0 && (orders[high - 1] as bigint) <= order) return high;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((orders[middle] as bigint) <= order) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
