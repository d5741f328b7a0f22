import type { RedError } from '@red/core';
import type { Delivery } from '../../delivery/delivery.js';
import type { DeliveredRecord } from '../../delivery/parsed-record.js';
import type { RowCheck } from '../../model/checks/check-failure.js';

// Which records fail an assertion shows only when all are written. The load then marks them, rolls back and starts again.
// In that next attempt they are rejected or flagged as they are read, like any other bad record.

/** What earlier attempts have found out about a delivery's records. */
export class MarkedRecords {
  /** That of the content whose records are marked. */
  checksum: string | undefined;
  readonly #byOrdinal = new Map<number, RowCheck[]>();
  readonly #byLine = new Map<number, RowCheck[]>();

  get isEmpty(): boolean {
    return this.#byOrdinal.size + this.#byLine.size === 0;
  }

  /** Says whether the mark is new. */
  add(by: 'ordinal' | 'line', place: number, check: RowCheck): boolean {
    const marks = by === 'line' ? this.#byLine : this.#byOrdinal;
    const known = marks.get(place) ?? [];
    if (known.some(({ name }) => name === check.name)) return false;
    marks.set(place, [...known, check]);
    return true;
  }

  of({ ordinal, line }: Pick<DeliveredRecord, 'ordinal' | 'line'>): RowCheck[] {
    return [...(this.#byOrdinal.get(ordinal) ?? []), ...(this.#byLine.get(line) ?? [])];
  }
}

/** A delivery lasts through all attempts. A source that is read anew makes a new one, without marks. */
const marksByDelivery = new WeakMap<Delivery, MarkedRecords>();

export function marksOf(delivery: Delivery): MarkedRecords {
  const marks = marksByDelivery.get(delivery) ?? new MarkedRecords();
  marksByDelivery.set(delivery, marks);
  return marks;
}

/** Rolls an attempt back. `refusal` is the load's error if the attempts run out. */
export class RecordsMarked extends Error {
  constructor(readonly refusal: RedError) {
    super(refusal.message);
  }
}

const maxAttempts = 20;

/** Repeats a load's transaction for as long as it marks further records. */
export async function retryWithMarks<Result>(attempt: () => Promise<Result>): Promise<Result> {
  for (let attempts = 1; ; attempts++) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof RecordsMarked)) throw error;
      if (attempts === maxAttempts) throw error.refusal;
    }
  }
}
