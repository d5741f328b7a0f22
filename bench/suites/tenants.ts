import { deepStrictEqual } from 'node:assert';
import { apply, defineWarehouse } from '@red/automation';
import { connect, defineTable, type SqlDatabase, type Table, within } from '@red/core';
import { historise } from '@red/historisation';
import { actAs, grant, readAs } from '@red/security-views';
import pg from 'pg';
import postgres from 'postgres';
import { type BenchContext, type Comparison, median, seconds } from '../suite.js';

// A web application shows one tenant the first page of its list. Each request is for another tenant.

/** At most 1.5 times as long as under the policy. */
const target = 1 / 1.5;
const pageSize = 50;

type Page = (tenant: string) => Promise<readonly { readonly id?: unknown }[]>;

interface Site {
  readonly table: Table;
  readonly tenants: number;
}

/** An application's pool, and a way to run one request's statements in a transaction. */
interface Driver {
  readonly name: string;
  readonly db: SqlDatabase;
  request(enter: (client: Client, run: Run) => Promise<unknown>, query: string): ReturnType<Page>;
  end(): Promise<void>;
}
type Client = Parameters<typeof within>[1];
type Run = (text: string, values?: string[]) => ReturnType<Page>;

async function nodePostgres(url: string): Promise<Driver> {
  const pool = new pg.Pool({ connectionString: url, max: 1 });
  return {
    name: 'node-postgres',
    db: await connect(pool),
    async request(enter, query) {
      const client = await pool.connect();
      const run: Run = async (text, values) => (await client.query(text, values)).rows;
      await run('begin');
      await enter(client, run);
      const rows = await run(query);
      await run('commit');
      client.release();
      return rows;
    },
    end: () => pool.end(),
  };
}

async function postgresJs(url: string): Promise<Driver> {
  const pool = postgres(url, { max: 1 });
  return {
    name: 'postgres.js, prepared',
    db: await connect(pool),
    request: (enter, query) =>
      pool.begin(async (tx) => {
        const run: Run = (text, values = []) => tx.unsafe(text, values, { prepare: true });
        await enter(tx, run);
        return run(query);
      }),
    end: () => pool.end(),
  };
}

/** The tenants' rows lie mixed, as they do when all tenants write at the same time. */
async function fill(db: SqlDatabase, name: string, rows: number, tenants: number): Promise<Site> {
  const table = defineTable({
    name,
    key: ['id'],
    columns: {
      id: 'text',
      tenant: 'text',
      name: 'text',
      title: 'text',
      salary: { type: 'numeric', sensitive: true },
      email: { type: 'text', personal: true },
    },
    rowsBy: ['tenant'],
  });
  function* employees(): Generator<Record<string, unknown>> {
    for (let index = 0; index < rows; index++) {
      yield {
        id: `E${index}`,
        tenant: `T${index % tenants}`,
        name: `Name ${String(Math.imul(index, 2_654_435_761) >>> 0).padStart(10, '0')}`,
        title: `Title ${index % 17}`,
        salary: `${index % 9973}.50`,
        email: `person${index}@example.org`,
      };
    }
  }
  await historise(db, table, employees(), { businessDate: '2026-03-01' });
  await grant(db, { role: 'member', table, rows: { tenant: { attribute: 'tenant' } }, reveal: ['salary'] });
  return { table, tenants };
}

/** The usual alternative: a copy of the history with an index on the tenant, a policy, and PSB's view. It hides no column. */
async function installPolicy(admin: postgres.Sql, role: string, { table: { name } }: Site): Promise<void> {
  const [view] = await admin`select pg_get_viewdef(${`psb.${name}`}::text::regclass) as query`;
  await admin.unsafe(`
    create schema rls;
    create table rls.history as table psa.${name};
    create index on rls.history (tenant);
    alter table rls.history enable row level security;
    create policy by_tenant on rls.history for select using (tenant = current_setting('app.tenant'));
    create view rls.${name} with (security_invoker) as ${view?.query.replace(`psa.${name}`, 'rls.history')}
    grant usage on schema rls to ${role};
    grant select on all tables in schema rls to ${role}`);
}

function pagesOf(
  { db, request }: Driver,
  { table }: Site,
  roles: string[] = ['member'],
): Record<'policy' | 'view' | 'library', Page> {
  const from = (schema: string): string =>
    `select id, name, title, salary from ${schema}.${table.name} order by name limit ${pageSize}`;
  const member = (tenant: string) => ({ roles, attributes: { tenant } });
  return {
    policy: (tenant) =>
      request((_, run) => run(`select set_config('app.tenant', $1, true)`, [tenant]), from('rls')),
    view: (tenant) => request((client) => actAs(within(db, client), member(tenant)), from('psv')),
    library: (tenant) => readAs(db, member(tenant), table, { orderBy: ['name'], limit: pageSize }),
  };
}

