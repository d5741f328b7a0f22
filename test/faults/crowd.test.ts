import { describe, expect, test, vi } from 'vitest';
import { ownDatabase, serverUrl } from '../support/adapters.js';
import { runOn } from '../support/citus-database.js';
import { startActor } from './actor.js';
import { effort, Model, seed, stepMaker } from './model.js';
import { seededRandom } from './random.js';
import { dateOf, tableNames } from './shop.js';
import { expectModel } from './story.js';

const processes = 8;
const stepsEach = 14 * effort;
const keyCount = 40 + 10 * effort;

/** One process's share of the work. It notes what it committed and what it saw in `record`. */
async function work(actor, random, record) {
  const make = stepMaker(random, keyCount);
  const table = () => random.pick(tableNames);
  const steps = {
    async load(tables = random.pick([tableNames, tableNames.toReversed(), ['customer'], ['sale']])) {
      const step = make.load(tables);
      for (const [index, { id, knownAt }] of (await actor.perform(step)).entries())
        record.commits.push({ knownAt, table: step.tables[index], id, step });
    },
    async reverse() {
      const target = random.pick(record.commits.filter(({ id }) => id));
      // A purge changes what was known, which the readers' answers are checked against.
      const { value, code } = await actor.attempt({ ...make.reverse(target.id), purge: false });
      expect([undefined, 'ALREADY_REVERSED']).toContain(code);
      if (value)
        record.commits.push({ knownAt: value.knownAt, table: target.table, undone: target.id, by: value.id });
    },
    async erase() {
      const step = make.erase();
      await actor.perform(step);
      for (const key of step.keys) record.erased.add(key);
    },
    redefine: () => actor.perform({ type: 'redefine', table: table() }),
    async read() {
      const step = { type: 'read', table: table(), day: random.below(8), settled: random.below(2) === 0 };
      record.reads.push({ ...step, ...(await actor.perform(step)) });
    },
    async query() {
      const step = { type: 'query', table: table() };
      record.reads.push({ ...step, rows: await actor.perform(step) });
    },
    verify: async () => expect(await actor.perform({ type: 'verify' })).toEqual([]),
  };
  await steps.load(random.pick([tableNames, tableNames.toReversed()]));
  const mix = 'load load load reverse reverse erase redefine read read read query verify'.split(' ');
  for (let count = 1; count < stepsEach; count++) await steps[random.pick(mix)]();
}

/** Plays the commits to the model in their order, and gives it with each state that a table has been in. */
function replay({ commits, erased }, loads, keys) {
  const model = new Model();
  model.erased = erased;
  const states = tableNames.map((table) => ({ table, knownAt: '', lines: [] }));
  const ordered = commits.toSorted((a, b) => a.knownAt.localeCompare(b.knownAt));
  /** A load that is retried under a newer definition ranks just below all that started after its first attempt. */
  function arrivalOf(id, table, index) {
    const { group } = loads.find((run) => run.id === id);
    const first = loads.findLast((run) => run.group === group).id;
    if (first === id) return index;
    return (
      ordered.findIndex((later) => later.table === table && (later.id ?? later.by) > first) - 1 / (first + 1)
    );
  }
  for (const [index, { knownAt, table, id, step, undone }] of ordered.entries()) {
    if (undone) model.loads.delete(undone);
    else model.load(id, table, { ...step, arrival: arrivalOf(id, table, index) });
    states.push({ table, knownAt, lines: model.timelines(table, keys) });
  }
  return { model, states };
}

function rowsOn(lines, day) {
  const parts = lines.map((line) => line.split(' '));
  return parts
    .filter(([, , from, to]) => from <= dateOf(day) && dateOf(day) < to)
    .map(([id, amount]) => `${id} ${amount}`);
}

describe.skipIf(!serverUrl)(
  'eight processes that install, load, reverse, erase, redefine and read at once (server)',
  () => {
    test('end as the model does, see only whole runs and never deadlock', {
      timeout: 120_000 * effort,
    }, async () => {
      const target = await ownDatabase();
      const actors = await Promise.all(Array.from({ length: processes }, startActor));
      const record = { commits: [], erased: new Set(), reads: [] };
      await Promise.all(
        actors.map(async (actor, index) => {
          await actor.perform({ type: 'open', target });
          await work(actor, seededRandom(`${seed}-${index}`), record);
        }),
      );

      const { keys } = stepMaker(seededRandom(''), keyCount);
      const { model, states } = replay(record, await actors[0].perform({ type: 'loads' }), keys);
      expectModel(await actors[0].perform({ type: 'observe' }), model, keys);

      expect(record.reads.length).toBeGreaterThan(processes);
      for (const { table, day, knownAt, rows } of record.reads) {
        const ofTable = states.filter((state) => state.table === table);
        const possible = knownAt ? [ofTable.findLast((state) => state.knownAt <= knownAt)] : ofTable;
        const kept = rows.filter((row) => table === 'sale' || !record.erased.has(row.split(' ')[0]));
        expect(possible.map(({ lines }) => (day === undefined ? lines : rowsOn(lines, day)))).toContainEqual(
          kept.sort(),
        );
      }

      // A load retries after a deadlock, so only the server knows. A session reports its count when it ends.
      await Promise.all(actors.map((actor) => actor.perform({ type: 'close' })));
      const database = new URL(target).pathname.slice(1);
      const statistics = async () =>
        (await runOn(serverUrl, `select * from pg_stat_database where datname = '${database}'`))[0];
      await vi.waitUntil(async () => (await statistics()).numbackends === 0, { timeout: 60_000 });
      expect((await statistics()).deadlocks).toBe('0');
      if (effort > 1)
        console.log(
          record.commits.length,
          'commits,',
          record.reads.length,
          'reads,',
          record.erased.size,
          'erased',
        );
    });
  },
);
