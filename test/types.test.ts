import { join } from 'node:path';
import { defineTable } from '@red/core';
import { drizzleViews } from '@red/core/drizzle';
import { historise } from '@red/historisation';
import { grant } from '@red/security-views';
import { eq, getViewSelectedFields } from 'drizzle-orm';
import { drizzle as onNodePostgres } from 'drizzle-orm/node-postgres';
import { drizzle as onPostgresJs } from 'drizzle-orm/postgres-js';
import { Kysely, PostgresDialect } from 'kysely';
import postgres from 'postgres';
import ts from 'typescript';
import { expect, onTestFinished, test } from 'vitest';
import { asSuperuser, nodePostgresPool } from './support/adapters.js';
import { root } from './support/child-process.js';
import { createRole, urlOf } from './support/roles.js';
import { fromDrivers, fromDrizzle, sample, sampleRow } from './types/sample.js';

// Only these programs are checked. `tsc` would check all the source that they import too, and take three times as long.
test('the programs in test/types compile, except where they expect an error', () => {
  const folder = join(root, 'test/types');
  const { config } = ts.readConfigFile(join(folder, 'tsconfig.json'), ts.sys.readFile);
  const { fileNames, options } = ts.parseJsonConfigFileContent(config, ts.sys, folder);
  const program = ts.createProgram(fileNames, options);
  const problems = fileNames.flatMap((name) => {
    const file = program.getSourceFile(name);
    return [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)];
  });
  expect(fileNames.length).toBeGreaterThan(2);
  expect(ts.formatDiagnostics(problems, ts.createCompilerHost(options))).toBe('');
});

const kindOf = (value) => (value === null ? 'null' : value instanceof Date ? 'Date' : typeof value);
const kindsIn = (row) =>
  Object.fromEntries(Object.entries(row).map(([name, value]) => [name, kindOf(value)]));

asSuperuser.onServer('the types of the views', (open) => {
  test('are those of the values that each client returns', async () => {
    const db = await open();
    const role = await createRole(db);
    await historise(db, sample, [sampleRow]);
    await grant(db, { role, table: sample });
    const prefix = db.schema('psv').replace('_psv', '');
    const pool = nodePostgresPool(urlOf(role));
    const [plain, forDrizzle] = [postgres(urlOf(role)), postgres(urlOf(role))];
    onTestFinished(() => Promise.all([plain.end(), forDrizzle.end()]));

    // The compiler holds `fromDrivers` and `fromDrizzle` to the types.
    const view = `${prefix}_psv.sample_dr`;
    const kysely = new Kysely({ dialect: new PostgresDialect({ pool }) });
    const returned = [
      (await kysely.selectFrom(view).selectAll().execute())[0],
      (await plain.unsafe(`table ${view}`))[0],
    ];
    for (const row of returned) expect(kindsIn(row)).toEqual(kindsIn(fromDrivers));

    const { psv } = drizzleViews([sample], { prefix });
    const { id, day, at, extra, label } = psv.sample_dr;
    for (const drizzle of [onNodePostgres(pool), onPostgresJs(forDrizzle)]) {
      const [row] = await drizzle.select().from(psv.sample_dr);
      expect(kindsIn(row)).toEqual(kindsIn(fromDrizzle));
      expect(row).toMatchObject({ id: sampleRow.id, day: sampleRow.day, at: sampleRow.at, extra: '12' });
      for (const [name, column] of Object.entries({ id, day, at, extra, label }))
        expect(await drizzle.select({ id }).from(psv.sample_dr).where(eq(column, row[name]))).toHaveLength(1);
    }

    for (const [name, each] of Object.entries(psv)) {
      const [row] = await plain.unsafe(`table ${prefix}_psv.${name}`);
      expect(Object.keys(getViewSelectedFields(each))).toEqual(Object.keys(row));
    }
  });
});

test("drizzleViews names a dimension's columns as the view does, and leaves its name to a table", () => {
  const columns = { id: 'text', is_current: 'integer' };
  const [flag, flagDim] = ['flag', 'flag_dim'].map((name) => defineTable({ name, key: ['id'], columns }));
  const columnsOf = (tables) =>
    Object.keys(getViewSelectedFields(drizzleViews(tables).psb.flag_dim)).join(' ');
  expect(columnsOf([flag])).toBe('version_key is_current bsk bdomain bdate_from bdate_to id is_current_');
  expect(columnsOf([flagDim, flag])).toBe('bsk bdomain id is_current');
});

test('drizzleViews refuses what is no table, and a bad prefix', () => {
  const table = defineTable({ name: 't', key: ['id'], columns: { id: 'text' } });
  for (const call of [() => drizzleViews(table), () => drizzleViews([table], { prefix: 'a"b' })])
    expect(call).toThrow(expect.objectContaining({ code: 'INVALID_OPTIONS' }));
});
