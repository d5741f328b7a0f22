import { defineTable, inMemory, sql } from '@red/core';
import { raw } from '@red/core/internal';
import { correct, diff, historise, periods, read, reverse } from '@red/historisation';
import { actAs, grant, readAs } from '@red/security-views';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';

// The model knows only what `read` and `readAs` give in memory for each day, after each run.

const seed = Number(process.env.RED_TEST_SEED ?? 24);
const effort = Number(process.env.RED_TEST_EFFORT ?? 1);

const days = [1, 2, 3, 4, 5, 6].map((day) => `2026-03-0${day}`);
const [ids, names] = [
  ['a', 'b', 'c', 'd', 'e', 'f'],
  ['id', 'region', 'status', 'salary'],
];
const kinds = { dates: {}, timestamps: { businessTime: 'timestamp' }, events: { events: true } };
const reader = { roles: ['member'] };

const anyRow = fc.record({
  region: fc.constantFrom('North', 'North', 'North', 'South', 'West'),
  status: fc.constantFrom('open', 'open', 'done', null),
  salary: fc.constantFrom(1, 2, null),
});
const anyStep = fc.record({
  action: fc.constantFrom('full', 'full', 'full', 'delta', 'delta', 'correct', 'reverse'),
  day: fc.nat(4),
  keys: fc.subarray(ids, { minLength: 3 }),
  rows: fc.array(anyRow, { minLength: ids.length, maxLength: ids.length }),
});

/** Plays the steps, and gives their runs. */
async function play(db, table, steps) {
  await grant(db, { role: 'member', table, rows: { region: ['North'] } });
  await grant(db, { role: 'member', table, rows: { region: ['South'] }, reveal: ['salary'] });
  const [runs, standing] = [[], []];
  for (const { action, day, keys, rows } of steps) {
    const records = keys.map((id, index) => ({ id, ...rows[index] }));
    if (action === 'reverse' && standing.length > 0) {
      runs.push(await reverse(db, standing.splice(day % standing.length, 1)[0].id));
      continue;
    }
    const run =
      action === 'correct' && runs.length > 0 && !table.events
        ? await correct(db, table, { row: records[0], from: days[day], to: days[day + 1], reason: 'test' })
        : await historise(db, table, records, {
            businessDate: days[day],
            mode: action === 'full' ? 'full' : 'delta',
            force: true,
          });
    runs.push(run);
    standing.push(run);
  }
  return runs;
}

/** `grid[step][day]` maps each key to its row. */
async function gridOf(db, table, runs, who) {
  const byId = (rows) => new Map(rows.map((row) => [row.id, row]));
  const at = (options) => (who ? readAs(db, who, table, options) : read(db, table, options));
  return Promise.all(
    runs.map(({ knownAt }) => Promise.all(days.map(async (on) => byId(await at({ on, knownAt }))))),
  );
}

const asText = (value) => (value === null || value === undefined ? null : String(value));
const sorted = (list) => list.map((item) => JSON.stringify(item)).sort();

function modelChanges(grid, runs, from, to) {
  const rowAt = ({ step, day }, id) => grid[step]?.[day].get(id);
  const points = [from, to].sort((a, b) => b.step - a.step || b.day - a.day);
  return ids.flatMap((id) => {
    const [before, after] = [rowAt(from, id), rowAt(to, id)];
    const change = !before ? 'added' : after ? 'changed' : 'deleted';
    const lastChange = ({ step, day }, name) =>
      runs
        .slice(0, step + 1)
        .findLast(
          (_, at) => rowAt({ step: at, day }, id)?.[name] !== rowAt({ step: at - 1, day }, id)?.[name],
        );
    return names
      .filter((name) => asText(before?.[name]) !== asText(after?.[name]))
      .map((name) => {
        const run = lastChange(points[0], name) ?? lastChange(points[1], name);
        return [
          id,
          change,
          name,
          asText(before?.[name]),
          asText(after?.[name]),
          run.id,
          Date.parse(run.knownAt),
        ];
      });
  });
}

function modelPeriods(byDay, columns, isOpenEnded) {
  return ids.flatMap((id) => {
    const states = byDay.map(
      (rows) => rows.has(id) && JSON.stringify(columns.map((name) => asText(rows.get(id)[name]))),
    );
    return states.flatMap((state, day) => {
      if (!state || states[day - 1] === state) return [];
      const end = states.findIndex((other, at) => at > day && other !== state);
      expect(end >= 0 || isOpenEnded).toBe(true);
      return [[id, days[day], days[end] ?? '9999-12-31', ...JSON.parse(state)]];
    });
  });
}

