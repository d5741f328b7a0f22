import { expect, test } from 'vitest';
import { writeZip } from '../../connectors/test/write-zip.js';
import { shell } from './shell.js';

const rows = [
  { id: '1', v: 'a b' },
  { id: '2', v: null },
];
const document = '<r><p id="1"><v>a b</v></p><p id="2"/></r>';
const archive = writeZip({ 't.csv': 'id,v\n1,a b\n2,\n', 'other.xml': document });

test.each([
  ['a.zip', archive, '', '--input-format zip'],
  ['a.zip', archive, '--entry other.xml', ''],
  ['a.xml', document, '--path r/p --lists none', '--input-format xml'],
  ['a.txt', 'id  v\n1   a b\n2\n', '', ''],
  ['a.dat', '1a b\n2\n', '--positions id=1,v=2-4', ''],
  ['a.dat', '1a b\n2\n', '--widths 1,3 --header id,v', ''],
])('red load makes a table of %s, also from stdin (%#)', async (name, content, flags, forStdin) => {
  for (const input of [name, `- ${forStdin}`]) {
    const { done, json } = shell({ [name]: content });
    await done(`load ${input} --table t --key id ${flags}`, { piped: content });
    expect(await json('show t')).toEqual(rows);
  }
});

test('a landing folder gives each table its entry of one archive', async () => {
  const { done, json } = shell({
    'in/feed_2026-03-01.zip': archive,
    'red.config.ts': `import { defineWarehouse } from '@red/automation';
      import { defineTable } from '@red/core';
      const [t, u] = ['t', 'u'].map((name) => defineTable({ name, key: ['id'], columns: { id: 'text', v: 'text' } }));
      const folder = { folder: 'in', quiet: 0 };
      export default defineWarehouse({
        tables: [t, u],
        sources: { t: { table: t, ...folder }, u: { table: u, ...folder, format: { entry: '*.xml' } } },
      });`,
  });
  await done('apply');
  await done('run');
  await done('run');
  expect([await json('show t'), await json('show u')]).toEqual([rows, rows]);
  expect(
    (await json('runs')).filter(({ status, kind }) => kind === 'load' && status === 'done'),
  ).toHaveLength(2);
});

test('typed columns keep the formats of their first load, and a flag that contradicts them is refused', async () => {
  const { red, done, json } = shell({
    'a.csv': 'id,day,weight,n\nA,03/04/2026,"1,5",NA\nB,03/04/2026,"2,5",1\n',
    'b.csv': 'id,day,weight,n\nA,05/04/2026,"1,250",1\nB,05/04/2026,2,NA\n',
  });
  await done('load a.csv --table t --infer --date-format DD/MM/YYYY --decimal-mark , --null-marker NA');
  const { code, stderr } = await red('load b.csv --table t --date-format MM/DD/YYYY');
  expect([code, stderr]).toEqual([2, expect.stringContaining('--column-format day.dateFormat=MM/DD/YYYY')]);
  await done('load b.csv --table t --date-format DD.MM.YYYY --dry-run');
  await done('load b.csv --table t');
  expect(await json('show t')).toEqual([
    { id: 'A', day: '2026-04-05', weight: '1.250', n: 1 },
    { id: 'B', day: '2026-04-05', weight: '2', n: null },
  ]);
});
