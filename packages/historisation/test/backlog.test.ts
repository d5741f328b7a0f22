import { readStream } from '@red/historisation';
import { expect, test, vi } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { Backlog } from '../src/read/backlog.js';
import { codeOf, collect, item, load, manyRows } from './support/deliveries.js';

const partOf = (number) => [`é${number}`, '', '😀\\n'];

test('a backlog gives its parts back in order, from memory and from its file', () => {
  const backlog = new Backlog(200);
  const taken = [];
  for (let number = 0; number < 12; number++) {
    backlog.add(partOf(number));
    if (number % 3 === 2) taken.push(backlog.take());
  }
  for (let part = backlog.take(); part; part = backlog.take()) taken.push(part);
  backlog.close();
  expect(taken).toEqual(Array.from({ length: 12 }, (_, number) => partOf(number)));
});

test('a backlog that outgrows its memory without a temporary folder says so', ({ onTestFinished }) => {
  vi.stubEnv('TMPDIR', '/no/such/folder');
  onTestFinished(() => vi.unstubAllEnvs());
  const backlog = new Backlog(1);
  backlog.add(partOf(0));
  expect(() => backlog.add(partOf(1))).toThrow(expect.objectContaining({ code: 'TEMPORARY_FILE_FAILED' }));
});

onEveryAdapter('a stream', (open) => {
  test('can be left or cancelled midway, and the handle works afterwards', async () => {
    const db = await open();
    await load(db, 1, manyRows(6000, 'v'.repeat(200)));
    for await (const _row of readStream(db, item)) break;
    const control = new AbortController();
    const stream = readStream(db, item, { signal: control.signal });
    await stream.next();
    control.abort();
    expect(await codeOf(collect(stream))).toBe('CANCELLED');
    expect(await collect(readStream(db, item))).toHaveLength(6000);
  });
});