onEveryAdapter('queries of history', (open, adapter) => {
  const rounds = Object.keys(kinds).flatMap((kind, index) =>
    Array.from({ length: Math.ceil(effort * (adapter === 'memory' ? 5 : 1)) }, (_, round) => [
      kind,
      seed + 3 * round + index,
    ]),
  );

  test.each(rounds)(
    'agree with a day-by-day model, in code and in SQL (%s, seed %i)',
    async (kind, round) => {
      const columns = {
        id: 'text',
        region: 'text',
        status: 'text',
        salary: { type: 'integer', sensitive: true },
      };
      const table = defineTable({ name: 'ticket', key: ['id'], columns, rowsBy: ['region'], ...kinds[kind] });
      const steps = fc.sample(anyStep, { seed: round, numRuns: 8 });
      const [db, twin] = [await open(), inMemory()];
      const [runs, twinRuns] = [await play(db, table, steps), await play(twin, table, steps)];
      const last = runs.length - 1;
      const anyPoint = fc.record({
        step: fc.oneof(fc.constant(last), fc.nat(last)),
        day: fc.nat(days.length - 1),
      });
      const anyQuestion = fc.tuple(anyPoint, anyPoint, fc.subarray(names.slice(1)));
      const viewpoint = ({ step, day }) => ({
        on: days[day],
        knownAt: step === last ? undefined : runs[step].knownAt,
      });
      let listed = 0;

      for (const who of [undefined, reader]) {
        const grid = await gridOf(twin, table, twinRuns, who);
        const asWho = who ? { reader: who } : {};
        const relation = (suffix) => db.name(who ? 'psv' : 'psb', `ticket${suffix}`);
        const query = (statement) =>
          db.transaction(async (tx) => {
            if (who) await actAs(tx, who);
            return (await tx.query(statement)).map(Object.values);
          });
        const period = raw('left(bdate_from::text, 10) as start, left(bdate_to::text, 10) as finish');
        const listOf = (chosen) => raw(chosen.map((name) => `, ${name}`).join(''));

        for (const [from, to, chosen] of fc.sample(anyQuestion, {
          seed: round,
          numRuns: adapter === 'memory' ? 20 : 6,
        })) {
          const [old, next] = [viewpoint(from), viewpoint(to)];
          const changes = sorted(modelChanges(grid, runs, from, to));
          const states = sorted(modelPeriods(grid[from.step], chosen, !table.events));
          listed += changes.length;

          const differences = await diff(db, table, { from: old, to: next, byColumn: true, ...asWho });
          const inCode = differences.flatMap(({ key, change, columns }) =>
            columns.map((c) => [
              key.id,
              change,
              c.column,
              asText(c.before),
              asText(c.after),
              c.run,
              Date.parse(c.knownAt),
            ]),
          );
          expect(sorted(inCode)).toEqual(changes);
          const flat = (found) =>
            sorted(
              found.map(({ row, from, to }) => [
                row.id,
                from.slice(0, 10),
                to.slice(0, 10),
                ...chosen.map((name) => asText(row[name])),
              ]),
            );
          const options = { columns: chosen, knownAt: old.knownAt, ...asWho };
          expect(flat(await periods(db, table, options))).toEqual(states);
          expect(flat(await periods(db, table, { ...options, key: { id: 'a' } }))).toEqual(
            states.filter((state) => state.startsWith('["a"')),
          );
          if (db.kind === 'memory') continue;

          const known = old.knownAt === undefined ? sql`` : sql`, ${old.knownAt}`;
          expect(
            sorted(
              await query(
                sql`select id ${listOf(names.slice(1))} from ${relation('_on')}(${old.on}${known})`,
              ),
            ),
          ).toEqual(
            sorted(
              [...grid[from.step][from.day].values()].map((row) => names.map((name) => asText(row[name]))),
            ),
          );
          const inSql = await query(sql`
          select id, change, column_name, old_value, new_value, run, extract(epoch from known_at) * 1000
          from ${relation('_changes')}(${old.on}, ${next.on}, ${old.knownAt ?? null}, ${next.knownAt ?? null})`);
          expect(sorted(inSql.map((row) => [...row.slice(0, 5), ...row.slice(5).map(Number)]))).toEqual(
            changes,
          );
          expect(
            sorted(
              await query(
                sql`select id, ${period} ${listOf(chosen)} from ${relation('_periods')}(${chosen}${known})`,
              ),
            ),
          ).toEqual(states);
        }
        if (db.kind === 'memory') continue;
        const dimension = await query(
          sql`select id, ${period} ${listOf(names.slice(1))} from ${relation('_dim')}`,
        );
        expect(sorted(dimension)).toEqual(sorted(modelPeriods(grid[last], names.slice(1), !table.events)));
        const current = await query(sql`select id from ${relation('_dim')} where is_current`);
        expect(sorted(current)).toEqual(sorted(await query(sql`select id from ${relation('')}`)));
      }
      expect(listed).toBeGreaterThan(0);
    },
  );
});
