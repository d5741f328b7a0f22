import fc from 'fast-check';
import { keys, lastDay } from './brute-force.js';

const day = fc.integer({ min: 0, max: lastDay - 1 });
const key = fc.constantFrom(...keys);
const weighted = (weights) =>
  fc.oneof(...weights.map(([value, weight]) => ({ arbitrary: fc.constant(value), weight })));
// Few values, so that runs which change nothing are common.
const value = weighted([
  ['a', 8],
  ['b', 5],
  [null, 1],
  ['deleted', 1],
  ['bad', 2],
]);
const domain = weighted([
  ['north', 9],
  ['south', 1],
]);
const interval = fc
  .tuple(day, fc.constantFrom(1, 2, 3, Infinity))
  .map(([from, length]) => ({ from, to: length === Infinity ? length : Math.min(from + length, lastDay) }));

function delivery(kind, mode, day) {
  const dated = kind !== 'validity' && mode === 'delta' ? fc.boolean() : fc.constant(false);
  const sequenced =
    kind === 'validity'
      ? fc.constant(false)
      : weighted([
          [false, 4],
          [true, 1],
        ]);
  return fc.tuple(dated, sequenced).chain(([dated, sequenced]) => {
    const fields = {
      value,
      ...(dated && { day }),
      ...(sequenced && { sequence: fc.integer({ min: 0, max: 2 }) }),
    };
    const recordOf = (keyed) =>
      fc
        .tuple(fc.record({ key: keyed, ...fields }), interval)
        .map(([record, validity]) => ({ ...record, ...(kind === 'validity' && validity) }));
    const oneEach = fc.tuple(
      ...keys.map((each) => fc.option(recordOf(fc.constant(each)), { freq: mode === 'full' ? 6 : 2 })),
    );
    const more = fc.array(recordOf(key), { maxLength: dated || sequenced || kind === 'validity' ? 3 : 1 });
    return fc.record({
      type: fc.constant('load'),
      mode: fc.constant(mode),
      domain,
      day,
      dated: fc.constant(dated),
      sequenced: fc.constant(sequenced),
      records: fc.tuple(oneEach, more).map(([first, rest]) => [...first.filter(Boolean), ...rest]),
      // A file can be sent again under its name, and anything else with `retryOf`.
      named: fc.boolean(),
      fingerprints: weighted([
        [true, 6],
        [false, 1],
      ]),
    });
  });
}

export function scenario(kind, maxLength) {
  // On two days only, deliveries often meet within a date.
  return fc.oneof(steps(kind, maxLength, day), steps(kind, maxLength, fc.constantFrom(2, 4)));
}

function steps(kind, maxLength, day) {
  const correction = fc
    .tuple(
      domain,
      key,
      value.filter((given) => given !== 'bad'),
      interval,
    )
    .map(([domain, key, value, extent]) => ({ type: 'correct', domain, key, value, ...extent }));
  const reversal = fc.record({
    type: fc.constant('reverse'),
    pick: fc.nat(),
    purge: weighted([
      [false, 3],
      [true, 1],
    ]),
  });
  const [full, delta] = [delivery(kind, 'full', day), delivery(kind, 'delta', day)];
  const held = fc.oneof(full, delta).map((load) => ({ ...load, held: true }));
  // It takes the date, domain and name of an earlier delivery, and has that one's records or others.
  const again = fc
    .tuple(fc.oneof(full, delta), fc.nat(), fc.boolean())
    .map(([load, pick, same]) => ({ ...load, again: { pick, same } }));
  const replay = fc.record({
    type: fc.constant('replay'),
    pick: fc.nat(),
    value: value.filter((given) => given !== 'bad'),
  });
  return fc.array(
    fc.oneof(
      { arbitrary: full, weight: 10 },
      { arbitrary: delta, weight: 4 },
      { arbitrary: held, weight: 2 },
      { arbitrary: again, weight: 4 },
      { arbitrary: replay, weight: 3 },
      { arbitrary: correction, weight: 2 },
      { arbitrary: reversal, weight: 4 },
      { arbitrary: fc.constant({ type: 'dropFingerprints' }), weight: 1 },
    ),
    { minLength: 4, maxLength, size: 'max' },
  );
}
