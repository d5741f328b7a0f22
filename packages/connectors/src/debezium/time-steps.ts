import { compareRanks, contains, type Rank, type Span, SpanList, type SpanListMemo } from './span-list.js';

/** An event that needs its time in history. */
export interface Ranked extends Rank {
  readonly partition: number | undefined;
  readonly transaction: string;
  /** Undefined for a truncate event. */
  readonly key: string | undefined;
  /** The result. It stays unset for a truncate event that fits nowhere. */
  time?: number | undefined;
}

export interface StepsMemo {
  readonly partitions: readonly (readonly [partition: number | null, spans: SpanListMemo])[];
  readonly truncates: SpanListMemo;
}

/** A span with more forgets them, so the next transaction of its time takes a step. */
const maxKeys = 100_000;

/**
 * Tells apart the events of one server that have the same time, as in one second of MySQL. Time rises by a microsecond
 * at a transaction that changes a key again, and at a truncate event. It never falls from one rank to the next, and a
 * rank that has a time keeps it, so events may come twice and in any order.
 */
export class TimeSteps {
  /** A key stays in its partition, so one that lags has room for its own steps. */
  readonly #partitions = new Map<number | undefined, SpanList>();
  readonly #truncates = new SpanList();

  date(events: readonly Ranked[]): void {
    const sorted = events.toSorted(compareRanks);
    for (const [index, event] of sorted.entries())
      event.time = event.key === undefined ? this.#ofTruncate(event) : this.#ofChange(sorted, index);
    for (const list of [...this.#partitions.values(), this.#truncates]) list.compact();
  }

  memo(): StepsMemo {
    const partitions = [...this.#partitions].map(([number, list]) => [number ?? null, list.memo()] as const);
    return { partitions, truncates: this.#truncates.memo() };
  }

  restore({ partitions, truncates }: StepsMemo): void {
    for (const [number, memo] of partitions) this.#listOf(number ?? undefined).restore(memo);
    this.#truncates.restore(truncates);
  }

  #ofChange(sorted: readonly Ranked[], index: number): number {
    const event = sorted[index] as Ranked;
    const { base, order, partition, transaction } = event;
    const own = this.#listOf(partition);
    const lists = this.#sharingKeys(partition, own);
    const [before, limit] = neighbours(lists, event);
    const [lastTruncate, nextTruncate] = this.#truncates.around(event);

    let time = Math.max(base, lastTruncate?.time ?? 0);
    if (lastTruncate && time > base) lastTruncate.isUsed = true;
    let [span] = own.around(event);
    const known = [span, before].find((each) => each && contains(each, event));
    if (known) time = known.time;
    else {
      if (before && before.time >= time) {
        const steps = needsStep(before, sorted, index) && !lists.some((list) => list.isClosed(base));
        time = before.time + Number(steps);
      }
      time = Math.min(time, limit, (nextTruncate?.time ?? Infinity) - 1);
    }

    if (span?.base !== base || span.time !== time) {
      // The keys of a span in another list are not known here.
      span = {
        base,
        order,
        last: order,
        time,
        transaction,
        keys: before?.time === time ? undefined : new Map(),
      };
      own.add(span);
    }
    span.isMixed ||= span.transaction !== transaction;
    if (order >= span.last) [span.last, span.transaction] = [order, transaction];
    if ((span.keys?.set(event.key as string, transaction).size ?? 0) > maxKeys) span.keys = undefined;
    span.isUsed = true;
    return time;
  }

  #ofTruncate(event: Ranked): number | undefined {
    const { base, order } = event;
    const [known] = this.#truncates.around(event);
    if (known && contains(known, event)) {
      known.isUsed = true;
      return known.time;
    }
    const lists = [...this.#partitions.values()];
    const [before, limit] = neighbours(lists, event);
    const time = Math.max(base, (before?.time ?? -1) + 1, known?.time ?? 0);
    const splitsSpan = lists.some((list) => {
      const [span] = list.around(event);
      return span !== undefined && contains(span, event) && order < span.last;
    });
    // Changes from before and after it have one time already, so it would end both or neither.
    if (splitsSpan || time > limit) return undefined;
    this.#truncates.add({ base, order, last: order, time, isUsed: true });
    return time;
  }

  /** An event without a partition may be of any. */
  #sharingKeys(partition: number | undefined, own: SpanList): SpanList[] {
    if (this.#partitions.size === 1) return [own];
    if (partition === undefined) return [...this.#partitions.values()];
    const ofAny = this.#partitions.get(undefined);
    return ofAny ? [own, ofAny] : [own];
  }

  #listOf(partition: number | undefined): SpanList {
    if (!this.#partitions.has(partition)) this.#partitions.set(partition, new SpanList());
    return this.#partitions.get(partition) as SpanList;
  }
}

/** The latest span that starts at or before the rank, and the earliest time of those after it. */
function neighbours(lists: readonly SpanList[], rank: Rank): [Span | undefined, number] {
  let [latest, limit]: [Span | undefined, number] = [undefined, Infinity];
  for (const list of lists) {
    const [before, after] = list.around(rank);
    const beats = (other: Span): boolean =>
      before !== undefined &&
      (before.time > other.time || (before.time === other.time && contains(before, rank)));
    if (!latest || beats(latest)) latest = before;
    limit = Math.min(limit, after?.time ?? Infinity);
  }
  return [latest, limit];
}

/** Whether the event would hide what another transaction did to a key. A transaction steps at its first event. */
function needsStep(
  { keys, isMixed, transaction: last }: Span,
  sorted: readonly Ranked[],
  index: number,
): boolean {
  const { base, partition, transaction } = sorted[index] as Ranked;
  if (!keys) return isMixed || transaction !== last;
  const end = transaction === last ? index + 1 : sorted.length;
  for (let at = index; at < end; at++) {
    const next = sorted[at] as Ranked;
    if (next.transaction !== transaction || next.base !== base) break;
    if (next.partition === partition && (keys.get(next.key as string) ?? transaction) !== transaction)
      return true;
  }
  return false;
}
