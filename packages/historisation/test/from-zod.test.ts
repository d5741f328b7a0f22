import { columnsOf, defineTable, inMemory } from '@red/core';
import { historise, read, rejects } from '@red/historisation';
import { expect, test } from 'vitest';
import { z } from 'zod';

const columnOf = (field, settings) => columnsOf(z.object({ field }), { field: settings }).field;

test.each([
  [
    'text',
    [z.string(), z.email(), z.enum(['a']), z.literal('a'), z.literal('a').or(z.email()), z.string().brand()],
  ],
  ['integer', [z.int(), z.number().int().min(0), z.literal([1, 2]), z.enum({ a: 1 })]],
  ['double', [z.number(), z.literal([1, 0.5]), z.coerce.number()]],
  ['bigint', [z.bigint(), z.int64()]],
  ['boolean', [z.boolean().default(false)]],
  ['date', [z.iso.date().optional()]],
  ['timestamp', [z.iso.datetime(), z.date().nullable()]],
  ['uuid', [z.uuid()]],
  ['json', [z.object({}), z.array(z.int()), z.record(z.string(), z.int()), z.unknown(), z.json()]],
])('these fields give a column of %s', (type, fields) => {
  expect(fields.map((field) => columnOf(field).type)).toEqual(fields.map(() => type));
});

test('a field says whether its column may be missing or NULL', () => {
  const flags = (...given) =>
    ['required', 'optional', 'nullable'].filter((flag) => columnOf(...given)[flag]).join();
  const text = z.string();
  expect(
    [
      text,
      text.optional(),
      text.nullable(),
      text.nullish(),
      text.optional().default(''),
      text.or(z.null()),
    ].map((field) => flags(field)),
  ).toEqual(['required', 'optional', 'nullable', 'optional,nullable', 'required', 'nullable']);
  expect(flags(text, { retired: true })).toBe('');
});

test('a field that asks no more than its type gives no check, which would slow loads', () => {
  const plain = [z.string(), z.int(), z.boolean().optional(), z.date(), z.iso.datetime({ precision: 0 })];
  expect(plain.filter((field) => columnOf(field).check)).toEqual([]);
});

test('a load checks each value against its field, whatever form the column gives it', async () => {
  const schema = z.object({
    id: z.int(),
    state: z.enum(['open', 'paid']),
    amount: z.number().positive(),
    serial: z.bigint().min(5n),
    filed: z.date().min(new Date('2026-01-01')),
    code: z
      .string()
      .nullable()
      .refine((code) => code !== 'none'),
  });
  const claim = defineTable({
    name: 'claim',
    key: ['id'],
    columns: columnsOf(schema, { amount: { type: 'numeric' } }),
  });
  const good = {
    state: 'open',
    amount: '1.10',
    serial: '9007199254740993',
    filed: '2026-03-01T00:00:00.000Z',
    code: null,
  };
  const faults = [
    { state: 'lost' },
    { amount: '-1' },
    { serial: 4 },
    { filed: '2025-03-01' },
    { code: 'none' },
    { state: null },
  ];
  const db = inMemory();
  await historise(
    db,
    claim,
    [{}, ...faults].map((fault, id) => ({ id, ...good, ...fault })),
    { force: true },
  );
  expect(await read(db, claim)).toEqual([{ id: 0, ...good }]);
  expect((await rejects(db, claim)).map(({ column }) => column)).toEqual(faults.flatMap(Object.keys));
});

test.each([
  ['transforms its values', () => columnOf(z.string().transform(Number))],
  ['has no column type', () => columnOf(z.string().or(z.int()))],
  ['has no column type', () => columnOf(z.map(z.string(), z.int()))],
  ['refined as a whole', () => columnsOf(z.object({}).refine(() => true))],
  ['not an object', () => columnsOf(z.string())],
  ['"other", which is not a field', () => columnsOf(z.object({}), { other: {} })],
])('a schema is refused: %s', (problem, call) => {
  expect(call).toThrow(
    expect.objectContaining({ code: 'INVALID_DEFINITION', message: expect.stringContaining(problem) }),
  );
});
