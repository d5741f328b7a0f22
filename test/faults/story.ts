import { expect } from 'vitest';
import { Model, stepMaker } from './model.js';
import { emailOf, tableNames } from './shop.js';

const kindsOfRun = { load: 'load', reverse: 'reversal', erase: 'erasure' };
const types = Object.keys(kindsOfRun);

/** Checks that a shop is sound and as the model has it. */
export function expectModel({ problems, timelines, contents, buyers }, model, keys) {
  expect(problems).toEqual([]);
  expect(timelines).toEqual(tableNames.map((table) => model.timelines(table, keys)));
  const emails = new Set(contents.flatMap(({ emails }) => emails?.split(' ') ?? []));
  expect([...model.erased].filter((key) => emails.has(emailOf(key)))).toEqual([]);
  expect(buyers.filter(({ id, buyer }) => buyer !== (model.erased.has(id) ? null : id))).toEqual([]);
}

/**
 * Loads, reverses and erases until `count` faults have struck, and gives how many left each type of step undone and
 * how many done. A `stage` has `perform(step)`, and `disturb(step)`, which gives the `reply` and whether it `struck`.
 */
export async function playStory(stage, random, count) {
  const make = stepMaker(random, 100 + count);
  const model = new Model();
  const tally = Object.fromEntries(types.map((type) => [type, { before: 0, after: 0 }]));
  let seen = { runs: [] };

  /** Either no stored row has changed, or the run log has the step and the shop is as the model has it. */
  async function isDone(step) {
    const earlier = seen;
    seen = await stage.perform({ type: 'observe' });
    const runs = seen.runs.slice(earlier.runs.length);
    if (runs.length === 0) {
      expect(seen).toEqual(earlier);
      return false;
    }
    expect(runs.map(({ kind }) => kind)).toEqual((step.tables ?? [step]).map(() => kindsOfRun[step.type]));
    if (step.type === 'load') for (const { id, table } of runs) model.load(id, table, step);
    if (step.type === 'reverse') model.loads.delete(step.run);
    if (step.type === 'erase') for (const key of step.keys) model.erased.add(key);
    expectModel(seen, model, make.keys);
    return true;
  }

  async function complete(step) {
    await stage.perform(step);
    expect(await isDone(step)).toBe(true);
  }
  const stepOf = (type) =>
    type === 'reverse' ? make.reverse(random.pick([...model.loads.keys()])) : make[type]();

  for (const type of ['load', 'load', 'reverse', 'erase']) await complete(stepOf(type));
  for (let faults = 0; faults < count; ) {
    const type = types[faults % types.length];
    while (model.loads.size < 2) await complete(stepOf('load'));
    await stage.rehearse?.(() => complete(stepOf(type)));
    const step = stepOf(type);
    const { reply, struck } = await stage.disturb(step);
    const done = await isDone(step);

    // What the caller was told must be true.
    const truths = done ? [undefined] : ['CONNECTION_FAILED'];
    expect([...truths, ...(struck ? stage.uncertain : [])], reply.message).toContain(reply.code);
    if (!done) await complete(step);
    else if (type !== 'erase')
      expect((await stage.attempt(step)).code).toBe(type === 'load' ? 'ALREADY_LOADED' : 'ALREADY_REVERSED');
    if (!struck) continue;
    tally[type][done ? 'after' : 'before']++;
    faults++;
  }
  return tally;
}
