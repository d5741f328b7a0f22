import { applyTable } from '@red/historisation';
import { expect, test } from 'vitest';
import { event, lines, orders, statesOf, withSchema } from '../../connectors/test/debezium-events.js';
import { shell } from './shell.js';

const load = '--table orders --input-format debezium';
const events = [
  event('c', { id: 1, state: 'new' }, 1),
  event('c', { id: 9, state: 'other' }, 2, 2, { table: 'returns' }),
  event('c', { id: 2, state: 'new' }, 3),
  event('d', { id: 2, state: '' }, 4),
  event('t', null, 5),
  event('c', { id: 3, state: 'new' }, 6),
];

test('events make a new table, and each refusal names its flag', async () => {
  const { red, done, json } = shell({ 'events.jsonl': lines(...events.map((each) => withSchema(each))) });
  const line = `load events.jsonl ${load} --key id`;
  expect((await red(line)).stderr).toContain('--source-table');
  await done(`${line} --source-table orders`);
  expect(await json('show orders')).toEqual([{ id: '3', state: 'new' }]);
  expect(await json('show orders --on 2026-03-01T00:00:04Z')).toEqual([{ id: '1', state: 'new' }]);
});

test('events without a schema go into a known table, also from a pipe', async () => {
  const { done, database } = shell();
  const piped = lines(event('c', { id: 1, state: 0 }, 1), event('u', { id: 1, state: '?' }, 3));
  const line = `load - ${load} --encodings state=Date --placeholder ?`;
  await applyTable(database, orders);
  await done(`${line} --dry-run`, { piped });
  await done(line, { piped });
  expect(await statesOf(database, 1)).toEqual(['1970-01-01 [1,)']);
});

test('an update that finds no row to complete is reported', async () => {
  const { red, database } = shell();
  await applyTable(database, orders);
  const piped = lines(event('u', { id: 1, state: '?' }, 1));
  const { stdout, stderr } = await red(`load - ${load} --placeholder ?`, { piped });
  expect(stdout + stderr).toContain('no row to change for 1 key');
});

test('the flags for events are refused for other formats', async () => {
  const { red } = shell({ 'a.csv': 'id\n1\n' });
  expect((await red('load a.csv --table t --key id --source-table t')).stderr).toContain(
    'need --input-format debezium',
  );
});
