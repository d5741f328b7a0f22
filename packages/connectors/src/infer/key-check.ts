import { canonicalJson, codecs, readValue, type ValueFormat } from '@red/core/internal';
import { isBlank, kindOf } from './value-kind.js';

type Hash = (text: string) => bigint;

/** Counts the different texts that it is given, with eight bytes for each. */
class DistinctTexts {
  #hashes = new BigUint64Array(1024);
  #length = 0;

  constructor(private readonly hash: Hash) {}

  add(text: string): void {
    if (this.#length === this.#hashes.length && this.count() > this.#hashes.length / 2) {
      const larger = new BigUint64Array(this.#hashes.length * 2);
      larger.set(this.#hashes);
      this.#hashes = larger;
    }
    this.#hashes[this.#length++] = this.hash(text);
  }

  count(): number {
    const sorted = this.#hashes.subarray(0, this.#length).sort();
    this.#length = 0;
    for (const hash of sorted)
      if (this.#length === 0 || hash !== sorted[this.#length - 1]) sorted[this.#length++] = hash;
    return this.#length;
  }
}

/** One text for all ways to write a value, since `1` and `1.0` may turn out to be one key. */
function identityOf(given: unknown, valueFormat: ValueFormat): string {
  if (isBlank(given)) return '';
  if (typeof given === 'string' && /^(?:[1-9]\d*|[g-zG-Z]\S*)$/.test(given)) return given;
  if (typeof given === 'string' && /\p{Sc}/u.test(given))
    return identityOf(given.replace(/\p{Sc}/gu, ''), valueFormat);
  const [kind, number] = kindOf(given, valueFormat);
  if (number !== undefined) return codecs.numeric.identity?.(number) ?? number;
  const type = kind === 'date' ? 'timestamp' : kind;
  return String(type === 'timestamp' || type === 'uuid' ? readValue(type, given, valueFormat) : given);
}

/** What is known of one possible key. */
export interface TestedKey {
  /** The positions of its columns. */
  readonly key: readonly number[];
  /** The records that have the key of an earlier one in their delivery, and other values. */
  conflicts: number;
}

/** Tests possible keys on all records of one or more deliveries. A key need only be unique within each. */
export class KeyCheck {
  readonly tested: readonly TestedKey[];
  /** The records that equal an earlier one in their delivery. A load counts them as duplicates. */
  duplicates: number = 0;
  #records = 0;
  #rows: DistinctTexts;
  #keys: DistinctTexts[];

  /** `versionFields` tell apart the records of one key, as a date does in a change feed. */
  constructor(
    keys: readonly (readonly number[])[],
    private readonly versionFields: readonly number[],
    private readonly formats: readonly ValueFormat[],
    private readonly hash: Hash,
  ) {
    this.tested = keys.map((key) => ({ key, conflicts: 0 }));
    this.#rows = new DistinctTexts(hash);
    this.#keys = keys.map(() => new DistinctTexts(hash));
  }

  add(values: readonly unknown[]): void {
    this.#records++;
    const texts = values.map((value) => (value && typeof value === 'object' ? canonicalJson(value) : value));
    this.#rows.add(texts.join('\0'));
    const identities: string[] = [];
    const identity = (position: number): string => {
      identities[position] ??= identityOf(values[position], this.formats[position] ?? {});
      return identities[position];
    };
    const version = this.versionFields.map(identity).join('\0');
    for (const [index, { key }] of this.tested.entries())
      this.#keys[index]?.add(`${key.map(identity).join('\0')}\0${version}`);
  }

  endDelivery(): void {
    const rows = this.#rows.count();
    this.duplicates += this.#records - rows;
    for (const [index, each] of this.tested.entries())
      each.conflicts += rows - (this.#keys[index]?.count() ?? 0);
    this.#records = 0;
    this.#rows = new DistinctTexts(this.hash);
    this.#keys = this.tested.map(() => new DistinctTexts(this.hash));
  }
}
