import fc from 'fast-check';
import { columns, keys, lastDay } from './brute-force.js';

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

const note = weighted([
  ['x', 3],
  ['y', 2],
  [null, 1],
]);
const goodValue = value.filter((given) => given !== 'bad');

/** Makes some records partial. One that does not name its value can be neither bad nor a deletion. */
const withNames = (record) =>
  fc
    .tuple(record, fc.constantFrom(['value'], ['note'], ['value'], ['note'], [], undefined))
    .map(([given, names]) => ({
      ...given,
      names,
      ...(names?.includes('value') === false && { value: 'a' }),
    }));

function delivery({ kind, edited }, mode, day, partial = false) {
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
      ...(edited && { note }),
      ...(dated && { day }),
      ...(sequenced && { sequence: fc.integer({ min: 0, max: 2 }) }),
    };
    const recordOf = (keyed) => (partial ? withNames(wholeRecordOf(keyed)) : wholeRecordOf(keyed));
    const wholeRecordOf = (keyed) =>
      fc
        .tuple(fc.record({ key: keyed, ...fields }), interval)
        .map(([record, validity]) => ({ ...record, ...(kind === 'validity' && validity) }));
    const oneEach = fc.tuple(
      ...keys.map((each) => fc.option(recordOf(fc.constant(each)), { freq: mode === 'full' ? 6 : 2 })),
    );
    const more = fc.array(recordOf(key), {
      maxLength: dated || sequenced || partial || kind === 'validity' ? 3 : 1,
    });
    return fc.record({
      type: fc.constant('load'),
      mode: fc.constant(mode),
      partial: fc.constant(partial),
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

export function scenario(shape, maxLength) {
  // On two days only, deliveries often meet within a date.
  const any = fc.oneof(steps(shape, maxLength, day), steps(shape, maxLength, fc.constantFrom(2, 4)));
  if (!shape.deployed) return any;
  return fc
    .tuple(any, fc.array(fc.boolean(), { minLength: maxLength, maxLength }))
    .map(([list, earlier]) => [
      { type: 'deploy' },
      ...list.map((step, at) => ({ ...step, earlier: earlier[at] })),
    ]);
}

function steps(shape, maxLength, day) {
  const statement = fc
    .tuple(fc.record({ domain, key, value: goodValue, ...(shape.edited && { note }) }), interval)
    .map(([stated, extent]) => ({ ...stated, ...extent }));
  const correction = statement.map((stated) => ({ type: 'correct', ...stated }));
  const edit = fc
    .tuple(statement, fc.constantFrom(['value'], ['note'], columns, undefined), fc.nat(5))
    .map(([stated, names, removes]) => ({
      type: 'edit',
      ...stated,
      names,
      ...(removes === 0 && { value: 'deleted' }),
    }));
  const [wholeDelta, partialDelta] = [false, true].map((partial) => delivery(shape, 'delta', day, partial));
  const reversal = fc.record({
    type: fc.constant('reverse'),
    pick: fc.nat(),
    purge: weighted([
      [false, 3],
      [true, 1],
    ]),
  });
  const [full, delta] = [
    delivery(shape, 'full', day),
    shape.edited ? fc.oneof(partialDelta, wholeDelta) : wholeDelta,
  ];
  const held = fc.oneof(full, delta).map((load) => ({ ...load, held: true }));
  // It takes the date, domain and name of an earlier delivery, and has that one's records or others.
  const again = fc
    .tuple(fc.oneof(full, delta), fc.nat(), fc.boolean())
    .map(([load, pick, same]) => ({ ...load, again: { pick, same } }));
  const replay = fc.record({
    type: fc.constant('replay'),
    pick: fc.nat(),
    value: goodValue,
  });
  return fc.array(
    fc.oneof(
      { arbitrary: full, weight: 10 },
      { arbitrary: delta, weight: 4 },
      { arbitrary: held, weight: 2 },
      { arbitrary: again, weight: 4 },
      { arbitrary: replay, weight: 3 },
      { arbitrary: correction, weight: 2 },
      { arbitrary: reversal, weight: shape.edited ? 8 : 4 },
      ...(shape.edited
        ? [
            { arbitrary: edit, weight: 10 },
            { arbitrary: partialDelta, weight: 6 },
          ]
        : []),
      { arbitrary: fc.constant({ type: 'dropFingerprints' }), weight: 1 },
    ),
    { minLength: 4, maxLength, size: 'max' },
  );
}
