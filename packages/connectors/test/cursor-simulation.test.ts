import { postgres } from '@red/connectors';
import { defineTable } from '@red/core';
import { historise, read, reverse, verify, versions } from '@red/historisation';
import { describe, expect, test } from 'vitest';
import { seededRandom } from '../../../test/faults/random.js';
import { onEveryAdapter, serverUrl } from '../../../test/support/adapters.js';
import { effort, seed } from '../../historisation/test/model/stage.js';
import { serverTable } from './source-table.js';

const keys = [1, 2, 3, 4, 5, 6];
const hour = 3_600_000;
const instant = (tick) => `'${new Date(Date.parse('2026-03-01T00:00Z') + tick * hour).toISOString()}'`;

/** A tick is far longer than the default overlap, so the overlap saves nothing. */
const feeds = [
  { type: 'timestamptz', stamp: instant, ahead: `now() + '9 hours'` },
  { type: 'timestamp', stamp: instant, ahead: `now() at time zone 'UTC' + '9 hours'` },
  { type: 'bigint', stamp: (tick) => 1_000_000 + tick * 5_000, ahead: '9000000000' },
  {
    type: 'date',
    stamp: (tick) => instant(tick * 48),
    ahead: `now() + '2 days'`,
    options: { dateColumn: 'at' },
  },
  {
    type: 'timestamptz',
    stamp: instant,
    ahead: `now() + '9 hours'`,
    options: { dateColumn: 'at' },
    businessTime: 'timestamp',
  },
  {
    type: 'bigint',
    stamp: (tick) => 1_000_000 + tick * 5_000,
    ahead: '9000000000',
    options: { sequenceColumn: 'at' },
  },
];

async function simulate(db, name, { type, stamp, ahead, options, businessTime }, random) {
  const { table, run, session } = await serverTable(`id int primary key, v int, at ${type}, c1 int, c2 int`);
  const sessions = [session(), session()].map((query) => ({ query, writes: undefined }));
  const source = postgres(serverUrl, { table, cursor: 'at' });
  const columns = { id: 'integer', v: 'integer' };
  const declared = () => defineTable({ name, key: ['id'], columns, businessTime });
  const load = (from, more) =>
    historise(db, declared(), from, { unknownColumns: 'ignore', force: true, ...more });
  const poll = (more) => load(source, { ...options, ...more });

  const committed = new Set();
  /** Keys that were once stamped wrongly, which only a comparison is sure to get right. */
  const skewed = new Set();
  const reversible = [];
  let [tick, v] = [0, 0];

  async function write(query, id, isSkewed) {
    // Half of the writes tie with the one before.
    tick += random.below(2);
    if (isSkewed) skewed.add(id);
    const at = isSkewed ? random.pick([ahead, stamp(-50)]) : stamp(tick);
    await query(`delete from $t where id = ${id}; insert into $t values (${id}, ${++v}, ${at}, ${v}, ${v})`);
    return `${id}:${v}`;
  }
  async function end(open, how) {
    await open.query(how);
    if (how === 'commit') committed.add(open.writes.state);
    open.writes = undefined;
  }

  const inSource = async () => [...(await run(`select ${Object.keys(columns)} from $t order by id`))];
  const held = async () => (await read(db, declared())).toSorted((left, right) => left.id - right.id);
  async function pollAndCheck(more) {
    reversible.push((await poll(more)).id);
    expect(await held()).toEqual(
      expect.arrayContaining((await inSource()).filter(({ id }) => !skewed.has(id))),
    );
  }

  // The cursor exists before any transaction is left open: these stamps are not the times at which they began.
  await run(`insert into $t values (0, 0, ${stamp(0)}, 0, 0)`);
  committed.add('0:0');
  await poll();

  for (let step = 0; step < 40; step++) {
    const id = random.pick(keys.filter((key) => !sessions.some(({ writes }) => writes?.id === key)));
    const open = random.pick(sessions);
    const action = random.pick([
      ...['write', 'write', 'write', 'session', 'session', 'session', 'poll', 'poll', 'poll', 'poll'],
      ...['skew', 'delete', 'reverse', 'reverse', 'column', 'compare', 'full'],
    ]);
    if (action === 'write' || action === 'skew') committed.add(await write(run, id, action === 'skew'));
    else if (action === 'delete') await run(`delete from $t where id = ${id}`);
    else if (action === 'poll' || action === 'compare')
      await pollAndCheck({ compareAll: action === 'compare' });
    else if (action === 'full') reversible.push((await load(postgres(serverUrl, { table }))).id);
    else if (action === 'column') columns[random.pick(['c1', 'c2'])] = 'integer';
    else if (action === 'reverse') {
      const [target] = reversible.splice(random.below(reversible.length), 1);
      if (target) await reverse(db, target);
    } else if (open.writes) await end(open, random.pick(['commit', 'commit', 'rollback']));
    else {
      await open.query('begin');
      open.writes = { id, state: await write(open.query, id, false) };
    }
  }
  for (const open of sessions) if (open.writes) await end(open, 'commit');

  await pollAndCheck();
  await poll({ compareAll: true });
  const truth = await inSource();
  // A row that is stamped ahead and dated by its stamp may not be valid yet.
  const isDue = ({ id }) => !(options?.dateColumn && dueLater.includes(id));
  const dueLater =
    type === 'bigint' ? [] : (await run('select id from $t where at > now()')).map(({ id }) => id);
  expect((await held()).filter(isDue)).toEqual(truth.filter(isDue));
  expect((await poll()).counts.read).toBe(0);

  for (const id of keys) {
    const rows = (await versions(db, declared(), { id })).map(({ row }) => row);
    for (const { v, c1, c2 } of rows) {
      expect(committed).toContain(`${id}:${v}`);
      expect([c1 ?? v, c2 ?? v]).toEqual([v, v]);
    }
    // Values only rise in the source.
    const values = rows.map(({ v }) => v);
    if (!skewed.has(id)) expect(values).toEqual(values.toSorted((left, right) => left - right));
  }
  expect((await verify(db)).problems).toEqual([]);
}

describe.skipIf(!serverUrl)(
  'a source with open transactions, ties, deletes, skewed stamps and new columns',
  () => {
    onEveryAdapter('polled and reversed at random', (open, adapter) => {
      const rounds = (adapter === 'memory' ? feeds.length : 1) * effort;
      const first = adapter === 'memory' ? 0 : 4;
      for (let round = first; round < first + rounds; round++)
        test(`is what history ends up with, round ${round}`, async () => {
          await simulate(await open(), 'item', feeds[round % feeds.length], seededRandom(`${seed} ${round}`));
        });
    });
  },
);
