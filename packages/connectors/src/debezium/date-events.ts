import { type ChangeLogLoad, dayInZone, timestampText } from '@red/core/internal';
import type { ServerTimes } from './event-times.js';
import type { Ranked } from './time-steps.js';

/** What dates an event. */
export interface Timing {
  readonly server: ServerTimes;
  /** Its time in the source. */
  readonly own: number;
  readonly order: bigint | undefined;
  readonly isSnapshot: boolean;
  readonly partition: number | undefined;
  readonly transaction: string;
  /** Undefined for a truncate event. */
  readonly key: string | undefined;
  /** Set by `dateEvents`. */
  ranked?: Ranked;
}

/** Dates events together, so that the order in which they were read does not matter among those of one time. */
export function dateEvents(events: readonly Timing[], load: ChangeLogLoad | undefined): void {
  for (const server of new Set(events.map((event) => event.server))) {
    const own = events.filter((event) => event.server === server);
    // A truncate event is about all partitions, so it needs the times of all that is before it.
    const ordered = own.some(({ key }) => key === undefined) ? inLogOrder(own) : own;
    const ranked = ordered.map((event) => {
      const { order, isSnapshot, partition, transaction, key } = event;
      const base = server.date(order, event.own, partition);
      event.ranked = {
        base,
        order: isSnapshot ? -1n : (order as bigint),
        partition,
        transaction,
        key,
        time: base,
      };
      return event.ranked;
    });
    if (load?.table.businessTime !== 'date') server.steps.date(ranked);
  }
}

/** A snapshot's row without a position stays behind the event that it followed. */
function inLogOrder(events: readonly Timing[]): Timing[] {
  let place = -1n;
  return events
    .map((event) => {
      place = event.order ?? place;
      return { event, place };
    })
    .sort((left, right) => Number(left.place - right.place))
    .map(({ event }) => event);
}

export function businessTimeOf(time: number, load: ChangeLogLoad | undefined): string {
  return load?.table.businessTime === 'date'
    ? dayInZone(Math.floor(time / 1000), load.table.timeZone)
    : `${timestampText(BigInt(time), 6)}Z`;
}
