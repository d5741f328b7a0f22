import { describe, expect, test } from 'vitest';
import { shell } from './shell.js';

async function loaded() {
  const session = shell({
    'a.csv': 'id,Region,units\n1,North,5\n2,West\n3,East,7,8\n',
    'b.csv': 'id,Region,units\n1,South,5\n',
  });
  await session.done('load a.csv --table item --key id --date 2026-03-01 --force');
  await session.done('load b.csv --table item --date 2026-03-05');
  const rowsOn = async (day) =>
    (await session.json(`show item --on 2026-03-0${day}`)).map((row) =>
      Object.values(row).map(String).join(),
    );
  return { ...session, rowsOn };
}

describe('red correct', () => {
  test('changes the columns that are set for the interval, keeps the others, and can be reversed', async () => {
    const { json, done, rowsOn } = await loaded();
    const { id } = await json(
      'correct item 1 --set units=6 --from 2026-03-02 --to 2026-03-05 --reason recount',
    );
    expect([await rowsOn(1), await rowsOn(4), await rowsOn(5)]).toEqual([
      ['1,North,5'],
      ['1,North,6'],
      ['1,South,5'],
    ]);
    await done(`reverse ${id} --yes`);
    expect(await rowsOn(4)).toEqual(['1,North,5']);
  });

  test('without an end lasts until the next delivery, and can set NULL', async () => {
    const { done, rowsOn } = await loaded();
    await done('correct item 1 --set units=NA --null-marker NA --from 2026-03-02 --reason unknown');
    expect([await rowsOn(4), await rowsOn(5)]).toEqual([['1,North,null'], ['1,South,5']]);
  });

  test('does not overwrite a change of another column within the interval', async () => {
    const { red, rowsOn } = await loaded();
    const refused = await red(
      'correct item 1 --set units=6 --from 2026-03-02 --to 2026-03-06 --reason recount',
    );
    expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('several values of Region') });
    expect(await rowsOn(5)).toEqual(['1,South,5']);
  });

  test('removes a row, and adds one only if it is whole', async () => {
    const { red, done, rowsOn } = await loaded();
    const when = '--from 2026-03-02 --to 2026-03-03 --reason mistake';
    await done(`correct item 1 --remove ${when}`);
    expect((await red(`correct item 9 --set units=1 ${when}`)).stderr).toMatch(/"Region" is missing.*--set/);
    await done(`correct item 9 --set units=1 --set region=West ${when}`);
    expect([await rowsOn(2), await rowsOn(3)]).toEqual([['9,West,1'], ['1,North,5']]);
  });

  test.each(['--from 2026-03-02', '--set id=2 --from 2026-03-02', '--set units=1 --from soon'])(
    'refuses %s',
    async (flags) => {
      expect((await (await loaded()).red(`correct item 1 ${flags} --reason x`)).code).toBe(2);
    },
  );
});

describe('red replay', () => {
  test('fixes one line at a time, under its own date', async () => {
    const { done, json, rowsOn } = await loaded();
    await done('replay 1 --line 3 --set units=2 --set region=Wales');
    expect((await json('rejects')).map(({ line }) => line)).toEqual([4]);
    await done('replay 1 --line 4 --unset #4');
    expect([await rowsOn(1), await rowsOn(5)]).toEqual([
      ['1,North,5', '2,Wales,2', '3,East,7'],
      ['1,South,5'],
    ]);
  });

  test('gives rejects up with --discard', async () => {
    const { done, json, rowsOn } = await loaded();
    await done('replay 1 --discard');
    expect([await json('rejects'), await rowsOn(1)]).toEqual([[], ['1,North,5']]);
  });

  test('leaves records with the wrong number of fields open until they are fixed, and fixes only a named line', async () => {
    const { red, json } = await loaded();
    expect((await red('replay 1')).stderr).toContain('NOT_REPLAYABLE');
    expect((await red('replay 1 --set units=2')).code).toBe(2);
    expect(await json('rejects')).toHaveLength(2);
  });
});

describe('red load', () => {
  test('dates a file by its name, unless --date says otherwise', async () => {
    const { json, red } = shell({ 'a_2026-03-04.csv': 'id\n1\n', 'a_03-04-2026.csv': 'id\n1\n' });
    const load = (file, flags = '') => json(`load ${file} --table item --key id ${flags}`);
    expect((await load('a_2026-03-04.csv')).businessDate).toBe('2026-03-04');
    expect((await load('a_2026-03-04.csv', '--date 2026-03-05')).businessDate).toBe('2026-03-05');
    expect((await red('load a_03-04-2026.csv --table item')).stderr).toContain('Pass --date');
    expect((await load('a_03-04-2026.csv', '--date-format DD-MM-YYYY')).businessDate).toBe('2026-04-03');
  });

  test('says where a new column is marked personal', async () => {
    const { red } = await loaded();
    expect((await red('load b.csv --table item --unknown-columns add --personal email')).stderr).toContain(
      'mark it with `red alter`',
    );
  });
});
