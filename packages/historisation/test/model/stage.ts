import { isDeepStrictEqual } from 'node:util';
import { defineTable, transact } from '@red/core';
import {
  applyTable,
  correct,
  historise,
  put,
  remove,
  replayRejects,
  reverse,
  storedTables,
  update,
} from '@red/historisation';
import { expect } from 'vitest';
import { storageOf } from '../../src/store/storage-of.js';
import { rowOn, timelineOf } from './brute-force.js';

// RED_TEST_SEED and RED_TEST_EFFORT make a longer search than the quick one that always runs.
export const seed = Number(process.env.RED_TEST_SEED ?? 20260301);
export const effort = Number(process.env.RED_TEST_EFFORT ?? 1);

const loadedShapes = [
  { title: 'states by date', kind: 'states', businessTime: 'date', weight: 3 },
  {
    title: 'states by timestamp, with an untracked column',
    kind: 'states',
    businessTime: 'timestamp',
    untracked: true,
    weight: 1,
  },
  { title: 'events', kind: 'events', businessTime: 'date', weight: 1 },
  { title: 'rows with their own validity', kind: 'validity', businessTime: 'date', weight: 1 },
];
/** The `edited` ones have a second column, and get edits and partial deltas too. */
export const shapes = [
  ...loadedShapes,
  ...loadedShapes.map((shape) => ({
    ...shape,
    title: `${shape.title}, edited`,
    edited: true,
    weight: shape.weight / 2,
  })),
];

/** In these, some edits and deltas come from a process whose definition lacks the note. */
export const deployedShapes = loadedShapes
  .filter(({ untracked }) => !untracked)
  .map((shape) => ({
    ...shape,
    title: `${shape.title}, during a deploy`,
    edited: true,
    deployed: true,
    weight: shape.weight / 3,
  }));

export const amounts = new Map([
  ['a', 1],
  ['b', 2],
  [null, null],
  ['bad', 'x'],
  ['deleted', null],
]);

/**
 * A table of that shape, and what each type of step does to it. Committed steps belong in `log`. Records that
 * `isDelivered` refuses are left out of their steps.
 */
