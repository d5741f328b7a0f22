/** Where an event ranks in history: by the time that the log gives it, and then by its place in the log. */
export interface Rank {
  readonly base: number;
  readonly order: bigint;
}

/** The events from `order` to `last` that have the time `base` in the log, and `time` in history. */
export interface Span extends Rank {
  last: bigint;
  readonly time: number;
  /** That of its last event. */
  transaction?: string | undefined;
  /** Whether it has events of other transactions too. */
  isMixed?: boolean;
  /** The transaction that last changed each key. Unset where they are no longer known. */
  keys?: Map<string, string> | undefined;
  /** Whether this reading has one of its events. */
  isUsed?: boolean;
}

type SpanMemo = [base: number, raise: number, order: string, length: string, transaction?: string];
type Range = readonly [from: number, to: number];

export interface SpanListMemo {
  readonly spans: readonly SpanMemo[];
  readonly closed: readonly Range[];
}

const [maxRaised, maxLatest] = [1000, 32];

export const compareRanks = (left: Rank, right: Rank): number =>
  left.base - right.base || (left.order < right.order ? -1 : Number(left.order > right.order));

export const contains = (span: Span, { base, order }: Rank): boolean =>
  span.base === base && span.order <= order && order <= span.last;

/** The spans of one Kafka partition, or of a server's truncate events, in the order of their ranks. */
export class SpanList {
  #spans: Span[] = [];
  /** Between these times spans that were not raised are forgotten. A new step there could pass one of them. */
  readonly #closed: Range[] = [];
  #ownClosed: Range | undefined;

  /** The span that starts last at or before this rank, and the next. */
  around(rank: Rank): [Span | undefined, Span | undefined] {
    const count = this.#countUpTo(rank);
    return [count > 0 ? this.#spans[count - 1] : undefined, this.#spans[count]];
  }

  add(span: Span): void {
    const count = this.#countUpTo(span);
    if (count === this.#spans.length) this.#spans.push(span);
    else this.#spans.splice(count, 0, span);
  }

  isClosed(base: number): boolean {
    const has = (range: Range | undefined): boolean =>
      range !== undefined && range[0] < base && base < range[1];
    return has(this.#ownClosed) || this.#closed.some(has);
  }

  /** Of this reading's spans it keeps the first, the latest, and those that were raised or made the next one rise. */
  compact(): void {
    const used = this.#spans.filter(({ isUsed }) => isUsed);
    const isRaised = (span: Span | undefined): boolean => span !== undefined && span.time !== span.base;
    const raised = used.filter((span, at) => isRaised(span) || isRaised(used[at + 1]));
    const kept = new Set([...used.slice(0, 1), ...raised.slice(-maxRaised), ...used.slice(-maxLatest)]);
    if (kept.size === used.length) return;
    // Raised spans that are forgotten must be found again if their events come again, so their times stay open.
    const from = raised.length > maxRaised ? raised.at(-maxRaised) : used[0];
    this.#ownClosed = [Math.max((from as Span).base, this.#ownClosed?.[0] ?? 0), (used.at(-1) as Span).base];
    this.#spans = this.#spans.filter((span) => !span.isUsed || kept.has(span));
  }

  /** The last span is always passed on, since a partition may be idle for longer than memos are kept. */
  memo(): SpanListMemo {
    const end = this.#spans.at(-1);
    const spans = this.#spans
      .filter((span) => span.isUsed || span === end)
      .map((span): SpanMemo => {
        const { base, time, order, last, transaction } = span;
        const place = [base, time - base, String(order), String(last - order)] as const;
        return span === end && transaction && !span.isMixed ? [...place, transaction] : [...place];
      });
    return { spans, closed: this.#ownClosed ? [this.#ownClosed] : [] };
  }

  restore({ spans, closed }: SpanListMemo): void {
    this.#closed.push(...closed);
    for (const [base, raise, first, length, transaction] of spans) {
      const order = BigInt(first);
      const span = { base, order, last: order + BigInt(length), time: base + raise, transaction };
      const [known] = this.around(span);
      if (!known || !contains(known, span)) this.add(span);
      else if (span.last >= known.last) Object.assign(known, { last: span.last, transaction });
    }
  }

  #countUpTo(rank: Rank): number {
    const spans = this.#spans;
    let [low, high] = [0, spans.length];
    if (high > 0 && compareRanks(spans[high - 1] as Span, rank) <= 0) return high;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (compareRanks(spans[middle] as Span, rank) <= 0) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
