import { raw } from '@red/core/internal';
import { expect, onTestFinished, test } from 'vitest';
import { openSharedEmbedded } from '../../../test/support/adapters.js';
import { shell } from './shell.js';

// A shared server's other transactions would hold up a rewrite of its catalog.
test('red erase --rewrite rewrites the tables of an erasure that ran earlier without it', async () => {
  const database = await openSharedEmbedded();
  onTestFinished(() => database.close());
  const { done } = shell({ 'a.csv': 'id,name\n1,Ann\n2,Bob\n' }, { database });
  await done('load a.csv --table t --key id --personal name');
  const first = await done('erase t 1 --yes --format json');
  expect(first.stderr).toContain('Repeat this with --rewrite');
  expect(first.stderr).not.toContain('rewriteTables');
  const { relations, remedies } = JSON.parse(first.stdout);
  expect(remedies).toEqual([{ kind: 'rewriteFiles' }]);
  const names = relations
    .filter(({ schema }) => schema !== 'pg_catalog')
    .map(({ schema, name }) => `${schema}.${name}`);
  const files = () =>
    Promise.all(
      names.map(
        async (name) => (await database.query(raw(`select pg_relation_filenode('${name}') as file`)))[0].file,
      ),
    );
  const before = await files();
  expect((await done('erase t 1 --yes --rewrite')).stderr).not.toContain('dead tuples');
  expect(names).toContain(`${database.schema('psa')}.t`);
  expect((await files()).filter((file) => before.includes(file))).toEqual([]);
});
