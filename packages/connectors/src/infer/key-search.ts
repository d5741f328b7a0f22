import type { ColumnProfile } from './column-profile.js';
import { keyCandidates } from './key-candidates.js';
import { KeyCheck } from './key-check.js';

export interface SampleRecord {
  /** By the positions of the columns. */
  readonly values: readonly unknown[];
  /** What an event of a change log does to its row. Any other record adds one. */
  readonly effect: 'adds' | 'changes' | 'deletes';
  readonly endsDelivery?: true;
}

export interface KeySearchOptions {
  readonly table: string;
  /** The positions of the key that the caller names, if any, and of the fields that are no part of a key. */
  given(): { key: readonly number[] | undefined; loadFields: readonly number[] };
  hash(text: string): bigint;
}

const maxSampleFields = 100_000;
/** Each takes eight bytes for every record of a delivery. */
const maxKeysTested = 6;

/** Finds the keys that make sense for the first records, and then tests them on all. */
export class KeySearch {
  readonly sample: SampleRecord[] = [];
  #check: KeyCheck | undefined;

  constructor(
    private readonly columns: readonly ColumnProfile[],
    private readonly options: KeySearchOptions,
  ) {}

  add(record: SampleRecord): void {
    if (!this.#check && this.sample.length * this.columns.length < maxSampleFields) this.sample.push(record);
    else this.finish().add(record.values);
  }

  endDelivery(): void {
    const last = this.#check ? undefined : this.sample.pop();
    if (last) this.sample.push({ ...last, endsDelivery: true });
    this.#check?.endDelivery();
  }

  /** The keys that make sense, best first. */
  candidates(): number[][] {
    const rows = this.sample.filter(({ effect }) => effect !== 'deletes').map(({ values }) => values);
    return keyCandidates(this.columns, rows, this.options.given().loadFields, this.options.table);
  }

  /** Ends the sample. */
  finish(): KeyCheck {
    if (this.#check) return this.#check;
    const { key } = this.options.given();
    const keys = key ? [key] : this.#promising();
    this.#check = this.#checkSample(keys);
    return this.#check;
  }

  #promising(): (readonly number[])[] {
    const trial = this.#checkSample(this.candidates().slice(0, 10 * maxKeysTested));
    trial.endDelivery();
    const unique = trial.tested.filter(({ conflicts }) => conflicts === 0);
    return unique.slice(0, maxKeysTested).map(({ key }) => key);
  }

  #checkSample(keys: readonly (readonly number[])[]): KeyCheck {
    const formats = this.columns.map((column) => column.likelyFormat());
    const check = new KeyCheck(keys, this.options.given().loadFields, formats, this.options.hash);
    for (const { values, endsDelivery } of this.sample) {
      check.add(values);
      if (endsDelivery) check.endDelivery();
    }
    return check;
  }
}
