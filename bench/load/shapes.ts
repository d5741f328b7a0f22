import type { Layout, Type } from './layout.js';

export type Value = string | number | boolean | null;

/** A kind of table. Its rows follow from their number, their revision and the day. */
export interface Shape extends Layout {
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
const isoText = (seconds: number): string => new Date(seconds * 1000).toISOString();
const calendar = Array.from({ length: 21_000 }, (_, day) => isoText(day * 86_400).slice(0, 10));
const days = calendar.slice(0, 15_000);
const clock = Array.from({ length: 86_400 }, (_, second) => isoText(second).slice(10, 19));

const pick = <Item>(list: readonly Item[], key: number, salt: number): Item =>
  list[scramble(key, salt) % list.length] as Item;
const customerId = (key: number): string => `C${String(key).padStart(8, '0')}`;
const hex = (bits: number): string => bits.toString(16).padStart(8, '0');

function amount(bits: number): string {
  const cents = (bits % 2_000_000) - 100_000;
  const size = Math.abs(cents);
  return `${cents < 0 ? '-' : ''}${Math.floor(size / 100)}${size % 100 < 10 ? '.0' : '.'}${size % 100}`;
}

function instant(seconds: number): string {
  const since1970 = 1.7e9 + seconds;
  return `${calendar[Math.floor(since1970 / 86_400)]}${clock[since1970 % 86_400]}Z`;
}

/** No two keys have the same, since `scramble` maps no two numbers to the same bits. */
function uuid(key: number): string {
  const digits = [1, 2, 3, 4].map((salt) => hex(scramble(key, salt))).join('');
  return `${digits.slice(0, 8)}-${digits.slice(8, 12)}-4${digits.slice(13, 16)}-a${digits.slice(17, 20)}-${digits.slice(20)}`;
}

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
      customerId(key),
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

const european: Shape = {
  columns: {
    account: 'text',
    holder: 'text',
    city: 'text',
    opened: 'date',
    booked: 'date',
    balance: 'numeric',
    credit: 'numeric',
    bookings: 'integer',
  },
  key: ['account'],
  dialect: 'european',
  values: (key, revision) => [
    `DE${10 + (key % 89)}50010517${String(key).padStart(10, '0')}`,
    `${pick(lastNames, key, 1)}, ${pick(firstNames, key, 2)}`,
    pick(cities, key, 3),
    pick(days, key, 4),
    pick(days, key, 100 + revision),
    amount(scramble(key, 200 + revision)),
    key % 3 === 0 ? null : amount(scramble(key, 5)),
    (scramble(key, 6) % 900) + revision,
  ],
};

/** A customer has about this many orders. */
export const ordersPerCustomer: number = 10;

const orders: Shape = {
  columns: { id: 'integer', buyer: 'text', placed: 'timestamp', status: 'text', total: 'numeric' },
  key: ['id'],
  reference: 'buyer',
  values: (key, revision) => [
    key,
    customerId(scramble(key, 1) % (1 + Math.floor(key / ordersPerCustomer))),
    instant(scramble(key, 2) % 5e7),
    ['open', 'paid', 'shipped', 'returned'][(key + revision) % 4] as string,
    amount(scramble(key, 3)),
  ],
};

const devices: Shape = {
  columns: { id: 'uuid', latitude: 'double', longitude: 'double', seen: 'timestamp', settings: 'json' },
  key: ['id'],
  values: (key, revision) => [
    uuid(key),
    (scramble(key, 100 + revision) / 2 ** 32) * 180 - 90,
    (scramble(key, 5) % 36_000_000) / 1e5,
    instant(scramble(key, 200 + revision) % 5e7),
    JSON.stringify({
      owner: pick(firstNames, key, 6),
      interval: 30 + revision,
      tags: [pick(regions, key, 7)],
    }),
  ],
};

const allQuoted: Shape = { ...customer, dialect: 'every field quoted' };

export const shapes = {
  customer,
  stamped,
  narrow,
  wide,
  quoted,
  european,
  orders,
  devices,
  allQuoted,
} as const;
