import { defineWarehouse, type WarehouseDefinition } from '@red/automation';
import {
  columnsOf,
  type Database,
  defineTable,
  type InputOf,
  type RowOf,
  type Table,
  type ViewsOf,
} from '@red/core';
import { drizzleViews } from '@red/core/drizzle';
import {
  historise,
  type Page,
  put,
  type ReadOptions,
  read,
  readJoined,
  readStream,
} from '@red/historisation';
import { type GrantRequest, grant, type Mart, readAs } from '@red/security-views';
import { eq } from 'drizzle-orm';
import type { NodePgDatabase } from 'drizzle-orm/node-postgres';
import { z } from 'zod';
import type { Same } from './same.js';
import { staff } from './tables.js';

declare const db: Database;
declare const mart: Mart;
declare const anyTable: Table;
declare const text: string;

// Lists

const chosen = await read(db, staff, {
  columns: ['id', 'status'],
  where: { or: [{ status: 'left' }, { level: null }] },
});
true satisfies Same<typeof chosen, { id: string; status: 'active' | 'left' }[]>;
const whole = await read(db, staff);
true satisfies Same<typeof whole, RowOf<typeof staff>[]>;
const page = await read(db, staff, { columns: ['id'], page: { size: 1, after: null } });
true satisfies Same<typeof page, Page<{ id: string }, false>>;
const counted = await read(db, staff, { count: true, limit: 0, withDomain: true });
counted.count satisfies number;
counted.rows[0]?.bdomain satisfies string | undefined;
const seen = await readAs(db, 'clerk', staff, {
  columns: ['id', 'grade'],
  where: { grade: '****' },
  page: { size: 1 },
  count: true,
});
true satisfies Same<typeof seen, Page<{ id: string; grade: string | null }, true>>;
(await readAs(db, 'clerk', mart, { page: { size: 1 } })).next satisfies string | undefined;
const joined = await readJoined(db, staff, { boss: { table: staff } }, { columns: ['id'] });
true satisfies Same<keyof (typeof joined)[number], 'id' | 'boss'>;
for await (const row of readStream(db, staff, { columns: ['hired'] }))
  true satisfies Same<typeof row, { hired: string }>;

// @ts-expect-error A column in `columns`.
read(db, staff, { columns: ['salry'] });
// @ts-expect-error A column in `where`.
read(db, staff, { where: { id: 'S1', salry: 1 } });
// @ts-expect-error A column in `or`.
readAs(db, 'clerk', staff, { where: { or: [{ id: 'S1', salry: 1 }] } });
// @ts-expect-error An operator.
read(db, staff, { where: { id: { contians: 'a' } } });
// @ts-expect-error A value of an enum.
read(db, staff, { where: { status: { in: ['actve'] } } });
// @ts-expect-error A column in `orderBy`.
readAs(db, 'clerk', staff, { orderBy: [{ column: 'salry' }], page: { size: 1 } });
// @ts-expect-error A column in `search`.
read(db, staff, { search: { text, columns: ['nte'] } });
// @ts-expect-error An option.
read(db, staff, { page: { size: 1 }, ordrBy: 'id' });
// @ts-expect-error A page has a size in place of a limit.
read(db, staff, { page: { size: 1 }, limit: 1 });
// @ts-expect-error A column in an index.
defineTable({ name: 'x', key: ['id'], columns: { id: 'text' }, indexes: [{ orderBy: 'di' }] });

// Loads

const fed = defineTable({ name: 'fed', key: ['id'], columns: { id: 'text' }, domains: { crm: {} } });
historise(db, fed, [], { domain: 'crm' });
historise(db, fed, [], { domain: text, dryRun: true });
// @ts-expect-error A domain.
historise(db, fed, [], { domain: 'crn' });
// @ts-expect-error An option.
historise(db, fed, [], { domain: 'crm', buisnessDate: '2026-01-01' });

// Grants

const role = 'clerk';
grant(db, { role, table: staff, rows: { status: ['left'], 'office.region': { attribute: 'region' } } });
grant(db, { role, table: staff, reveal: ['salary', 'pay', 'yearly'], mask: { grade: 'hash' } });
// @ts-expect-error A column in `reveal`.
grant(db, { role, table: staff, reveal: ['salry'] });
// @ts-expect-error A hidden column.
grant(db, { role, table: staff, reveal: ['note'] });
// @ts-expect-error A column in `mask`.
grant(db, { role, table: staff, mask: { grade: 'hash', grde: 'hash' } });
// @ts-expect-error A column that is not in `rowsBy`.
grant(db, { role, table: staff, rows: { level: [1] } });
// @ts-expect-error A setting. Without its filter, the grant would show all rows.
grant(db, { role, table: staff, row: { status: ['left'] } });

