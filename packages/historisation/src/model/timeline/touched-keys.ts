import type { Revision } from './key-history.js';

/** Keys as half-open ranges, which may overlap. */
export type KeyRanges = readonly (readonly [start: number, end: number])[];

/**
 * The keys whose versions a run changed or that it stored a statement on, and the first and last business moment
 * involved. Reversals and differences find their keys through these, so history needs no index by run or by date.
 */
export interface TouchedKeys {
  readonly keys: KeyRanges;
  readonly first: string;
  readonly last: string;
}

type Touching = Pick<Revision, 'changed' | 'storedStatements'>;

export class TouchedKeysBuilder {
  readonly #openEnd: string;
  readonly #starts: number[] = [];
  readonly #ends: number[] = [];
  #first: string;
  #last: string;

  constructor(date: string, openEnd: string) {
    this.#openEnd = openEnd;
    this.#first = date;
    this.#last = date;
  }

  /** Adds the key if the revision does anything to it, and says whether it does. */
  add(bsk: number, revision: Touching): boolean {
    const { changed, storedStatements } = revision;
    if (changed.length === 0 && storedStatements.length === 0) return false;
    this.#addKey(bsk);
    for (const { from, to } of changed) this.#widen(from, to);
    for (const { from, to, date } of storedStatements) {
      this.#widen(from, to);
      // A correction without an end matters to the deliveries of all later dates.
      if (date === this.#openEnd && to === this.#openEnd) this.#last = to;
    }
    return true;
  }

  /** The same for keys that share a revision. */
  addAll(keys: readonly number[], revision: Touching): boolean {
    if (!this.add(keys[0] as number, revision)) return false;
    for (let index = 1; index < keys.length; index++) this.#addKey(keys[index] as number);
    return true;
  }

  /** Adds the date of a stored statement that holds from then on. */
  addDate(date: string): void {
    this.#widen(date, this.#openEnd);
  }

  #addKey(bsk: number): void {
    const last = this.#ends.length - 1;
    if (last >= 0 && this.#ends[last] === bsk) this.#ends[last] = bsk + 1;
    else {
      this.#starts.push(bsk);
      this.#ends.push(bsk + 1);
    }
  }

  #widen(from: string, to: string): void {
    const last = to === this.#openEnd ? from : to;
    if (from !== this.#first && from < this.#first) this.#first = from;
    if (last !== this.#last && last > this.#last) this.#last = last;
  }

  build(): TouchedKeys {
    return { keys: unionOf(this.#starts, this.#ends), first: this.#first, last: this.#last };
  }
}

/** A union does not depend on which end belongs to which start, so both are sorted as plain numbers. */
function unionOf(starts: readonly number[], unsortedEnds: readonly number[]): KeyRanges {
  const ranges: [number, number][] = [];
  const ends = new Float64Array(unsortedEnds).sort();
  for (const [index, start] of new Float64Array(starts).sort().entries()) {
    const last = ranges.at(-1);
    if (last && start <= last[1]) last[1] = ends[index] as number;
    else ranges.push([start, ends[index] as number]);
  }
  return ranges;
}

export function rangesOf(keys: readonly number[]): KeyRanges {
  const ends = keys.map((key) => key + 1);
  return unionOf(keys, ends);
}

/** Each key once, in order, from ranges that may overlap. */
export function keysIn(ranges: KeyRanges): number[] {
  return keyBatches(ranges, Number.POSITIVE_INFINITY).next().value ?? [];
}

/** The same in batches, so that memory never holds them all. */
export function* keyBatches(ranges: KeyRanges, size: number): Generator<number[], undefined> {
  let keys: number[] = [];
  let done = 0;
  for (const [start, end] of ranges.toSorted((left, right) => left[0] - right[0])) {
    for (done = Math.max(done, start); done < end; done++) {
      if (keys.push(done) < size) continue;
      yield keys;
      keys = [];
    }
  }
  if (keys.length > 0) yield keys;
}
