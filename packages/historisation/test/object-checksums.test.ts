import { defineTable, inMemory } from '@red/core';
import { getRun } from '@red/registry';
import { expect, test } from 'vitest';
import { historise } from '../src/index.js';

class LocalDate extends Date {
  override toISOString() {
    return '2026-03-01T01:00:00.000+01:00';
  }
}

const item = defineTable({
  name: 'item',
  key: ['id'],
  columns: { id: 'integer', value: 'text', other: { type: 'text', optional: true } },
});
const texts = [
  '',
  'plain',
  'a"b',
  'a\\b',
  '\t\x1e\x1f\x7f',
  'Göran 東京',
  '😀',
  '\ud800',
  'x'.repeat(65),
  `${'é'.repeat(2000)}"`,
];
const times = [0, -1, 1.7e12 + 50, -6e13, 8.64e15, -8.64e15, Number.NaN];
const others = [
  null,
  undefined,
  true,
  -0,
  1e21,
  0.1,
  Number.NaN,
  -(2n ** 70n),
  { b: [1], a: 'é' },
  new LocalDate(),
];
const values = [...texts, ...others, ...times.map((time) => new Date(time))];

/** With the id, this many characters fill a batch. */
const filling = 512 * 1024 - 3;

const deliveries = {
  'no objects': [],
  'every kind of value': values.map((value, id) => ({ id, value })),
  'missing, reordered and inherited properties': [
    {},
    { value: 'a', id: 1 },
    { id: 2, other: 'b', value: 'c' },
    Object.assign(Object.create({ value: 'd' }), { other: 'e', id: 3 }),
    { id: 4 },
  ],
  'a last record that fills its batch': [{ id: 1, value: 'é'.repeat(filling) }],
  'a last record that nearly does': [{ id: 1, value: 'é'.repeat(filling - 1) }],
};

const storedByVersion1 = {
  'no objects': 'e7526f9a4360fd59',
  'every kind of value': '7536b85dcf4321d8',
  'missing, reordered and inherited properties': '9ebf7f640d858dc1',
  'a last record that fills its batch': '86f1b627941841fb',
  'a last record that nearly does': '4bf915d1edd8b388',
};

test.each(Object.keys(deliveries))(
  'a delivery of %s has the checksum that version 1 stored',
  async (name) => {
    const db = inMemory();
    const run = await historise(db, item, deliveries[name], { force: true });
    expect((await getRun(db, run.id)).checksum.slice(0, 16)).toBe(storedByVersion1[name]);
  },
);