defineWarehouse({
  tables: [staff, fed],
  sources: { crm: { table: fed, source: ({ businessDate }) => [{ id: businessDate }] } },
  grants: [
    { role, table: staff, reveal: ['salary'] },
    { role, table: fed },
    { role, mart, reveal: ['any'] },
  ],
  erasure: [{ table: staff, replace: { note: '' } }],
});
// @ts-expect-error A column of another table.
defineWarehouse({ tables: [], grants: [{ role, table: fed, reveal: ['salary'] }] });
// @ts-expect-error A setting of a grant.
defineWarehouse({ tables: [], grants: [{ role, table: fed, revel: [] }] });
// @ts-expect-error A column in an erasure rule.
defineWarehouse({ tables: [], erasure: [{ table: staff, replace: { nte: '' } }] });
// @ts-expect-error A setting of a source.
defineWarehouse({ tables: [], sources: { a: { table: fed, file: 'a', mod: 'delta' } } });
// @ts-expect-error A setting.
defineWarehouse({ tables: [], grant: [] });

// Names that are known only at run time still compile, and so do functions that take any table.

grant(db, { role, table: staff, reveal: [text], rows: { [text]: [] } });
grant(db, { role, table: 'staff', reveal: ['any'] });
grant(db, { role, table: anyTable, reveal: ['any'], rows: { any: [] } });
grant(db, {} as GrantRequest);
defineWarehouse({} as WarehouseDefinition);
defineWarehouse({ tables: [], grants: [staff, fed].map((table) => ({ role, table, reveal: ['id'] })) });
export async function forAnyTable<T extends Table>(
  table: T,
  options: ReadOptions<T, false>,
): Promise<RowOf<T>[]> {
  await grant(db, { role, table });
  await historise(db, table, [], { domain: text });
  await read(db, table, options);
  return read(db, table);
}
export const withOptions = <T extends Table>(table: T, options: ReadOptions<T, false>): Promise<RowOf<T>[]> =>
  read(db, table, options);

// From zod

const Claim = z.object({
  id: z.uuid(),
  state: z.enum(['open', 'paid']).default('open'),
  amount: z.number(),
  days: z.int().nullable(),
  filed: z.date(),
  due: z.iso.date().optional(),
  tags: z.array(z.string()),
  serial: z.bigint(),
});
const claim = defineTable({
  name: 'claim',
  key: ['id'],
  columns: { ...columnsOf(Claim, { amount: { type: 'numeric', sensitive: true } }), extra: 'text' },
  rowsBy: ['state'],
});
interface ClaimRow {
  id: string;
  state: 'open' | 'paid';
  amount: string;
  days: number | null;
  filed: string;
  due: string | null;
  tags: string[];
  serial: string;
  extra: string | null;
}
true satisfies Same<RowOf<typeof claim>, ClaimRow>;
({ ...Claim.parse({}), extra: null }) satisfies InputOf<typeof claim>;
true satisfies Same<ViewsOf<typeof claim>['psv.claim']['amount'], string | null>;
true satisfies Same<ViewsOf<typeof claim>['psv.claim']['due'], Date | null>;
// @ts-expect-error A value of an enum.
put(db, claim, { ...Claim.parse({}), extra: null, state: 'opn' });
// @ts-expect-error A field.
columnsOf(Claim, { amount: {}, amont: { sensitive: true } });
// @ts-expect-error A setting.
columnsOf(Claim, { amount: { type: 'numeric', sensitve: true } });

// Drizzle

declare const drizzle: NodePgDatabase;
const { psb, psv } = drizzleViews([staff, claim]);
const { pay, hired, bdate_to, status } = psv.staff_ta;
const selected = await drizzle.select({ pay, hired, bdate_to }).from(psv.staff_ta).where(eq(status, 'left'));
true satisfies Same<typeof selected, { pay: string | null; hired: string; bdate_to: string }[]>;
const [all] = await drizzle.select().from(psb.claim_dr);
true satisfies Same<
  Pick<NonNullable<typeof all>, 'amount' | 'filed' | 'closed_run'>,
  { amount: string; filed: Date; closed_run: number | null }
>;
// @ts-expect-error A hidden column is in no view.
psb.staff.note;
// @ts-expect-error A value of an enum.
eq(status, 'lft');
