import { defineTable, type InputOf, type ViewsOf } from '@red/core';
import type { DrizzleViews } from '@red/core/drizzle';

export const sample = defineTable({
  name: 'sample',
  key: ['id'],
  columns: {
    id: 'bigint',
    name: { type: 'text', exposeAs: 'label' },
    units: 'integer',
    price: 'numeric',
    weight: 'double',
    paid: 'boolean',
    day: 'date',
    at: 'timestamp',
    token: 'uuid',
    extra: 'json',
    salary: { type: 'integer', required: true, sensitive: true },
    note: { type: 'text', hidden: true },
  },
  computed: { twice: { type: 'numeric', sql: 'price * 2', sensitive: false } },
});

const token = '00000000-0000-4000-8000-000000000000';
const shared = {
  id: '9007199254740993',
  units: 1,
  price: '1.10',
  weight: 0.5,
  paid: true,
  token,
  at: new Date(0),
};

export const sampleRow: InputOf<typeof sample> = {
  ...shared,
  name: 'a',
  day: '2026-03-01',
  extra: '"12"',
  salary: 1,
  note: 'x',
};

/** A row of `psv.sample_dr` for a reader who may not see the salary, without its dates. */
const seen = {
  ...shared,
  ...{ bsk: '1', bdomain: 'default', tdate_from: new Date(), tdate_to: new Date() },
  ...{ opened_run: 1, closed_run: null, stated_run: 1 },
  ...{ label: 'a', extra: '12', salary: null, twice: '2.20' },
};

export const fromDrivers: ViewsOf<typeof sample>['psv.sample_dr'] = {
  ...seen,
  day: new Date(),
  bdate_from: new Date(),
  bdate_to: new Date(),
};

export const fromDrizzle: DrizzleViews<typeof sample>['psv']['sample_dr']['$inferSelect'] = {
  ...seen,
  day: '',
  bdate_from: '',
  bdate_to: '',
};
