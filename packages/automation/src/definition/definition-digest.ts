import { createHash } from 'node:crypto';
import { compareText } from '@red/core/internal';
import type { Mart, MartSchemas } from '@red/security-views';
import { calendarOf, type Warehouse } from './warehouse.js';

export function martSql({ sql }: Mart, schemas: MartSchemas): string {
  return typeof sql === 'string' ? sql : sql(schemas);
}

/** A digest that ignores the order of properties. A `check` is code, so only its presence counts. */
export function digestOf(settings: unknown): string {
  const text = JSON.stringify(settings, (key, value) => {
    if (key === 'check' && typeof value?.safeParse === 'function') return true;
    if (key === '~turnedOff') return undefined;
    if (typeof value === 'bigint') return String(value);
    const isRecord = typeof value === 'object' && value !== null && !Array.isArray(value);
    return isRecord ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => compareText(a, b))) : value;
  });
  return createHash('sha256').update(text).digest('hex').slice(0, 32);
}

/** Identifies a definition by all that `apply` stores. Paths and the jobs' code may differ between machines. */
export function definitionDigest(warehouse: Warehouse): string {
  const { root: _root, calendar: _calendar, marts, jobs, ...stored } = warehouse;
  return digestOf({
    ...stored,
    marts: marts.map((mart) => ({ ...mart, sql: martSql(mart, { psb: 'psb', apb: 'apb' }) })),
    jobs: jobs.map(({ name, kind, schedule }) => [name, kind, schedule]),
    timeZone: calendarOf(warehouse).timeZone,
  });
}
