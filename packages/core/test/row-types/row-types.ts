import { defineTable, type KeyOf, type RowOf } from '@red/core';

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;

const order = defineTable({
  name: 'order',
  key: ['id', 'part'],
  columns: {
    id: 'bigint',
    part: { type: 'integer', nullable: true },
    note: 'text',
    price: { type: 'numeric', required: true },
    weight: 'double',
    paid: 'boolean',
    due: 'date',
    seen: { type: 'timestamp', tracked: false },
    token: 'uuid',
    extra: 'json',
  },
});

interface Row {
  id: string;
  part: number | null;
  note: string | null;
  price: string;
  weight: number | null;
  paid: boolean | null;
  due: string | null;
  seen: string | null;
  token: string | null;
  extra: unknown;
}

true satisfies Same<RowOf<typeof order>, Row>;
true satisfies Same<KeyOf<typeof order>, { id: string; part: number | null }>;

// @ts-expect-error The key must name a column.
defineTable({ name: 'x', key: ['other'], columns: { id: 'text' } });
// @ts-expect-error The type must exist.
defineTable({ name: 'x', key: ['id'], columns: { id: 'varchar' } });
