import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { shell } from './shell.js';

const runways = `id,length,surface,note
a,9000,grass,12 ft
b,15001,asphalt,7
c,100000,grass,30
d,,grass,
e,NA,asphalt,
f,15000.0,asphalt,
g,-20,grass,
`;

async function loaded(database?, content = runways) {
  const tools = shell({ 'r.csv': content }, database && { database });
  await tools.done('load r.csv --table t --key id');
  const ids = async (flags) => (await tools.json(`show t ${flags}`)).map(({ id }) => id).join('');
  return { ...tools, ids };
}

onEveryAdapter('numbers in a text column', (open) => {
  test('are compared and sorted as numbers', async () => {
    const { ids, done } = await loaded(await open());
    await done('grant reader --table t');
    for (const [flags, expected] of [
      ['--where length>15000', 'bc'],
      ['--where length>15000 --as reader', 'bc'],
      ['--where length>=15000 --where length<1e5', 'bf'],
      ['--where length<=9000', 'ag'],
      ['--where length>9000 --where surface=asphalt --limit 1', 'b'],
      ['--where length>9000 --order-by surface:desc --limit 2', 'cb'],
      ['--order-by length', 'gafbcde'],
      ['--order-by length:desc --limit 2 --columns id', 'cb'],
      ['--order-by surface,length:desc', 'bfecagd'],
    ])
      expect([flags, await ids(flags)]).toEqual([flags, expected]);
  });
});

test('a value that may or may not be a number is refused, and both ways out work', async () => {
  const { red, ids } = await loaded();
  const { code, stderr } = await red('show t --where note>10');
  expect(code).toBe(1);
  expect(stderr).toMatch(/--where "note!=VALUE".*--where "note>'5'"/);
  expect(await ids('--where note>10 --where "note!=12 ft"')).toBe('c');
  expect(await ids(`--where "note>'5'"`)).toBe('b');
});

test('a bound that is no clear number is refused', async () => {
  expect((await (await loaded()).red('show t --where length>15,000')).code).toBe(2);
});

test('other text keeps its own order', async () => {
  const { ids } = await loaded();
  expect(await ids('--where surface>b')).toBe('acdg');
  expect(await ids('--order-by note --limit 3')).toBe('acb');
});

test('the greatest numbers are found among more rows than are held at once', async () => {
  const rows = Array.from({ length: 10_050 }, (_, index) => `k${index},${index}\n`).join('');
  const { ids } = await loaded(undefined, `id,length\n${rows}`);
  expect(await ids('--order-by length:desc --limit 2')).toBe('k10049k10048');
});
