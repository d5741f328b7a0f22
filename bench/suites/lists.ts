import { deepStrictEqual } from 'node:assert';
import { csv } from '@red/connectors';
import { connect, defineTable } from '@red/core';
import { historise, type Page, read } from '@red/historisation';
import { grant, readAs } from '@red/security-views';
import postgres from 'postgres';
import { dayOf, inTurns } from '../small/in-turns.js';
import { type BenchContext, type Comparison, seconds } from '../suite.js';

const size = 50;
const columns = { id: 'integer', tenant: 'text', name: 'text', grade: 'integer' } as const;
const byGrade = [{ column: 'grade', descending: true }, 'name'] as const;
const definition = { key: ['id'], columns, rowsBy: ['tenant'] } as const;
const sorted = [{ orderBy: 'name' }, { orderBy: byGrade }, { where: ['tenant'], orderBy: 'name' }] as const;
const staff = defineTable({ ...definition, name: 'staff', indexes: [...sorted, { search: ['name'] }] });

const syllables = 'ka lo mi ne su ta vo re di pu ha be co fa gu ji'.split(' ');
const wordOf = (number: number, length: number): string =>
  Array.from({ length }, (_, at) => syllables[(number >>> (4 * at)) & 15]).join('');

/** Names have one of 256 first words, and a rare second one. On day 1, a tenth of the grades differ. */
function extract(rows: number, day: number): ReturnType<typeof csv> {
  const lines = Array.from({ length: rows }, (_, id) => {
    const hash = Math.imul(id, 0x9e3779b1) >>> 0;
    return `${id},T${id % 10},${wordOf(hash >>> 24, 2)} ${wordOf(hash >>> 6, 4)},${(hash + (id % 100 < 10 ? day : 0)) % 7}`;
  });
  return csv(Buffer.from(`id,tenant,name,grade\n${lines.join('\n')}\n`));
}

type Row = Readonly<Record<string, unknown>>;
type ReadPage = (page: { size: number; after?: string | undefined }) => Promise<Page<Row>>;

/** Pages and searches of a table with history, beside prepared statements on a plain table that has only today's rows. */
export default async function* lists({ url, rows }: BenchContext): AsyncGenerator<Comparison> {
  const db = await connect(url);
  const sql = postgres(url, { max: 1, onnotice: () => {} });
  const query = (text: string, values: unknown[] = []): Promise<Row[]> =>
    sql.unsafe(text, values as never[], { prepare: true });

  async function compare(
    work: string,
    red: () => Promise<{ rows: Row[] }>,
    alternative: string,
    byHand: () => Promise<Row[]>,
    turns = 200,
  ): Promise<Comparison> {
    deepStrictEqual((await red()).rows, [...(await byHand())]);
    const times = await inTurns(turns, { red, byHand });
    return { work, redSeconds: times.red, alternative, alternativeSeconds: times.byHand };
  }

  /** The token and the last row after nine tenths of a list. */
  async function deepIn(list: ReadPage, length: number): Promise<{ after: string | undefined; last: Row }> {
    const { rows, next } = await list({ size: Math.floor(length * 0.9) });
    return { after: next, last: rows.at(-1) as Row };
  }

  async function besideFirst(work: string, list: ReadPage, after: string | undefined): Promise<Comparison> {
    const times = await inTurns(200, { deep: () => list({ size, after }), first: () => list({ size }) });
    return { work, redSeconds: times.deep, alternative: 'Its first page', alternativeSeconds: times.first };
  }

  try {
    const bare = defineTable({ ...definition, name: 'bare' });
    const [first, second] = [extract(rows, 0), extract(rows, 1)];
    for (const [day, source] of [first, second].entries()) {
      const load = (table: typeof staff | typeof bare) =>
        seconds(() => historise(db, table, source, { businessDate: dayOf(day) }));
      yield {
        work: `${day === 0 ? 'First load' : 'A load with 10% changed'}, with three sorted indexes and one for search`,
        alternativeSeconds: await load(bare),
        redSeconds: await load(staff),
        alternative: 'Without them',
        note: 'One round',
      };
    }
    await grant(db, { role: 'member', table: staff, rows: { tenant: { attribute: 'tenant' } } });
    await sql.unsafe(`
      create table plain as select id, tenant, name collate "C", grade from psb.staff;
      create index on plain (name, id);
      create index on plain (grade desc, name, id);
      create index on plain using gin (to_tsvector('simple', name))`);
    await sql`vacuum analyze`;
    await sql`checkpoint`;

    const byName: ReadPage = (page) => read(db, staff, { orderBy: 'name', page });
    const inOrder = `order by name, id limit ${size}`;
    const { after, last } = await deepIn(byName, rows);
    const deep = () => byName({ size, after });
    yield compare(
      'First page',
      () => byName({ size }),
      'Plain table',
      () => query(`select * from plain ${inOrder}`),
    );
    yield compare('Deep page', deep, 'Plain table, keyset', () =>
      query(`select * from plain where (name, id) > ($1, $2) ${inOrder}`, [last.name, last.id]),
    );
    yield compare(
      'Deep page',
      deep,
      'Plain table, OFFSET',
      () => query(`select * from plain ${inOrder} offset ${Math.floor(rows * 0.9)}`),
      5,
    );
    yield besideFirst('Deep page', byName, after);

    const mixed: ReadPage = (page) => read(db, staff, { orderBy: byGrade, page });
    const inMixed = await deepIn(mixed, rows);
    yield besideFirst('Deep page, mixed directions', mixed, inMixed.after);
    yield compare(
      'Deep page, mixed directions',
      () => mixed({ size, after: inMixed.after }),
      'Plain table, keyset with OR',
      () =>
        query(
          `select * from plain where grade <= $1 and (grade < $1 or (name, id) > ($2, $3)) order by grade desc, name, id limit ${size}`,
          [inMixed.last.grade, inMixed.last.name, inMixed.last.id],
        ),
      20,
    );

    const member = { roles: ['member'], attributes: { tenant: 'T7' } };
    const ofTenant: ReadPage = (page) => readAs(db, member, staff, { orderBy: 'name', page });
    yield besideFirst(
      "A tenant's deep page through readAs",
      ofTenant,
      (await deepIn(ofTenant, rows / 10)).after,
    );

    const search = (text: string) => () =>
      read(db, staff, { search: { text, columns: ['name'] }, orderBy: 'name', page: { size } });
    const fullText = (text: string) => () =>
      query(`select * from plain where to_tsvector('simple', name) @@ to_tsquery('simple', $1) ${inOrder}`, [
        `${text}:*`,
      ]);
    yield compare(
      'Search for a rare word',
      search('mikasuta'),
      'Plain table, full-text index',
      fullText('mikasuta'),
      50,
    );
    yield compare(
      'Search for a rare word',
      search('mikasuta'),
      'Plain table, ILIKE',
      () => query(`select * from plain where name ilike $1 ${inOrder}`, ['%mikasuta%']),
      3,
    );
    yield compare(
      'Search for a common prefix',
      search('mi'),
      'Plain table, full-text index',
      fullText('mi'),
      5,
    );
    const count = async () => ({
      rows: [{ count: (await read(db, staff, { count: true, limit: 0 })).count }],
    });
    yield compare(
      'Count of all rows',
      count,
      'Plain table',
      () => query('select count(*)::integer from plain'),
      5,
    );
  } finally {
    await Promise.all([db.close(), sql.end()]);
  }
}
