import { expect, test } from 'vitest';
import { shell } from './shell.js';

test('an erasure names the personal columns that no reference leads to, and red load declares one', async () => {
  const { red, done, json } = shell({
    'customers.csv': 'id\nC1\nC2\n',
    'sales.csv': 'id,buyer,address\nS1,C1,Elm\nS2,C2,Oak\n',
    'parcels.csv': 'id,sale,phone\nP1,S1,555\n',
  });
  await done('load customers.csv --table customer --key id');
  await done('load sales.csv --table sale --key id --personal address --date 2026-03-01');
  await done(
    'load parcels.csv --table parcel --key id --personal phone --references sale=sale --domain post',
  );

  expect((await red('erase customer C1 --yes')).stderr).toMatch(
    /Table "sale" has personal columns \(address\).*--references COLUMN=customer/,
  );
  await done('load sales.csv --table sale --references buyer=customer --date 2026-03-02');
  await done('load sales.csv --table sale --references buyer=customer --date 2026-03-03');
  expect((await json('show sale')).map(({ address }) => address)).toEqual([null, 'Oak']);
  expect(await json('show parcel')).toMatchObject([{ phone: null }]);
  expect((await red('load sales.csv --table sale --references buyer=parcel')).stderr).toContain(
    'refers to "customer" already',
  );

  await done('load sales.csv --table sale --domain web --add-domain');
  const preview = await red('erase customer C2 --dry-run');
  expect(preview.stdout).toMatch(/sale, domain default +1 anonymised\nsale, domain web +1 anonymised/);
  expect(preview.stderr).not.toContain('not searched');
});
