export type Value = string | number | boolean | null;
export type Type = 'text' | 'integer' | 'numeric' | 'boolean' | 'date' | 'timestamp';

/** A kind of table. Its rows follow from their number, their revision and the day. */
export interface Shape {
  readonly columns: Readonly<Record<string, Type>>;
  readonly key: readonly string[];
  readonly untracked?: string;
  values(key: number, revision: number, day: number): Value[];
}

/** The same numbers always give the same 32 bits. */
export function scramble(first: number, second: number): number {
  let bits = Math.imul(first ^ Math.imul(second + 1, 0x9e3779b1), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return (bits ^ (bits >>> 16)) >>> 0;
}

const firstNames = ['Ada', 'Bruno', 'Chiara', 'Dmitri', 'Elif', 'Farah', 'Göran', 'Hana'];
const lastNames = ['Novak', 'Okafor', 'Petrov', 'Quinn', 'Rossi', 'Sato', 'Tran', 'Müller'];
const regions = ['North', 'South', 'East', 'West'];
const cities = ['Lisbon', 'Ghent', 'Brno', 'Turku', 'Graz', 'Leeds', 'Lyon', 'Frankfurt, Oder'];
const segments = ['retail', 'business', 'private', null];
const days = Array.from({ length: 15_000 }, (_, day) =>
  new Date(day * 86_400_000).toISOString().slice(0, 10),
);

const pick = <Item>(list: readonly Item[], key: number, salt: number): Item =>
  list[scramble(key, salt) % list.length] as Item;
const amount = (bits: number): string => ((bits % 2_000_000) / 100 - 1000).toFixed(2);
const instant = (seconds: number): string =>
  `${new Date(1.7e12 + seconds * 1000).toISOString().slice(0, 19)}Z`;

export const customerColumns = {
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

const customer: Shape = {
  columns: customerColumns,
  key: ['id'],
  values(key, revision) {
    const changing = scramble(key, 100 + revision);
    return [
      `C${String(key).padStart(8, '0')}`,
      `${pick(firstNames, key, 1)} ${pick(lastNames, key, 2)}`,
      `u${key}@example.org`,
      pick(regions, key, 3),
      pick(cities, key, 4),
      String(10000 + (scramble(key, 5) % 90000)),
      pick(segments, key, 6),
      (scramble(key, 7) % 500) + revision,
      amount(changing),
      changing % 5 > 0,
      pick(days, key, 8),
      instant(changing % 5e7),
    ];
  },
};

const stamped: Shape = {
  columns: { ...customerColumns, extracted: 'timestamp' },
  key: ['id'],
  untracked: 'extracted',
  values: (key, revision, day) => [
    ...customer.values(key, revision, day),
    instant(day * 86_400 + (key % 3600)),
  ],
};

const narrow: Shape = {
  columns: { id: 'integer', units: 'integer', price: 'numeric' },
  key: ['id'],
  values: (key, revision) => [key, (scramble(key, 1) % 500) + revision, amount(scramble(key, 2))],
};

const wideColumns: readonly [Type, (key: number, salt: number) => Value][] = [
  ['text', (key, salt) => pick(lastNames, key, salt)],
  ['integer', (key, salt) => scramble(key, salt) % 100_000],
  ['text', (key, salt) => pick(segments, key, salt)],
  ['numeric', (key, salt) => amount(scramble(key, salt))],
  ['date', (key, salt) => pick(days, key, salt)],
];
const wideKinds = Array.from({ length: 98 }, (_, index) => wideColumns[index % 5] as (typeof wideColumns)[0]);

const wide: Shape = {
  columns: {
    id: 'text',
    ...Object.fromEntries(wideKinds.map(([type], index) => [`c${index}`, type])),
    revision: 'integer',
  },
  key: ['id'],
  values: (key, revision) => [`W${key}`, ...wideKinds.map(([, value], salt) => value(key, salt)), revision],
};

const quoted: Shape = {
  columns: {
    shop: 'text',
    number: 'integer',
    buyer: 'text',
    address: 'text',
    note: 'text',
    total: 'numeric',
  },
  key: ['shop', 'number'],
  values: (key, revision) => [
    `shop-${key % 40}`,
    Math.floor(key / 40),
    `${pick(lastNames, key, 1)}, ${pick(firstNames, key, 2)}`,
    `${scramble(key, 3) % 200} High Street\n${pick(cities, key, 4)}`,
    `Asked for "${pick(regions, key, 5)}", call ${revision}`,
    amount(scramble(key, 6)),
  ],
};

export const shapes = { customer, stamped, narrow, wide, quoted } as const;
