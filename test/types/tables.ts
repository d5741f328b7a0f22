import {
  defineTable,
  type InputOf,
  type KeyOf,
  type KyselyViews,
  type RowOf,
  type Table,
  type TableDefinition,
  type ViewsOf,
} from '@red/core';
import type { Kysely } from 'kysely';
import { z } from 'zod';
import type { Same } from './same.js';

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

const id = { id: 'text' } as const;
// @ts-expect-error A setting of a column.
defineTable({ name: 'x', key: ['id'], columns: { id: { type: 'text', sensitve: true } } });
// @ts-expect-error A setting of the table.
defineTable({ name: 'x', key: ['id'], columns: id, rowBy: ['id'] });
// @ts-expect-error A column in rowsBy.
defineTable({ name: 'x', key: ['id'], columns: id, rowsBy: ['id', 'regon'] });
// @ts-expect-error A path in rowsBy that starts at no reference.
defineTable({ name: 'x', key: ['id'], columns: id, rowsBy: ['id.region'] });
defineTable({
  name: 'x',
  key: ['id'],
  columns: id,
  // @ts-expect-error A setting of a computed column.
  computed: { a: { type: 'text', sql: '1', persnal: true } },
});
// @ts-expect-error A setting of a domain.
defineTable({ name: 'x', key: ['id'], columns: id, domains: { a: { colums: { id: true } } } });
// @ts-expect-error A column of a domain.
defineTable({ name: 'x', key: ['id'], columns: id, domains: { a: { columns: { di: true } } } });
// @ts-expect-error A column of a reference.
defineTable({ name: 'x', key: ['id'], columns: id, references: { r: { table: 'y', columns: ['di'] } } });

// Names that are known only at run time still compile.
defineTable({ name: 'x', key: ['id'], columns: id, rowsBy: ['id'] as string[] });
defineTable({} as TableDefinition) satisfies Table;

export const staff = defineTable({
  name: 'staff',
  key: ['id'],
  columns: {
    id: 'text',
    status: { type: 'text', required: true, check: z.enum(['active', 'left']) },
    grade: { type: 'text', required: true, sensitive: true, check: z.enum(['A', 'B']) },
    level: { type: 'integer', check: z.literal([1, 2]) },
    salary: { type: 'numeric', required: true, sensitive: true, exposeAs: 'pay' },
    hired: { type: 'date', required: true },
    note: { type: 'text', hidden: true, check: z.coerce.string() },
    office: { type: 'text', required: true, references: 'office' },
    desk: { type: 'integer', required: true },
  },
  references: { seat: { table: 'seat', columns: ['desk'] } },
  computed: { yearly: { type: 'numeric', sql: 'salary * 12' } },
  rowsBy: ['status', 'office.region', 'seat.floor'],
});

true satisfies Same<RowOf<typeof staff>['status'], 'active' | 'left'>;
true satisfies Same<RowOf<typeof staff>['level'], 1 | 2 | null>;
true satisfies Same<RowOf<typeof staff>['note'], string | null>;
true satisfies Same<InputOf<typeof staff>['status'], 'active' | 'left'>;
true satisfies Same<InputOf<typeof staff>['hired'], string | Date>;

type Views = ViewsOf<typeof staff | typeof order>;
interface Shared {
  bsk: string;
  bdomain: string;
  id: string;
  status: 'active' | 'left';
  level: 1 | 2 | null;
  hired: Date;
  yearly: string | null;
}
type Flat<T> = { [Name in keyof T]: T[Name] };
true satisfies Same<
  Views['psb.staff'],
  Flat<Shared & { grade: 'A' | 'B'; pay: string; office: string; desk: number }>
>;
true satisfies Same<
  Views['psv.staff'],
  Flat<Shared & { grade: string | null; pay: string | null; office: string | null; desk: number | null }>
>;
true satisfies Same<Views['psv.order_ta']['bdate_to'], Date>;
true satisfies Same<Views['psb.order_dr']['closed_run'], number | null>;
true satisfies Same<ViewsOf<typeof order, 'shop'>['shop_psb.order'], Views['psb.order']>;
true satisfies Same<Views['psv.staff_dim']['is_current'], boolean>;
true satisfies Same<Views['psv.staff_dim']['pay'], string | null>;

const flag = defineTable({
  name: 'flag',
  key: ['id'],
  columns: { id: 'text', is_current: 'integer', is_current_: 'text' },
});
const flagDim = defineTable({ name: 'flag_dim', key: ['id'], columns: { id: 'text' } });
true satisfies Same<
  Pick<ViewsOf<typeof flag>['psb.flag_dim'], 'is_current' | 'is_current_' | 'is_current__'>,
  { is_current: boolean; is_current_: string | null; is_current__: number | null }
>;
true satisfies Same<keyof ViewsOf<typeof flag | typeof flagDim>['psb.flag_dim'], 'bsk' | 'bdomain' | 'id'>;

declare const kysely: Kysely<KyselyViews<typeof staff | typeof order>>;
const found = await kysely
  .selectFrom('psv.staff as s')
  .select(['s.id', 'pay'])
  .where('status', '=', 'left')
  .execute();
true satisfies Same<typeof found, { id: string; pay: string | null }[]>;
// @ts-expect-error A hidden column is in no view.
kysely.selectFrom('psb.staff').select('note');
// @ts-expect-error Only the _ta and _dr views have business time.
kysely.selectFrom('psb.staff').select('bdate_from');
// @ts-expect-error History is written only through RED.
kysely.updateTable('psb.staff').set({ id: 'S1' });

const columns = { id: 'text', units: { type: 'integer', required: true }, note: 'text' } as const;
defineTable({
  name: 'x',
  key: ['id'],
  columns,
  checks: {
    some: { rule: ({ units, note }) => units > 0 || note !== null, onFail: 'warn' },
    one_note: { unique: ['note'] },
    stock: { sum: 'units', min: 0 },
    gone: false,
  },
});
// @ts-expect-error A check must name a column.
defineTable({ name: 'x', key: ['id'], columns, checks: { one: { unique: 'other' } } });
// @ts-expect-error A rule gets the table's row, in which the note can be NULL.
defineTable({ name: 'x', key: ['id'], columns, checks: { one: { rule: ({ note }) => note.length > 0 } } });
