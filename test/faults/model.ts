import { lastDay, timelineOf } from '../../packages/historisation/test/model/brute-force.js';
import { dateOf, tableNames } from './shop.js';

export { effort, seed } from '../../packages/historisation/test/model/stage.js';

/** Makes steps from seeded numbers. A load is named, so that a retry is the same file. */
export function stepMaker(random, keyCount) {
  const keys = Array.from({ length: keyCount }, (_, index) => `k${index}`);
  let files = 0;
  function load(tables = tableNames) {
    const mode = random.pick(['full', 'full', 'delta']);
    const records = keys
      .filter(() => random.below(10) < (mode === 'full' ? 9 : 3))
      .map((key) => ({ key, value: random.below(30) === 0 ? 'bad' : random.pick(['1', '1', '2']) }));
    return {
      type: 'load',
      name: `${random.label}-${++files}`,
      tables,
      mode,
      day: random.below(lastDay),
      records,
    };
  }
  return {
    keys,
    load,
    reverse: (run) => ({ type: 'reverse', run, purge: random.below(3) === 0 }),
    erase: () => ({ type: 'erase', keys: [random.pick(keys), random.pick(keys)] }),
  };
}

/** What the shop must hold, by the brute-force rules, after the loads and reversals that it is told of in order. */
export class Model {
  /** The loads that stand, by run. */
  loads = new Map();
  erased = new Set();

  load(run, table, step) {
    this.loads.set(run, {
      ...step,
      table,
      byKey: new Map(step.records.map((record) => [record.key, record])),
    });
  }

  /** Lines of key, amount, start and end. A sale outlasts its buyer's erasure. */
  timelines(table, keys) {
    const loads = [...this.loads.values()].filter((load) => load.table === table);
    return keys
      .filter((key) => table === 'sale' || !this.erased.has(key))
      .flatMap((key) => {
        const log = loads.map(({ mode, day, arrival, byKey }) => ({
          mode,
          day,
          arrival,
          records: byKey.has(key) ? [byKey.get(key)] : [],
        }));
        return timelineOf(log, log.length, 'states', undefined, key).map(({ value, from, to }) =>
          [key, value, dateOf(from), dateOf(to)].join(' '),
        );
      })
      .sort();
  }
}
