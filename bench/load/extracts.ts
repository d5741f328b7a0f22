import { closeSync, openSync, writeSync } from 'node:fs';

export const columns = {
  id: 'text',
  name: 'text',
  email: 'text',
  region: 'text',
  city: 'text',
  postcode: 'text',
  segment: 'text',
  visits: 'integer',
  balance: 'numeric',
  active: 'boolean',
  born: 'date',
  updated: 'timestamp',
} as const;

const firstNames = ['Ada', 'Bruno', 'Chiara', 'Dmitri', 'Elif', 'Farah', 'Göran', 'Hana'];
const lastNames = ['Novak', 'Okafor', 'Petrov', 'Quinn', 'Rossi', 'Sato', 'Tran', 'Müller'];
const regions = ['North', 'South', 'East', 'West'];
const cities = ['Lisbon', 'Ghent', 'Brno', 'Turku', 'Graz', 'Leeds', 'Lyon', '"Frankfurt, Oder"'];
const segments = ['retail', 'business', 'private', ''];

/** The same numbers always give the same 32 bits. */
function scramble(first: number, second: number): number {
  let bits = Math.imul(first ^ Math.imul(second + 1, 0x9e3779b1), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return (bits ^ (bits >>> 16)) >>> 0;
}

function line(key: number, revision: number): string {
  const pick = (list: readonly string[], salt: number): string =>
    list[scramble(key, salt) % list.length] as string;
  const changing = scramble(key, 100 + revision);
  return [
    `C${String(key).padStart(8, '0')}`,
    `${pick(firstNames, 1)} ${pick(lastNames, 2)}`,
    `u${key}@example.org`,
    pick(regions, 3),
    pick(cities, 4),
    10000 + (scramble(key, 5) % 90000),
    pick(segments, 6),
    (scramble(key, 7) % 500) + revision,
    ((changing % 2_000_000) / 100 - 1000).toFixed(2),
    changing % 5 > 0,
    new Date((scramble(key, 8) % 15_000) * 86_400_000).toISOString().slice(0, 10),
    `${new Date(1.7e12 + (changing % 5e7) * 1000).toISOString().slice(0, 19)}Z`,
  ].join(',');
}

/** A customer table that lives from day to day: each day 1% changes, 0.5% leaves and 0.5% is new. */
export class Extracts {
  readonly #revisions = new Map<number, number>();
  #nextKey = 0;
  #day = 0;

  constructor(rows: number) {
    while (this.#nextKey < rows) this.#revisions.set(this.#nextKey++, 0);
  }

  nextDay(): void {
    this.#day++;
    for (const [key, revision] of [...this.#revisions]) {
      const fate = scramble(key, 1000 + this.#day) % 200;
      if (fate < 2) this.#revisions.set(key, revision + 1);
      if (fate === 2) this.#revisions.delete(key);
      if (fate === 3) this.#revisions.set(this.#nextKey++, 0);
    }
  }

  /** Writes the day's rows, in another order each day. */
  write(path: string): void {
    const keys = [...this.#revisions.keys()];
    for (let index = keys.length - 1; index > 0; index--) {
      const other = scramble(index, 5000 + this.#day) % (index + 1);
      [keys[index], keys[other]] = [keys[other] as number, keys[index] as number];
    }
    const file = openSync(path, 'w');
    writeSync(file, `${Object.keys(columns).join(',')}\n`);
    for (let start = 0; start < keys.length; start += 10_000) {
      const lines = keys
        .slice(start, start + 10_000)
        .map((key) => line(key, this.#revisions.get(key) as number));
      writeSync(file, `${lines.join('\n')}\n`);
    }
    closeSync(file);
  }
}