export function stage(db, shape, name, isDelivered = (_record) => true) {
  const { kind, businessTime, untracked, edited } = shape;
  const definition = {
    name,
    key: ['id'],
    columns: {
      id: 'text',
      amount: 'integer',
      ...(edited && { note: 'text' }),
      ...(untracked && { seen: { type: 'integer', tracked: false } }),
    },
    businessTime,
    events: kind === 'events',
    validity: kind === 'validity' ? { from: 'from', to: 'to', end: 'exclusive' } : undefined,
    domains: { north: {}, south: {} },
  };
  const table = defineTable(definition);
  const earlierTable = defineTable({ ...definition, columns: { id: 'text', amount: 'integer' } });
  const tableOf = ({ earlier }) => (earlier ? earlierTable : table);
  const asEarlier = ({ names }) =>
    names?.includes('value') === false ? { names: [] } : { names: ['value'], creates: true };
  const time = businessTime === 'date' ? '' : 'T00:00:00.000Z';
  const moment = (day) => (day === Infinity ? '9999-12-31' : `2020-03-0${day + 1}`) + time;
  const log = [];
  const rowOf = ({ key, value, note, names }) => ({
    id: key,
    ...((names?.includes('value') ?? true) && { amount: amounts.get(value) }),
    ...((names?.includes('note') ?? edited) && { note }),
    ...(untracked && !names && { seen: log.length }),
  });
  const fieldsOf = (record) => ({ ...rowOf(record), op: record.value === 'deleted' ? 'D' : 'U' });

  const stands = (run) => !log.some(({ target }) => target === run);
  const hasReplay = (run) => log.some((step) => step.original === run && stands(step));
  /** Every load, held or not. */
  const attempts = [];
  let arrivals = 0;

  /** Makes a load a further attempt at an earlier delivery, which replaces the standing run of its file. */
  function sendAgain(step, { pick, same }) {
    const earlier = attempts[pick % attempts.length];
    const loaded = log.find((run) => run.fileName && run.fileName === earlier?.fileName && stands(run));
    if (!earlier || (loaded && hasReplay(loaded))) return;
    const { mode, domain, day, dated, sequenced, partial, records, arrival, fileName, id } = earlier;
    Object.assign(step, {
      domain,
      day,
      arrival,
      fileName,
      retryOf: fileName ? undefined : id,
      target: loaded,
    });
    if (same) Object.assign(step, { mode, dated, sequenced, partial, records, earlier: earlier.earlier });
  }

  const actions = {
    deploy: async () => {
      for (const each of [earlierTable, table]) await applyTable(db, each);
    },
    load: async (step) => {
      step.arrival = ++arrivals;
      step.fileName = step.named ? `${step.arrival}.csv` : undefined;
      if (step.again) sendAgain(step, step.again);
      step.records = step.records.filter(isDelivered);
      step.earlier &&= step.mode === 'delta';
      if (step.earlier) step.records = step.records.map((record) => ({ ...record, ...asEarlier(record) }));
      const { mode, domain, day, dated, sequenced, partial, records, fingerprints, fileName, retryOf, held } =
        step;
      const source = records.map(({ day, sequence, from, to, ...record }) => ({
        ...fieldsOf(record),
        ...(dated && { day: moment(day) }),
        ...(sequenced && { sequence }),
        ...(kind === 'validity' && { from: moment(from), to: to === Infinity ? null : moment(to) }),
      }));
      const run = await historise(db, tableOf(step), Object.assign(source, { fileName }), {
        mode,
        partial,
        domain,
        fingerprints,
        businessDate: moment(day),
        dateColumn: dated ? 'day' : undefined,
        sequenceColumn: sequenced ? 'sequence' : undefined,
        deleted: { column: 'op', value: 'D' },
        ifLoaded: 'reverse',
        retryOf,
        force: !held,
        expectedRows: held ? records.length + 1 : undefined,
      }).catch((error) =>
        held && error.code === 'DELIVERY_HELD' ? { id: error.details.run } : Promise.reject(error),
      );
      attempts.push(Object.assign(step, { id: run.id }));
      return held ? undefined : run;
    },
    // Gives one rejected record of each key a value, and discards the others.
    replay: async (step) => {
      const loads = log.filter((run) => run.type === 'load' && stands(run) && isDelivered(run));
      const withRejects = loads.filter(({ records }) => records.some(({ value }) => value === 'bad'));
      const original = withRejects[step.pick % withRejects.length];
      if (!original) return undefined;
      const { mode, domain, day, arrival, id } = original;
      Object.assign(step, { original, mode, domain, day, arrival, records: [] });
      function fix(fields, { line }) {
        const record = { ...original.records[line - 1] };
        if (record.names?.includes('value') !== false) record.value = step.value;
        if (!isDelivered(record) || step.records.some(({ key }) => key === record.key)) return 'discard';
        step.records.push(record);
        return { ...fields, ...fieldsOf(record) };
      }
      // They may have been replayed before.
      return replayRejects(db, tableOf(original), { run: id, fix }).catch((error) =>
        error.code === 'NOT_REPLAYABLE' && step.records.length === 0 ? undefined : Promise.reject(error),
      );
    },
    correct: (step) => {
      const { domain, key, value, from, to } = Object.assign(step, { arrival: ++arrivals });
      if (step.earlier) Object.assign(step, asEarlier(step));
      return correct(db, tableOf(step), {
        ...(value === 'deleted' ? { remove: { id: key } } : { row: rowOf(step) }),
        domain,
        from: moment(from),
        to: to === Infinity ? undefined : moment(to),
        reason: 'test',
      }).catch((error) => {
        if (error.code !== 'CORRECTION_INEFFECTIVE') throw error;
        // It is refused only where the model agrees that it changes nothing at its start, or not all of the row.
        const [before, after] = [log, [...log, step]].map((steps) =>
          rowOn(steps, steps.length, kind, domain, key, from),
        );
        const stated =
          value === 'deleted' ? undefined : { value, note: step.earlier ? after?.note : step.note };
        if (!isDeepStrictEqual(before, after) && isDeepStrictEqual(after, stated)) throw error;
      });
    },
    edit: async (step) => {
      const { domain, key, value, names, from, to } = step;
      const options = { domain, from: moment(from), to: to === Infinity ? undefined : moment(to) };
      const isPut = value !== 'deleted' && !names;
      if (isPut && step.earlier) Object.assign(step, asEarlier(step));
      const { id, ...set } = rowOf(step);
      const edit = isPut
        ? put(db, tableOf(step), { id, ...set }, options)
        : value === 'deleted'
          ? remove(db, tableOf(step), { id }, options)
          : update(db, table, { id }, { ...options, set });
      const [before, after] = [log, [...log, step]].map((steps) =>
        timelineOf(steps, steps.length, kind, domain, key),
      );
      const end = to === Infinity && kind === 'events' ? from + 1 : to;
      const changed = !isDeepStrictEqual(before, after);
      const hasRow = isPut || before.some((slice) => slice.from < end && slice.to > from);
      const run = await edit.catch((error) => {
        const mayFail = !hasRow || (untracked && isPut && !changed);
        if (!mayFail || error.details?.cause !== (hasRow ? 'untracked' : 'absent')) throw error;
      });
      if (run) expect([hasRow, run.changed]).toEqual([true, changed]);
      return run;
    },
    reverse: (step) => {
      const open = log.filter(
        (run) => run.type !== 'reverse' && !run.purged && (step.purge || stands(run)) && !hasReplay(run),
      );
      step.target = open[step.pick % open.length];
      if (!step.target) return undefined;
      step.target.purged = step.purge;
      return reverse(db, step.target.id, { purge: step.purge });
    },
    dropFingerprints: async () => {
      const stored = (await storedTables(db)).find((each) => each.name === name);
      if (stored) await transact(db, (tx) => storageOf(tx).table(stored).fingerprints.clear());
    },
  };
  return { table, moment, log, actions };
}