/** The median time of a page by each method. The methods take turns, and the first half of the turns only warms them. */
async function medians(methods: readonly (readonly [Page, Site])[], turns: number): Promise<number[]> {
  const times = methods.map((): number[] => []);
  for (let turn = -turns; turn < turns; turn++) {
    for (const [index, [page, { tenants }]] of methods.entries()) {
      const time = await seconds(() => page(`T${((turn + turns) * 7919) % tenants}`));
      if (turn >= 0) times[index]?.push(time);
    }
  }
  return times.map(median);
}

export default async function* tenantsSuite({ url, rows, rounds }: BenchContext): AsyncIterable<Comparison> {
  const role = `red_bench_application_${process.pid}`;
  const admin = postgres(url, { max: 1, onnotice: () => {} });
  await admin.unsafe(`create role ${role} login password 'bench'`);
  const owner = await connect(url);
  try {
    const many = await fill(owner, 'employee', rows, Math.ceil(rows / 100));
    const few = await fill(owner, 'few_tenants', 100 * 100, 100);
    const large = await fill(owner, 'large_tenants', rows, 100);
    await grant(owner, { role: 'auditor', table: many.table, reveal: ['salary'] });
    await grant(owner, {
      role: 'clerk',
      table: many.table,
      rows: { tenant: { attribute: 'tenant' } },
      mask: { email: 'partial' },
    });
    await installPolicy(admin, role, many);
    await apply(owner, defineWarehouse({ tables: [], applications: [role] }));
    await admin`vacuum analyze`;

    for (const open of [nodePostgres, postgresJs]) {
      const driver = await open(Object.assign(new URL(url), { username: role, password: 'bench' }).href);
      try {
        yield* compare(driver, { many, few, large }, rounds);
        if (open === nodePostgres) yield* compareOtherReaders(driver, many, rounds);
      } finally {
        await driver.end();
      }
    }
  } finally {
    await owner.close();
    await admin.unsafe(`drop owned by ${role}; drop role ${role}`);
    await admin.end();
  }
}

async function* compare(
  driver: Driver,
  { many, few, large }: Record<'many' | 'few' | 'large', Site>,
  rounds: number,
): AsyncIterable<Comparison> {
  const { policy } = pagesOf(driver, many);
  const idsOf = async (page: Page): Promise<unknown[]> => (await page('T7')).map(({ id }) => id);
  for (const [way, title] of [
    ['view', 'actAs and SQL'],
    ['library', 'readAs'],
  ] as const) {
    const on = (site: Site): [Page, Site] => [pagesOf(driver, site)[way], site];
    deepStrictEqual(await idsOf(on(many)[0]), await idsOf(policy));
    const [redSeconds = 0, policed = 0, amongFew = 0] = await medians(
      [on(many), [policy, many], on(few)],
      rounds * 500,
    );
    const [amongLarge = 0] = await medians([on(large)], rounds * 10);
    const work = `A page of one of ${many.tenants} tenants: ${title}, ${driver.name}`;
    yield { work, redSeconds, alternative: 'Row-level security', alternativeSeconds: policed, target };
    yield { work, redSeconds, alternative: '100 tenants of the same size', alternativeSeconds: amongFew };
    yield {
      work,
      redSeconds,
      alternative: '100 tenants with as many rows in all',
      alternativeSeconds: amongLarge,
      target: 1,
    };
  }
}

/** The readers who take the slower ways through the same view. */
async function* compareOtherReaders(driver: Driver, site: Site, rounds: number): AsyncIterable<Comparison> {
  const { db, request } = driver;
  const { view } = pagesOf(driver, site, ['member', 'clerk']);
  const [twoGrants = 0, policed = 0] = await medians(
    [
      [view, site],
      [pagesOf(driver, site).policy, site],
    ],
    rounds * 100,
  );
  yield {
    work: 'The same page by SQL, under two grants',
    redSeconds: twoGrants,
    alternative: 'Row-level security',
    alternativeSeconds: policed,
  };

  const total =
    (schema: string): Page =>
    () =>
      request(
        (client) => actAs(within(db, client), 'auditor'),
        `select sum(salary) as id from ${schema}.${site.table.name}`,
      );
  deepStrictEqual(await total('psv')(''), await total('psb')(''));
  const [redSeconds = 0, alternativeSeconds = 0] = await medians(
    [
      [total('psv'), site],
      [total('psb'), site],
    ],
    rounds,
  );
  yield {
    work: 'A sum over all tenants, by a role that sees them all',
    redSeconds,
    alternative: 'The same on PSB',
    alternativeSeconds,
  };
}
